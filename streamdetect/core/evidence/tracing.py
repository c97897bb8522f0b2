"""Writing down what was made of every reading, when scores are wanted."""

import math

from streamdetect.core.compiling.jit import routine
from streamdetect.core.compiling.records import Records
from streamdetect.core.config import ChannelConfig
from streamdetect.core.evidence.calibration import strength_of
from streamdetect.core.evidence.departures import feature_in_units
from streamdetect.core.evidence.views import ALL_VIEWS, JOINTS, UNEXPLAINED, has
from streamdetect.core.state import Channel, Sensor
from streamdetect.core.workspace import Workspace


@routine
def trace(
    work: Workspace,
    channel_configs: Records[ChannelConfig],
    sensor: Sensor,
    channels: Records[Channel],
    lead: int,
) -> None:
    cursor, step = work.cursor[0], work.steps[work.cursor[0].steps]
    step.slot, step.time, step.strength, step.width = cursor.slot, cursor.time, cursor.strength, sensor.width
    step.learning, step.in_incident = True, sensor.behaviour.open or sensor.stuck.open or sensor.out_of_range.open
    for c in range(len(channels)):
        score, cell, learned = work.scores[c], work.cells[cursor.cells], channels[c].model.warm
        if not score.present:
            continue
        step.learning &= not learned
        step.lead = cursor.cells if c == lead else step.lead
        cell.step, cell.name, cell.value, cell.strength = cursor.steps, channels[c].name, score.value, score.strength
        cell.expected, cell.low, cell.high = score.expected, score.low, score.high
        for view in range(ALL_VIEWS if len(work.details) else 0):
            owner = 0 if has(JOINTS, view) else c
            channel_config = channel_configs[channels[c].config_index]
            detail = work.details[cursor.cells]
            model, seen = channels[owner].model, work.scores[owner]
            detail.feature[view] = detail.strength[view] = math.nan
            if learned and has(channel_config.views, view) and (len(channels) > 1 or not has(JOINTS, view)):
                detail.feature[view] = feature_in_units(model, seen.feature[view], channel_config, view)
                detail.strength[view] = strength_of(model.calibration, view, seen.z[view]) * (
                    not (score.explained and has(UNEXPLAINED, view))
                )
        cursor.cells += 1
    cursor.steps += 1
