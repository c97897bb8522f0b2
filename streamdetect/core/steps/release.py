"""Moving a sensor on by one step: its oldest held reading leaves the queue, or its event-time window closes."""

import math

from streamdetect.core.backlog import can_wait, put_off, take_up
from streamdetect.core.cleaning.stuck import is_too_long
from streamdetect.core.cleaning.transforms import restore, transform
from streamdetect.core.cleaning.values import read_values
from streamdetect.core.compiling.elementary import wrap
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import Config
from streamdetect.core.evidence.views import LAGGING, WINDOWS
from streamdetect.core.incidents.lifecycle import STUCK
from streamdetect.core.state import Channel, Sensor, State, channels_of, panes_of, queue_of
from streamdetect.core.statistics.window import load, merge, nothing, single, skip, store
from streamdetect.core.steps.peers import has_peers
from streamdetect.core.timing.calendar import in_maintenance, time_of_week
from streamdetect.core.timing.reordering import drop_oldest, row_start
from streamdetect.core.timing.timers import is_watched
from streamdetect.core.units import NEVER
from streamdetect.core.workspace import JUDGE, PEEK, ChannelScore, Workspace

# Nothing to judge; panes; panes that go to the sensor's peers first; or no more are coming, but some still wait.
IDLE, READY, COMPARED, LAST = range(4)


@kernel
def release(state: State, config: Config, work: Workspace, task: int) -> int:
    """Take the cursor's sensor one step towards the cursor's `until`. Returns what the scores then hold.

    To PEEK, take the row in the workspace's scratch at the cursor's time instead, and change no state. To JUDGE, take
    the next from the backlog.
    """
    cursor, keep = work.cursor[0], task != PEEK
    sensor = state.sensors[cursor.slot]
    sensor_config, order = config.sensors[sensor.config_index], sensor.order
    channels = part(state.channels, *channels_of(sensor))
    ready = COMPARED if has_peers(state.sensors, sensor) else READY
    if task == JUDGE:
        row = part(work.backlog, take_up(cursor, work.backlog), sensor.width)
    elif task == PEEK:
        cursor.draining, row = False, part(work.scratch, len(work.scratch) - sensor.width, sensor.width)
    else:
        start = row_start(order, sensor_config.capacity, 1 + sensor.width, 0)
        queue = part(state.arena, *queue_of(sensor, sensor_config))
        time, row = int(queue[start]), part(queue, start + 1, sensor.width)
        due = order.held > order.suspect and (
            time <= cursor.until or order.held - order.suspect > sensor_config.capacity - 2
        )
        closing = sensor.window_open and (time if due else cursor.until) >= sensor.window_end
        if sensor.waiting and (ready == READY or (cursor.until == NEVER and not due and not closing)):
            cursor.time = cursor.judged = order.judged
            return LAST
        cursor.draining = due or closing
        if not cursor.draining:
            return IDLE
        cursor.time = cursor.judged = order.judged = sensor.window_end if closing else time
        if closing:
            _close_window(config, sensor, channels, work.scores)
            return ready
        drop_oldest(order, sensor_config.capacity)
        if can_wait(config, work, sensor) and is_watched(state.channels, config, sensor):
            put_off(work, sensor, row)
            return IDLE
    time = cursor.time
    paused = sensor_config.pauses.end or sensor_config.weekly_pauses.end
    if paused and in_maintenance(config.spans, sensor_config, time, time_of_week(config.spans, sensor_config, time)):
        return IDLE
    read_values(config, channels, work, row, time, keep)
    position = time / sensor_config.stride if sensor_config.stride else float(sensor.steps)
    _make_panes(config, channels, work.scores, time, position, keep)
    if keep and sensor_config.stride:
        _fill_window(state.arena, config, sensor, channels, work.scores, time)
        return READY
    return ready


@kernel
def _make_panes(
    config: Config, channels: Records[Channel], scores: Records[ChannelScore], time: int, position: float, keep: bool
) -> None:
    for c in range(len(channels)):
        channel, score, channel_config = channels[c], scores[c], config.channels[channels[c].config_index]
        value = score.value
        if channel_config.exponent != 1 and not math.isnan(value):
            # Zero has no logarithm, but a drop to it must not go unseen.
            value = channel.smallest / 2 if channel_config.exponent == 0 and value <= 0 else value
            value = transform(value, channel_config.exponent)
        if keep and is_too_long(channel.hold, time) and channel_config.stuck and not math.isnan(value):
            score.fault = STUCK * (not (_rests_at_limit(channel, value) or channel_config.ignore))
        store(score.pane, 0, nothing() if math.isnan(value) or score.fault else single(value, position))


@kernel
def _rests_at_limit(channel: Channel, value: float) -> bool:
    """A value may rest at its natural limit, if it came there in the ordinary way. A long fog moves only averages."""
    resolution, episode = channel.model.resolution, channel.episode
    if episode.active:
        return value == resolution.highest != 0 and not episode.abnormal & ~(LAGGING | WINDOWS)
    return not resolution.lowest < value < resolution.highest


@kernel
def _fill_window(
    arena: Floats, config: Config, sensor: Sensor, channels: Records[Channel], scores: Records[ChannelScore], time: int
) -> None:
    """The scores keep only their faults, which do not wait for the window."""
    sensor_config = config.sensors[sensor.config_index]
    end = (time // sensor_config.stride + 1) * sensor_config.stride
    for c in range(len(channels)):
        if not sensor.window_open and sensor.steps > 0:
            empty = (end - sensor.window_end) // sensor_config.stride - 1
            skip(channels[c].model.window, part(arena, *panes_of(sensor, sensor_config, c)), empty)
        pane, new = load(channels[c].pane, 0), load(scores[c].pane, 0)
        turn = config.channels[channels[c].config_index].turn
        near = single(pane.mean + wrap(new.mean - pane.mean, turn), new.at) if turn and pane.size and new.size else new
        store(channels[c].pane, 0, merge(pane, near))
        store(scores[c].pane, 0, nothing())
    sensor.window_open, sensor.window_end = True, end


@kernel
def _close_window(config: Config, sensor: Sensor, channels: Records[Channel], scores: Records[ChannelScore]) -> None:
    for c in range(len(channels)):
        pane = load(channels[c].pane, 0)
        scores[c].value = (
            restore(pane.mean, config.channels[channels[c].config_index].exponent) if pane.size else math.nan
        )
        scores[c].fault = 0
        store(scores[c].pane, 0, pane)
        store(channels[c].pane, 0, nothing())
    sensor.window_open = False
