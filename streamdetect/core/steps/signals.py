"""The other signals that a channel's curves follow."""

import math

from streamdetect.core.cleaning.stuck import is_too_long
from streamdetect.core.compiling.clearing import clear
from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats, Records
from streamdetect.core.compiling.slicing import part
from streamdetect.core.config import ChannelConfig
from streamdetect.core.evidence.joint import correlations
from streamdetect.core.expectation.contest import BY_CURVE, withdraw
from streamdetect.core.params import BETTER_PARTNER, FRESH_DRIVER, LEAST_PARTNER, WIDEST
from streamdetect.core.state import Channel
from streamdetect.core.workspace import ChannelScore


@routine
def gather_signals(
    channels: Records[Channel],
    scores: Records[ChannelScore],
    c: int,
    channel_config: ChannelConfig,
    compared: bool,
    time: int,
) -> None:
    score, model, known = scores[c], channels[c].model, 0
    for driver in range(channel_config.driver_count):
        for other in range(len(channels)):
            if channels[other].name == channel_config.drivers[driver]:
                score.inputs[driver] = _latest(channels[other], scores[other], time)
                known += not math.isnan(score.inputs[driver])
    score.discord = score.discord if compared else 0.0
    if compared and not math.isnan(score.consensus):
        score.inputs[channel_config.driver_count], known = score.consensus, known + 1
    if known == channel_config.driver_count + compared > 0:
        score.signals, score.referred = known, True
    elif model.partnered:
        score.inputs[0] = _latest(channels[model.partner], scores[model.partner], time)
        score.signals = not math.isnan(score.inputs[0])


@kernel
def _latest(channel: Channel, score: ChannelScore, time: int) -> float:
    """Channels can come in separate messages, so a value holds until the next is overdue."""
    fresh = abs(time - channel.measured) <= FRESH_DRIVER * channel.interval
    value = score.value if not math.isnan(score.value) else channel.latest if fresh else math.nan
    return (
        math.nan
        if math.isnan(value) or score.fault or is_too_long(channel.hold, time)
        else clip(value, -WIDEST, WIDEST)
    )


@routine
def choose_partner(channels: Records[Channel], c: int, factors: Floats, scratch: Floats) -> None:
    """The channel that this one is most correlated with. A curve may then find the true shape of their relation."""
    model, found, best = channels[c].model, part(scratch, 0, len(channels)), c
    if model.referenced or model.contest.winner == BY_CURVE:
        return
    correlations(factors, c, found)
    found[c] = LEAST_PARTNER
    for other in range(len(channels)):
        best = other if abs(found[other]) > abs(found[best]) else best
    if best != c and not (model.partnered and abs(found[best]) < abs(found[model.partner]) + BETTER_PARTNER):
        model.partner, model.partnered = best, True
        clear(model.curves)
        withdraw(model.contest, BY_CURVE)


@kernel
def may_follow(channels: Records[Channel], c: int) -> bool:
    """Of two channels that explain each other, only the one that gains more does so, or both would be blamed."""
    model = channels[c].model
    other = channels[model.partner].model
    mutual = other.partnered and other.partner == c and other.contest.gain[BY_CURVE] > model.contest.gain[BY_CURVE]
    return model.partnered and not mutual
