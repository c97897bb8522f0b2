"""Setting a sensor beside its peers.

Their clocks are not in step, so a value is judged when the sensor's next one comes: by then the others have reported.
The group is a sensor too. Its readings are the consensus, so what all members do together is one incident.
"""

import math

from streamdetect.core.cleaning.transforms import restore
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import ChannelConfig, Config
from streamdetect.core.expectation.consensus import consensus, knows_scale, offer, on_group_scale
from streamdetect.core.incidents.lifecycle import STUCK
from streamdetect.core.params import CLOCK_TOLERANCE, LEAST_PEERS, ROUND
from streamdetect.core.state import Channel, Sensor, State, board_of, channels_of, queue_of
from streamdetect.core.statistics.window import load, nothing, single, store
from streamdetect.core.timing.reordering import make_room
from streamdetect.core.units import NEVER
from streamdetect.core.workspace import ChannelScore, Cursor, Workspace


@kernel
def has_peers(sensors: Records[Sensor], sensor: Sensor) -> bool:
    return sensor.group > 0 and sensors[sensor.group - 1].alive and sensors[sensor.group - 1].members >= LEAST_PEERS


@kernel
def is_group_down(state: State, sensor: Sensor, channel: Channel) -> bool:
    """Whether all have stopped together, which says nothing of how a member stands to the others."""
    if not (channel.board and has_peers(state.sensors, sensor)):
        return False
    episode = state.channels[state.sensors[sensor.group - 1].first_channel + channel.board - 1].episode
    return episode.active and episode.told and (episode.dead or episode.fault > 0)


@routine
def exchange(state: State, config: Config, work: Workspace, keep: bool, last: bool) -> None:
    """Offer the scores' values to the group, and give the scores those that waited. With `last` none is new."""
    cursor = work.cursor[0]
    sensor, now, newest = state.sensors[cursor.slot], cursor.time, -NEVER
    channels, compared = part(state.channels, *channels_of(sensor)), has_peers(state.sensors, sensor)
    group, waiting = state.sensors[max(sensor.group - 1, 0)], False
    for c in range(len(channels)):
        channel, score, channel_config = channels[c], work.scores[c], config.channels[channels[c].config_index]
        spacing, time = max(channel.model.history.spacing, config.sensors[sensor.config_index].stride), now
        shared = compared and channel.board > 0
        place = channel.board - 1 if shared else 0
        board = part(state.arena, *board_of(group, config.sensors[group.config_index], place))
        if last:
            score.value, score.fault = math.nan, 0
            store(score.pane, 0, nothing())
        if keep and shared and not math.isnan(score.value):
            _offer(
                board,
                channel,
                score,
                channel_config,
                state.channels[group.first_channel + channel.board - 1],
                now,
                spacing,
            )
        if keep and (last or not math.isnan(score.value)):
            time = _swap(channel, score, now)
        waiting |= channel.waits
        if not math.isnan(score.value):
            newest = max(newest, time)
            score.consensus, score.discord = (
                consensus(board, float(time), spacing, keep, work.scratch) if shared else (math.nan, 0.0)
            )
            # The group follows its members back from a time that was wrong.
            fresh = not group.order.newest - CLOCK_TOLERANCE - spacing <= time <= group.order.newest + ROUND * spacing
            if keep and fresh and not math.isnan(score.consensus):
                cursor.group, cursor.group_time, cursor.group_spacing = sensor.group, time, spacing
    if keep:
        sensor.waiting, cursor.time = waiting, now if newest == -NEVER else newest


@kernel
def _offer(
    board: Floats,
    channel: Channel,
    score: ChannelScore,
    channel_config: ChannelConfig,
    common: Channel,
    time: int,
    spacing: float,
) -> None:
    model, pane = channel.model, load(score.pane, 0)
    value = pane.mean if pane.size else model.resolution.last
    if score.fault == STUCK and common.episode.active:  # with all the others, which is the group's incident
        score.fault = 0
        store(score.pane, 0, single(value, 0.0))
    signal = channel_config.driver_count
    related = model.referenced > signal and model.curves.weight > 0
    if related:
        value = on_group_scale(model.curves, signal, value, model.origin, model.resolution.lowest)
    # In a small group, even one member that is known to be off would move the median.
    off = channel.episode.active and channel.episode.told and channel.episode.fit.explained
    offer(board, value, related and knows_scale(model.curves, signal) and not off, float(time), spacing)


@kernel
def _swap(channel: Channel, score: ChannelScore, now: int) -> int:
    """Returns the time of the value that waited."""
    value, pane, time = score.value, load(score.pane, 0), channel.waiting_since
    score.value = channel.waiting_value if channel.waits else math.nan
    store(score.pane, 0, load(channel.waiting_pane, 0) if channel.waits else nothing())
    channel.waits, channel.waiting_value, channel.waiting_since = not math.isnan(value), value, now
    store(channel.waiting_pane, 0, pane)
    return time


@routine
def feed_group(state: State, config: Config, cursor: Cursor, scratch: Floats) -> None:
    """Queue the consensus as a reading of the group, and set the cursor to release it."""
    cursor.slot, cursor.group, time = cursor.group - 1, 0, cursor.group_time
    group = state.sensors[cursor.slot]
    group_config = config.sensors[group.config_index]
    if group.order.held == 0:
        queue = part(state.arena, *queue_of(group, group_config))
        start = make_room(group.order, queue, group_config.capacity, 1 + group.width, time)
        for c in range(group.width):
            board, channel = (
                part(state.arena, *board_of(group, group_config, c)),
                state.channels[group.first_channel + c],
            )
            level = consensus(board, float(time), cursor.group_spacing, False, scratch)[0]
            exponent = config.channels[channel.config_index].exponent
            queue[start + 1 + c] = level if math.isnan(level) else restore(level, exponent)
        group.first_time, group.readings = min(group.first_time, time) if group.readings else time, group.readings + 1
        group.window_end = min(group.window_end, time + group_config.stride)
        group.order.newest, group.cadence.gaps = time, group.cadence.gaps + 1
        group.cadence.last_arrival = group.cadence.timer_start = state.stream[0].clock.now
    cursor.draining, cursor.until = True, group.order.newest
