"""From the numbers in a reading to its channels' values: missing codes, valid ranges, counters and derivation."""

import math

from streamdetect.core.cleaning.counters import count_on, counter_rate
from streamdetect.core.cleaning.derived import derive
from streamdetect.core.cleaning.stuck import hold_on
from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.config import ChannelConfig, Config
from streamdetect.core.params import LARGEST
from streamdetect.core.state import Channel
from streamdetect.core.workspace import Workspace


@kernel
def read_values(
    config: Config, channels: Records[Channel], work: Workspace, row: Floats, time: int, keep: bool
) -> None:
    """Set each score's value from the row. With `keep` false no state changes."""
    for c in range(len(channels)):
        channel, score, channel_config = channels[c], work.scores[c], config.channels[channels[c].config_index]
        raw = row[c]
        if channel_config.program.end > channel_config.program.first:
            raw = math.nan
        score.value = _accept(channel, channel_config, raw, time, keep)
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
            work.scores[c].value = _accept(channels[c], channel_config, raw, time, keep)


@kernel
def _accept(channel: Channel, channel_config: ChannelConfig, raw: float, time: int, keep: bool) -> float:
    total = measured(channel_config, raw)
    if math.isnan(total):
        return math.nan
    outside = not channel_config.lowest <= total <= channel_config.highest
    value = math.nan if outside else counter_rate(channel.counter, total, time) if channel_config.counter else total
    if keep:
        channel.outside, channel.latest = outside, total if outside else channel.latest
        if not outside:
            count_on(channel.counter, total, time)
        if not math.isnan(value):
            channel.latest = value
            channel.smallest = value if value > 0 and not 0 < channel.smallest < value else channel.smallest
            hold_on(channel.hold, value, time)
    return value


@kernel
def measured(channel_config: ChannelConfig, raw: float) -> float:
    """`raw`, or NaN when it stands for no measurement."""
    for index in range(channel_config.missing_count):
        if raw == channel_config.missing[index]:
            return math.nan
    return clip(raw, -LARGEST, LARGEST) if math.isfinite(raw) else math.nan
