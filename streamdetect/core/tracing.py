"""Writing down what was made of every reading, when scores are wanted."""

import math

from streamdetect.core.calibration import strength_of
from streamdetect.core.departures import feature_in_units
from streamdetect.core.exchange import Desk
from streamdetect.core.jit import Record, Records, routine
from streamdetect.core.views import ALL_VIEWS, RELATION


@routine
def trace(desk: Desk, rules: Records, sensor: Record, channels: Records, warm_up: int, lead: int) -> None:
    cursor, step = desk.cursor[0], desk.steps[desk.cursor[0].steps]
    step.slot, step.time, step.strength, step.width = cursor.slot, cursor.time, cursor.strength, sensor.width
    step.learning, step.in_incident = True, sensor.behaviour.open or sensor.stuck.open or sensor.out_of_range.open
    for c in range(len(channels)):
        look, cell, learned = desk.looks[c], desk.cells[cursor.cells], channels[c].model.count >= warm_up
        if not look.present:
            continue
        step.learning &= not learned
        step.lead = cursor.cells if c == lead else step.lead
        cell.step, cell.name, cell.value, cell.strength = cursor.steps, channels[c].name, look.value, look.strength
        cell.expected, cell.low, cell.high = look.expected, look.low, look.high
        for view in range(ALL_VIEWS if len(desk.details) else 0):
            owner, own, detail = 0 if view >= RELATION else c, rules[channels[c].rules], desk.details[cursor.cells]
            model, seen = channels[owner].model, desk.looks[owner]
            detail.feature[view] = detail.strength[view] = math.nan
            if learned and own.views >> view & 1 and (view < RELATION or len(channels) > 1):
                detail.feature[view] = feature_in_units(model, seen.feature[view], own, view)
                detail.strength[view] = strength_of(model.calibration, view, seen.z[view])
        cursor.cells += 1
    cursor.steps += 1
