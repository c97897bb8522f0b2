"""Judging one moment of one sensor: score each channel's pane, decide, then learn."""

import math

from streamdetect.core.calibration import BLOCK, next_caution
from streamdetect.core.departures import feature_in_units, is_unwanted, set_band
from streamdetect.core.events import next_event, write_event, write_evidence
from streamdetect.core.exchange import Desk
from streamdetect.core.features import measure
from streamdetect.core.incidents import (
    NEW_NORMAL,
    NO_CHANGE,
    OPENED,
    POINT,
    awaits_witness,
    close,
    on_abnormal,
    on_ordinary,
)
from streamdetect.core.jit import Floats, Record, Records, kernel, routine
from streamdetect.core.joint import learn_joint, review_joint, score_joint, share_out, weigh_misfits
from streamdetect.core.learning import adopt, is_due_for_review, learn_pane, open_with, restart, review
from streamdetect.core.opening import OPENING
from streamdetect.core.scoring import set_distances, set_strength
from streamdetect.core.slicing import part
from streamdetect.core.state import Rules, State, channels_of, factors_of, panes_of
from streamdetect.core.tracing import trace
from streamdetect.core.views import ALL_VIEWS, RELATION, kind_of
from streamdetect.core.window import load

INVOLVED = 0.5  # of the limit: a channel this strong takes part in a new normal


@kernel
def score(state: State, rules: Rules, desk: Desk) -> int:
    """Returns the channel that speaks for the cursor's sensor, or -1 when none has a pane. No state changes."""
    cursor = desk.cursor[0]
    sensor = state.sensors[cursor.slot]
    own, channels = rules.sensors[sensor.rules], part(state.channels, *channels_of(sensor))
    looks = part(desk.looks, 0, sensor.width)
    lead = -1
    for c in range(len(channels)):
        look, model, channel = looks[c], channels[c].model, rules.channels[channels[c].rules]
        look.strength, look.weight, look.lens, look.joint, look.unwanted = 0.0, 0.0, 0, 0, False
        look.present = load(look.pane, 0).size > 0
        if look.present and model.count >= OPENING:
            panes = part(state.arena, *panes_of(sensor, own, c))
            measure(model, look, panes, own, channel.features, cursor.time, cursor.weekly)
            set_distances(model, look, own, channel.features, sensor.behaviour.open, desk.scratch)
            set_strength(model, look, channel, sensor.limit)
            look.weight = look.strength * look.strength
            look.joint = channel.views if model.count >= own.warm_up and not (look.switched or model.switching) else 0
        if look.present and (lead < 0 or look.strength > looks[lead].strength):
            lead = c
    if lead >= 0 and own.multivariate and len(channels) > 1:
        factors = part(state.arena, *factors_of(sensor, own))
        lead = _score_together(rules.channels, sensor, channels, looks, factors, lead, desk.scratch)
    cursor.strength = looks[lead].strength if lead >= 0 else 0.0
    return lead


@routine
def _score_together(
    rules: Records, sensor: Record, channels: Records, looks: Records, factors: Floats, lead: int, scratch: Floats
) -> int:
    """A channel that is abnormal by itself is the better explanation."""
    strength, view = score_joint(sensor.joint, channels[0].model, looks, factors, scratch)
    if strength >= sensor.limit > looks[lead].strength:
        if view == RELATION:
            weigh_misfits(looks, factors, scratch)
            for c in range(len(looks)):
                looks[c].unwanted = is_unwanted(channels[c].model, looks[c], rules[channels[c].rules], RELATION)
        strength *= math.sqrt(share_out(looks, view))
        for c in range(len(looks)):
            lead = c if looks[c].weight > looks[lead].weight else lead
        looks[lead].lens = view
    looks[lead].strength = max(looks[lead].strength, strength)
    return lead


