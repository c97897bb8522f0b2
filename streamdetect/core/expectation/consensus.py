"""What a group's members read at a given time: the median of a sample of their values, each on the group's scale.

A board is a ring of the latest values with their times. It keeps about as many from each round of readings whether the
group has thirty members or ten thousand, so a reading costs the same in both.
"""

import math

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Floats
from streamdetect.core.compiling.slicing import part
from streamdetect.core.expectation.curves import Curves
from streamdetect.core.params import BOARD_PLACES, KEPT_OF_A_ROUND, KNOTS, LEAST_PEERS, NOTHING, ROUND, SAME_MOMENT
from streamdetect.core.statistics.sorting import median

# The words before the ring. All are floats, since a board lies in the arena.
_KEPT, _OFFERS, _ROUND_BEGAN, _THIS_ROUND, _LAST_ROUND, _SCALED_AT, _KNOWN, _ASKED, _ANSWER, _RING = range(10)
BOARD_WORDS = _RING + 2 * BOARD_PLACES


@kernel
def on_group_scale(curves: Curves, signal: int, value: float, origin: float, lowest: float) -> float:
    """NaN until the member knows how it stands to the consensus, which is its curves' input `signal`."""
    if not (curves.weight > KNOTS and curves.variance > 0 and curves.input_variance[signal] > 0):
        return math.nan
    mean = origin + curves.mean
    if abs(lowest) < NOTHING * mean:  # an amount, whose zero is everybody's
        return float(value * curves.input_mean[signal] / mean)
    # A regression's slope would be too flat, and the group's scale would then grow without end.
    ratio = math.sqrt(curves.input_variance[signal] / curves.variance)
    return float(curves.input_mean[signal] + (value - mean) * ratio)


@routine
def offer(board: Floats, scaled: float, plain: float, time: float, spacing: float) -> None:
    """While no member has a scale, plain values found one: that of the middle member."""
    if not math.isnan(scaled):
        board[_SCALED_AT] = time
    elif board[_SCALED_AT] != 0 and abs(time - board[_SCALED_AT]) <= 2 * spacing:
        return
    if not abs(time - board[_ROUND_BEGAN]) < spacing:
        board[_ROUND_BEGAN], board[_LAST_ROUND], board[_THIS_ROUND] = time, board[_THIS_ROUND], 0.0
    board[_THIS_ROUND] += 1
    # The golden ratio spreads the choice evenly, and takes other members in each round.
    board[_OFFERS] = (board[_OFFERS] + 0.6180339887498949) % 1.0
    if board[_OFFERS] * max(board[_LAST_ROUND], board[_THIS_ROUND]) < KEPT_OF_A_ROUND:
        place = _RING + 2 * (int(board[_KEPT]) % BOARD_PLACES if 0 < board[_KEPT] < 2.0**53 else 0)
        board[place], board[place + 1] = time, plain if math.isnan(scaled) else scaled
        board[_KEPT] += 1


@routine
def consensus(board: Floats, time: float, spacing: float, keep: bool, scratch: Floats) -> float:
    """NaN when too few members were heard near `time`."""
    if board[_KNOWN] and abs(time - board[_ASKED]) <= SAME_MOMENT * spacing:
        return float(board[_ANSWER])
    count = 0
    for place in range(BOARD_PLACES if board[_KEPT] >= BOARD_PLACES or not board[_KEPT] >= 0 else int(board[_KEPT])):
        scratch[count] = board[_RING + 2 * place + 1]
        count += abs(board[_RING + 2 * place] - time) <= ROUND * spacing
    if count < LEAST_PEERS:
        return math.nan
    answer = median(part(scratch, 0, count))
    if keep:
        board[_KNOWN], board[_ASKED], board[_ANSWER] = 1.0, time, answer
    return answer
