"""Judging one moment of one sensor: score each channel's pane, decide, then learn."""

import math

from streamdetect.core.calibration import BLOCK
from streamdetect.core.departures import feature_in_units, set_band
from streamdetect.core.events import next_event, write_event, write_evidence
from streamdetect.core.exchange import Desk
from streamdetect.core.features import measure
from streamdetect.core.incidents import NEW_NORMAL, NO_CHANGE, POINT, close, on_abnormal, on_ordinary
from streamdetect.core.jit import Floats, Record, Records, kernel, routine
from streamdetect.core.joint import learn_joint, review_joint, score_joint, share_out
from streamdetect.core.learning import adopt, is_due_for_review, learn, open_with, restart, review
from streamdetect.core.opening import OPENING
from streamdetect.core.scoring import set_distances, set_strength
from streamdetect.core.state import Rules, factors_of, panes_of
from streamdetect.core.tracing import trace
from streamdetect.core.views import ALL_VIEWS, RELATION, features_in, kind_of
from streamdetect.core.window import load

INVOLVED = 0.5  # of the limit: a channel this strong takes part in a new normal


@kernel
def judge(
    rules: Rules, sensor: Record, channels: Records, arena: Floats, desk: Desk, time: int, weekly: int, keep: bool
) -> None:
    """The panes are in the looks. With `keep` false only the cursor's strength changes."""
    own, looks, incident = rules.sensors[sensor.rules], desk.looks[: len(channels)], sensor.behaviour
    lead = _score(rules, sensor, channels, arena, desk, time, weekly)
    strength = desk.cursor[0].strength = looks[lead].strength if lead >= 0 else 0.0
    if lead < 0 or not keep:
        return
    if strength >= sensor.limit:
        kind = kind_of(looks[lead].lens)
        onset = time if kind == POINT or looks[lead].lens >= RELATION else min(channels[lead].model.calm, time)
        change = on_abnormal(incident, time, onset, own.min_duration, kind, strength)
        if change == NO_CHANGE and incident.open and incident.age >= own.new_normal_after:
            change = close(incident, time, NEW_NORMAL)
    else:
        change = on_ordinary(incident, time, own.hold_off)
    if change != NO_CHANGE or len(desk.steps):
        _set_bands(rules.channels, channels, looks, own.warm_up, sensor.limit)
    if len(desk.steps):
        trace(desk, rules.channels, sensor, channels, own.warm_up, lead, time)
    if change != NO_CHANGE:
        event = next_event(desk.cursor[0], desk.events, 0)
        write_event(event, sensor, incident, change, time, strength)
        _describe(event, channels[lead].model, looks[lead], rules.channels[channels[lead].rules], weekly)
        write_evidence(event, incident, channels, looks)
    _learn(rules, sensor, channels, arena, desk, time)
    if change == NEW_NORMAL:
        _adopt(sensor, channels, looks, arena[factors_of(sensor, own)], looks[lead].lens >= RELATION)


@kernel
def _score(rules: Rules, sensor: Record, channels: Records, arena: Floats, desk: Desk, time: int, weekly: int) -> int:
    """Returns the channel that speaks for the sensor, or -1 when none has a pane."""
    own, looks, lead = rules.sensors[sensor.rules], desk.looks[: len(channels)], -1
    for c in range(len(channels)):
        look, model, channel = looks[c], channels[c].model, rules.channels[channels[c].rules]
        look.strength, look.weight, look.lens, look.joint, look.unwanted = 0.0, 0.0, 0, 0, False
        look.present = load(look.pane, 0).size > 0
        if look.present and model.count >= OPENING:
            features = features_in(channel.views)
            measure(model, look, arena[panes_of(sensor, own, c)], own, features, time, weekly)
            set_distances(model, look, own, features, desk.scratch)
            set_strength(model, look, channel, features, sensor.limit)
            look.weight = look.strength * look.strength
            look.joint = channel.views if model.count >= own.warm_up and not (look.switched or model.switching) else 0
        if look.present and (lead < 0 or look.strength > looks[lead].strength):
            lead = c
    if lead >= 0 and own.multivariate and len(channels) > 1:
        return _score_together(sensor, channels[0].model, looks, arena[factors_of(sensor, own)], lead, desk.scratch)
    return lead


@routine
def _score_together(sensor: Record, model: Record, looks: Records, factors: Floats, lead: int, scratch: Floats) -> int:
    """A channel that is abnormal by itself is the better explanation."""
    strength, view = score_joint(sensor.joint, model, looks, factors, scratch)
    if strength >= sensor.limit > looks[lead].strength:
        strength *= math.sqrt(share_out(looks, factors, view, scratch))
        for c in range(len(looks)):
            lead = c if looks[c].weight > looks[lead].weight else lead
        looks[lead].lens = view
    looks[lead].strength = max(looks[lead].strength, strength)
    return lead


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
def _learn(rules: Rules, sensor: Record, channels: Records, arena: Floats, desk: Desk, time: int) -> None:
    own, looks, incident = rules.sensors[sensor.rules], desk.looks[: len(channels)], sensor.behaviour
    held = incident.open and incident.age >= own.hold_baseline_after
    sensor.steps += 1
    if own.multivariate and len(channels) > 1:
        learn_joint(sensor.joint, channels[0].model, looks, arena[factors_of(sensor, own)], own, held, desk.scratch)
        if sensor.steps % BLOCK == 0:
            review_joint(sensor.joint, channels[0].model, incident.open, time)
    for c in range(len(channels)):
        look, model, channel = looks[c], channels[c].model, rules.channels[channels[c].rules]
        if not look.present:
            continue
        if model.count < OPENING:
            open_with(model, load(look.pane, 0).mean, own, time)
        else:
            panes = arena[panes_of(sensor, own, c)]
            learn(model, look, panes, own, features_in(channel.views), held, time, desk.scratch)
        if is_due_for_review(model):
            review(model, own, channel, len(channels), incident.open, time, desk.scratch)


@routine
def _adopt(sensor: Record, channels: Records, looks: Records, factors: Floats, together: bool) -> None:
    for c in range(len(channels)):
        if looks[c].present and (together or looks[c].strength >= INVOLVED * sensor.limit):
            adopt(channels[c].model, looks[c])
    restart(channels[0].model, RELATION, ALL_VIEWS)
    sensor.joint.count = 0
    for index in range(len(factors)):
        factors[index] = 0.0