@kernel
def decide(state: State, rules: Rules, desk: Desk, lead: int) -> int:
    """Move the sensor's incident on, report what became of it, and return that."""
    cursor = desk.cursor[0]
    sensor, time, strength, look = state.sensors[cursor.slot], cursor.time, cursor.strength, desk.looks[lead]
    own, channels, incident = rules.sensors[sensor.rules], part(state.channels, *channels_of(sensor)), sensor.behaviour
    if strength >= sensor.limit:
        kind, incident.witness, incident.unheard = kind_of(look.lens), lead, 0
        onset = time if kind == POINT or look.lens >= RELATION else min(channels[lead].model.calm, time)
        change = on_abnormal(incident, time, onset, own.min_duration, kind, strength)
        if change == NO_CHANGE and incident.open and incident.age >= own.new_normal_after:
            change = close(incident, time, NEW_NORMAL)
    elif awaits_witness(
        incident, not math.isnan(desk.looks[incident.witness].value), min(own.new_normal_after, 100_000)
    ):
        change = NO_CHANGE
    else:
        change = on_ordinary(incident, time, own.hold_off)
    if change != NO_CHANGE or len(desk.steps):
        _set_bands(rules.channels, channels, desk.looks, own.warm_up, sensor.limit)
    if len(desk.steps):
        trace(desk, rules.channels, sensor, channels, own.warm_up, lead)
    if change != NO_CHANGE:
        event = next_event(cursor, desk.events, 0)
        write_event(event, sensor, incident, change, time, strength)
        _describe(event, channels[lead].model, look, rules.channels[channels[lead].rules], cursor.weekly)
        write_evidence(event, incident, channels, desk.looks)
    return change


@routine
def _set_bands(rules: Records, channels: Records, looks: Records, warm_up: int, limit: float) -> None:
    for c in range(len(channels)):
        looks[c].expected = looks[c].low = looks[c].high = math.nan
        if looks[c].present and channels[c].model.count >= warm_up:
            set_band(channels[c].model, looks[c], rules[channels[c].rules], limit)


@routine
def _describe(event: Record, model: Record, look: Record, rules: Record, weekly: int) -> None:
    event.lens, event.season, event.weekly, event.period = look.lens, look.season, weekly, model.profiles.period
    event.seen = feature_in_units(model, look.feature[look.lens], rules, look.lens)
    event.usual = feature_in_units(model, model.gaussians.centre[look.lens], rules, look.lens)


@kernel
def learn(state: State, rules: Rules, desk: Desk, lead: int, change: int) -> None:
    sensor, time = state.sensors[desk.cursor[0].slot], desk.cursor[0].time
    own, channels = rules.sensors[sensor.rules], part(state.channels, *channels_of(sensor))
    looks = part(desk.looks, 0, sensor.width)
    incident, factors = sensor.behaviour, part(state.arena, *factors_of(sensor, own))
    held = incident.open and incident.age >= own.hold_baseline_after
    sensor.steps += 1
    if len(channels) > 1:
        sensor.caution = next_caution(sensor.caution, len(channels), change == OPENED)
    if own.multivariate and len(channels) > 1:
        learn_joint(sensor.joint, channels[0].model, looks, factors, own, held, desk.scratch)
        if sensor.steps % BLOCK == 0:
            review_joint(sensor.joint, channels[0].model, len(channels), incident.open, time)
    for c in range(len(channels)):
        look, model, channel = looks[c], channels[c].model, rules.channels[channels[c].rules]
        if not look.present:
            continue
        if model.count < OPENING:
            open_with(model, load(look.pane, 0).mean, own, time)
        else:
            panes = part(state.arena, *panes_of(sensor, own, c))
            learn_pane(model, look, panes, own, channel.features, incident.open, held, time, desk.scratch)
        sensor.learned = max(sensor.learned, model.count)
        if is_due_for_review(model):
            review(model, own, channel, sensor, time, desk.scratch)
    if change == NEW_NORMAL:
        _adopt(sensor, channels, looks, factors, looks[lead].lens >= RELATION)


@routine
def _adopt(sensor: Record, channels: Records, looks: Records, factors: Floats, together: bool) -> None:
    for c in range(len(channels)):
        if looks[c].present and (together or looks[c].strength >= INVOLVED * sensor.limit):
            adopt(channels[c].model, looks[c])
    restart(channels[0].model, RELATION, ALL_VIEWS)
    sensor.joint.count = 0
    for index in range(len(factors)):
        factors[index] = 0.0
