"""Moving a sensor on by one step: its oldest held reading leaves the queue, or its event-time window closes."""

import math

from streamdetect.core.cleaning.faults import has_fault, watch_faults
from streamdetect.core.cleaning.transforms import restore, transform
from streamdetect.core.cleaning.values import read_values
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import Config, SensorConfig
from streamdetect.core.incidents.lifecycle import STUCK
from streamdetect.core.state import Channel, Sensor, State, channels_of, panes_of, queue_of
from streamdetect.core.statistics.window import load, merge, nothing, single, skip, store
from streamdetect.core.timing.calendar import in_maintenance, time_of_week
from streamdetect.core.timing.reordering import drop_oldest, row_start
from streamdetect.core.workspace import ChannelScore, Workspace


@kernel
def release(state: State, config: Config, work: Workspace, keep: bool) -> bool:
    """Take the cursor's sensor one step towards the cursor's `until`. True when the scores have panes to be judged.

    With `keep` false, take the row in the workspace's scratch at the cursor's time instead, and change no state.
    """
    cursor = work.cursor[0]
    sensor = state.sensors[cursor.slot]
    sensor_config = config.sensors[sensor.config_index]
    order = sensor.order
    channels = part(state.channels, *channels_of(sensor))
    start = row_start(order, sensor_config.capacity, 1 + sensor.width, 0)
    queue = part(state.arena, *queue_of(sensor, sensor_config))
    time, row = int(queue[start]), part(queue, start + 1, sensor.width)
    due = order.held > order.suspect and (
        time <= cursor.until or order.held - order.suspect > sensor_config.capacity - 2
    )
    closing = keep and sensor.window_open and (time if due else cursor.until) >= sensor.window_end
    cursor.draining = keep and (due or closing)
    if not keep:
        time, row = cursor.time, part(work.scratch, len(work.scratch) - sensor.width, sensor.width)
    elif cursor.draining:
        time = order.judged = sensor.window_end if closing else time
    else:
        return False
    cursor.time, cursor.weekly = time, time_of_week(config.spans, sensor_config, time)
    if closing:
        _close_window(config, sensor, channels, work.scores)
        return True
    if keep:
        drop_oldest(order, sensor_config.capacity)
    if in_maintenance(config.spans, sensor_config, time, cursor.weekly):
        return False
    read_values(config, channels, work, row, time, keep)
    if keep:
        watch_faults(config, sensor, channels, work, time)
    _make_panes(
        config, channels, work.scores, time / sensor_config.stride if sensor_config.stride else float(sensor.steps)
    )
    if keep and sensor_config.stride:
        _fill_window(state.arena, sensor, sensor_config, channels, work.scores, time)
        return False
    return True


@kernel
def _make_panes(config: Config, channels: Records[Channel], scores: Records[ChannelScore], position: float) -> None:
    for c in range(len(channels)):
        channel_config = config.channels[channels[c].config_index]
        value = scores[c].value
        if channel_config.exponent != 1 and not math.isnan(value):
            # Zero has no logarithm, but a drop to it must not go unseen.
            value = transform(
                channels[c].smallest / 2 if channel_config.exponent == 0 and value <= 0 else value,
                channel_config.exponent,
            )
        unused = math.isnan(value) or channel_config.ignore or has_fault(channels[c], channel_config, STUCK)
        store(scores[c].pane, 0, nothing() if unused else single(value, position))


@kernel
def _fill_window(
    arena: Floats,
    sensor: Sensor,
    sensor_config: SensorConfig,
    channels: Records[Channel],
    scores: Records[ChannelScore],
    time: int,
) -> None:
    end = (time // sensor_config.stride + 1) * sensor_config.stride
    for c in range(len(channels)):
        if not sensor.window_open and sensor.steps > 0:
            empty = (end - sensor.window_end) // sensor_config.stride - 1
            skip(channels[c].model.window, part(arena, *panes_of(sensor, sensor_config, c)), empty)
        store(channels[c].pane, 0, merge(load(channels[c].pane, 0), load(scores[c].pane, 0)))
    sensor.window_open, sensor.window_end = True, end


@kernel
def _close_window(config: Config, sensor: Sensor, channels: Records[Channel], scores: Records[ChannelScore]) -> None:
    for c in range(len(channels)):
        pane = load(channels[c].pane, 0)
        scores[c].value = (
            restore(pane.mean, config.channels[channels[c].config_index].exponent) if pane.size else math.nan
        )
        store(scores[c].pane, 0, pane)
        store(channels[c].pane, 0, nothing())
    sensor.window_open = False
