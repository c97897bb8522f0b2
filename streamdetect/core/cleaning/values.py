"""From the numbers in a reading to its channels' values: missing codes, valid ranges, counters and derivation."""

import math

from streamdetect.core.cleaning.absence import miss, receive
from streamdetect.core.cleaning.counters import count_on, counter_rate
from streamdetect.core.cleaning.derived import derive
from streamdetect.core.cleaning.stuck import hold_on
from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.config import ChannelConfig, Config
from streamdetect.core.incidents.lifecycle import OUT_OF_RANGE, STUCK
from streamdetect.core.params import LARGEST
from streamdetect.core.state import Channel
from streamdetect.core.workspace import ChannelScore, Workspace


@kernel
def read_values(
    config: Config, channels: Records[Channel], work: Workspace, row: Floats, time: int, keep: bool
) -> None:
    """Set each score's value from the row. With `keep` false no state changes."""
    for c in range(len(channels)):
        channel, score, channel_config = channels[c], work.scores[c], config.channels[channels[c].config_index]
        score.value, score.fault = math.nan, 0
        if channel_config.program.end <= channel_config.program.first:
            _accept(channel, channel_config, score, row[c], time, keep)
    # Derived channels come second, since they can stand before their operands.
    for c in range(len(channels) if len(config.programs) else 0):
        channel_config = config.channels[channels[c].config_index]
        if channel_config.program.end > channel_config.program.first:
            raw = derive(
                config.programs[channel_config.program.first : channel_config.program.end],
                channels,
                work.scores,
                work.scratch,
            )
            _accept(channels[c], channel_config, work.scores[c], raw, time, keep)


@kernel
def _accept(
    channel: Channel, channel_config: ChannelConfig, score: ChannelScore, raw: float, time: int, keep: bool
) -> None:
    total, absence = measured(channel_config, raw), channel.absence
    if math.isnan(total):
        if keep:
            miss(absence, time, not math.isnan(raw))
            watched = channel_config.stuck and not (channel_config.ignore or absence.accepted)
            score.fault = STUCK * (absence.reported and watched)
        return
    if keep:
        receive(absence, time)
    outside = not channel_config.lowest <= total <= channel_config.highest
    channel.outside = outside if keep else channel.outside
    if outside:
        if keep:
            score.fault, channel.latest = OUT_OF_RANGE * (not channel_config.ignore), total
        return
    value = score.value = counter_rate(channel.counter, total, time) if channel_config.counter else total
    if keep:
        count_on(channel.counter, total, time)
        if not math.isnan(value):
            channel.interval = float(max(time - channel.measured, 0)) if channel.hold.length else 0.0
            channel.latest, channel.measured = value, time
            channel.smallest = value if value > 0 and not 0 < channel.smallest < value else channel.smallest
            hold_on(channel.hold, value, time)


@kernel
def measured(channel_config: ChannelConfig, raw: float) -> float:
    """`raw`, or NaN when it stands for no measurement."""
    for index in range(channel_config.missing_count):
        if raw == channel_config.missing[index]:
            return math.nan
    return clip(raw, -LARGEST, LARGEST) if math.isfinite(raw) else math.nan
