"""Taking a reading out of the batch and into its sensor's queue."""

import math

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import Config
from streamdetect.core.incidents.events import write_rejection
from streamdetect.core.state import Channel, State, queue_of
from streamdetect.core.timing.reordering import make_room
from streamdetect.core.timing.timers import end_silence
from streamdetect.core.timing.wrong_clock import is_in_time, trust_or_suspect
from streamdetect.core.workspace import LATE, Batch, Cursor, Incoming, Workspace


@kernel
def unpack(batch: Batch, row: int, cursor: Cursor, inbox: Records[Incoming]) -> int:
    """Put the reading's values in the inbox, and count them."""
    cursor.stamp += 1
    count = 0
    for cell in range(batch.start[row], batch.start[row + 1]):
        if math.isfinite(batch.value[cell]):
            entry = inbox[batch.names[batch.channel[cell]]]
            count += entry.stamp != cursor.stamp
            entry.stamp, entry.value = cursor.stamp, batch.value[cell]
    return count


@kernel
def collect(channels: Records[Channel], cursor: Cursor, inbox: Records[Incoming], values: Floats) -> int:
    """Copy the inbox into `values` in the order of the sensor's channels, and count what was found."""
    count = 0
    for c in range(len(channels)):
        entry = inbox[channels[c].name]
        count += entry.stamp == cursor.stamp
        values[c] = entry.value if entry.stamp == cursor.stamp else math.nan
    return count


@kernel
def arrive(state: State, config: Config, work: Workspace, time: int, values: Floats) -> bool:
    """Queue a reading of the cursor's sensor, and set the cursor to release whatever is then due.

    False if it has shown held readings to be wrong. It has to come again, once Python has fetched those.
    """
    cursor = work.cursor[0]
    sensor = state.sensors[cursor.slot]
    sensor_config, order = config.sensors[sensor.config_index], sensor.order
    in_time = is_in_time(state, config, work, time)
    if cursor.discarded:
        return False
    if not in_time:
        write_rejection(cursor, work.rejections, cursor.row, LATE)
        return True
    if order.held == sensor_config.capacity:  # only after a run was interrupted before it could release them
        write_rejection(cursor, work.rejections, cursor.row, LATE)
    else:
        queue = part(state.arena, *queue_of(sensor, sensor_config))
        start = make_room(order, queue, sensor_config.capacity, 1 + sensor.width, time)
        for c in range(sensor.width):
            queue[start + 1 + c] = values[c]
            if not math.isnan(values[c]):
                presence = state.channels[sensor.first_channel + c].presence
                presence.last, presence.readings = time, presence.readings + 1
        sensor.first_time = min(sensor.first_time, time) if sensor.readings else time
        sensor.readings += 1
        trust_or_suspect(sensor, state.stream[0].clock, config, time)
        if sensor.silent.open:
            end_silence(sensor, cursor, work.events, time)
    cursor.draining, cursor.until = True, order.newest - sensor_config.lateness
    return True
