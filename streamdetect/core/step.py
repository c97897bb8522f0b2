"""Judging one moment of one sensor: score each channel's pane, decide, then learn."""

import math

from streamdetect.core.events import next_event, write_cell, write_event, write_evidence
from streamdetect.core.exchange import Desk
from streamdetect.core.incidents import NEW_NORMAL, NO_CHANGE, close, on_abnormal, on_ordinary
from streamdetect.core.jit import Floats, Record, Records, kernel
from streamdetect.core.state import Rules, panes_of
from streamdetect.core.views import kind_of, learn, look_at
from streamdetect.core.window import load


@kernel
def judge(
    rules: Rules, sensor: Record, channels: Records, arena: Floats, desk: Desk, time: int, weekly: int, keep: bool
) -> None:
    """The panes are in the looks. With `keep` false only the cursor's strength changes."""
    own, cursor, looks = rules.sensors[sensor.rules], desk.cursor[0], desk.looks
    lead, learning = -1, True
    for c in range(len(channels)):
        look = looks[c]
        look.strength, look.lens, look.weight = 0.0, 0, 0.0
        look.expected = look.low = look.high = math.nan
        if load(look.pane, 0).size > 0:
            look_at(channels[c].model, look, arena[panes_of(sensor, own, c)], sensor.limit)
            if channels[c].model.count < own.warm_up:
                look.strength = 0.0
                look.expected = look.low = look.high = math.nan
            else:
                learning = False
            look.weight = look.strength * look.strength
            lead = c if lead < 0 or look.strength > looks[lead].strength else lead
    strength = cursor.strength = looks[lead].strength if lead >= 0 else 0.0
    if lead < 0 or not keep:
        return
    incident = sensor.behaviour
    if strength >= sensor.limit:
        change = on_abnormal(incident, time, time, own.min_duration, kind_of(looks[lead].lens), strength)
        if change == NO_CHANGE and incident.open and incident.age >= own.new_normal_after:
            change = close(incident, time, NEW_NORMAL)
    else:
        change = on_ordinary(incident, time, own.hold_off)
    if change != NO_CHANGE:
        event = next_event(cursor, desk.events, 0)
        write_event(event, sensor, incident, change, time, strength)
        event.lens, event.weekly, event.feature = looks[lead].lens, weekly, looks[lead].feature[looks[lead].lens]
        write_evidence(event, incident, channels, looks)
    for c in range(len(channels)):
        if load(looks[c].pane, 0).size > 0:
            learn(channels[c].model, looks[c], arena[panes_of(sensor, own, c)], own)
            if len(desk.steps):
                if c == lead:
                    desk.steps[cursor.steps].lead = cursor.cells
                write_cell(cursor, desk.cells, channels[c], looks[c])
    if len(desk.steps):
        step = desk.steps[cursor.steps]
        step.slot, step.time, step.strength, step.width = cursor.slot, time, strength, sensor.width
        step.learning, step.in_incident = learning, incident.open or sensor.stuck.open or sensor.out_of_range.open
        cursor.steps += 1
    sensor.steps += 1
