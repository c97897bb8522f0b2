"""What a group's members read at a given time: the median of a sample of their values, each on the group's scale.

A board is a ring of the latest values with their times. It keeps about as many from each round of readings whether the
group has thirty members or ten thousand, so a reading costs the same in both.
"""

import math

from streamdetect.core.compiling.elementary import clip
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.compiling.slicing import part
from streamdetect.core.expectation.curves import Curves
from streamdetect.core.params import (
    BOARD_PLACES,
    KEPT_OF_A_ROUND,
    KNOTS,
    LARGEST,
    LEAST_PEERS,
    NOTHING,
    ROUND,
    RUNNING,
    SAME_MOMENT,
)
from streamdetect.core.statistics.sorting import weighted_median

# The words before the ring. All are floats, since a board lies in the arena.
_KEPT, _OFFERS, _ROUND_BEGAN, _THIS_ROUND, _LAST_ROUND, _SCALED_AT, _KNOWN, _ASKED, _ANSWER, _DISCORD, _RING = range(11)
BOARD_WORDS = _RING + 2 * BOARD_PLACES
_ABSTAINS = 2 * LARGEST


@kernel
def knows_scale(curves: Curves, signal: int) -> bool:
    return bool(curves.weight >= 2 * KNOTS and curves.variance > 0 and curves.input_variance[signal] > 0)


@kernel
def on_group_scale(curves: Curves, signal: int, value: float, origin: float, lowest: float) -> float:
    """The consensus is the curves' input `signal`. Until their moments say more, the two go by their means."""
    mean, level = origin + curves.mean, curves.input_mean[signal]
    ratio = level / mean if level > 0 and lowest > -NOTHING * mean < 0 else 1.0
    # An amount's zero is everybody's, and so is that of a machine that has stopped.
    amount = abs(lowest) < NOTHING * mean < NOTHING * RUNNING * math.sqrt(curves.variance) or value == 0 <= lowest
    if knows_scale(curves, signal) and not amount:
        # A regression's slope would be too flat, and the group's scale would then grow without end.
        ratio = math.sqrt(curves.input_variance[signal] / curves.variance)
    ratio = min(ratio, LARGEST)
    return float(value * ratio if amount and level > 0 else level + (value - mean) * ratio)


@routine
def offer(board: Floats, value: float, sure: bool, time: float, spacing: float) -> None:
    """While no member is `sure` of the group's scale, the others found one: that of the middle member.

    After that they abstain. They still count as heard, or a small group would have no consensus to learn from.
    """
    if sure:
        board[_SCALED_AT] = time
    elif board[_SCALED_AT] != 0 and abs(time - board[_SCALED_AT]) <= 2 * spacing:
        if min(board[_place(board, 1) + 1], board[_place(board, 2) + 1]) < _ABSTAINS:  # many would fill the ring
            _keep(board, _ABSTAINS, time)
        return
    if not abs(time - board[_ROUND_BEGAN]) < spacing:
        board[_ROUND_BEGAN], board[_LAST_ROUND], board[_THIS_ROUND] = time, board[_THIS_ROUND], 0.0
    board[_THIS_ROUND] += 1
    # The golden ratio spreads the choice evenly, and takes other members in each round.
    board[_OFFERS] = (board[_OFFERS] + 0.6180339887498949) % 1.0
    if board[_OFFERS] * max(board[_LAST_ROUND], board[_THIS_ROUND]) < KEPT_OF_A_ROUND:
        _keep(board, clip(value, -LARGEST, LARGEST), time)


@kernel
def _place(board: Floats, back: int) -> int:
    """Of the entry that many before the next."""
    return _RING + 2 * ((int(board[_KEPT]) - back) % BOARD_PLACES if 0 < board[_KEPT] < 2.0**53 else 0)


@kernel
def _keep(board: Floats, value: float, time: float) -> None:
    place = _place(board, 0)
    board[place], board[place + 1] = time, value
    board[_KEPT] += 1


@routine
def consensus(board: Floats, time: float, spacing: float, keep: bool, scratch: Floats) -> tuple[float, float]:
    """The median, or NaN when too few members were heard near `time`; and their median distance from it."""
    if board[_KNOWN] and abs(time - board[_ASKED]) <= SAME_MOMENT * spacing:
        return float(board[_ANSWER]), float(board[_DISCORD])
    values, weights, count, heard = part(scratch, 0, BOARD_PLACES), part(scratch, BOARD_PLACES, BOARD_PLACES), 0, 0.0
    for place in range(BOARD_PLACES if board[_KEPT] >= BOARD_PLACES or not board[_KEPT] >= 0 else int(board[_KEPT])):
        # A member half a spacing out of step is heard twice, and its two values share one vote.
        inside = ROUND - abs(board[_RING + 2 * place] - time) / (spacing + 1)
        if inside > 0:
            values[count], weights[count] = board[_RING + 2 * place + 1], clip(inside / (2 * ROUND - 1), 0.0, 1.0)
            count, heard = count + (values[count] < _ABSTAINS), heard + weights[count]
    if count == 0 or heard < LEAST_PEERS - 0.5:
        return math.nan, 0.0
    answer = weighted_median(part(values, 0, count), weights)
    for index in range(count):
        values[index] = abs(values[index] - answer)
    discord = weighted_median(part(values, 0, count), weights)
    if keep:
        board[_KNOWN], board[_ASKED], board[_ANSWER], board[_DISCORD] = 1.0, time, answer, discord
    return answer, discord
