"""Sliding windows at two scales, in constant time a pane.

A pane is one reading, or one step of event time. The short window is the last `size` panes. Panes fill a block; when
it is full each is replaced by the summary of itself and its successors, so that a window is always one such suffix
merged with the block being filled. Nothing is subtracted, so no value leaves rounding behind once it has passed.
The long window is the block being filled and the `LONG_BLOCKS` before it.
"""

from typing import Annotated, NamedTuple

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Below, Floats, Record
from streamdetect.core.params import LONG_BLOCKS


class Summary(NamedTuple):
    """Of some values and their positions in time. All zeros is the summary of nothing."""

    size: float
    mean: float
    squares: float
    low: float
    high: float
    at: float
    at_squares: float
    products: float


WORDS = len(Summary._fields)


class Window(Record):
    filled: Annotated[int, Below("panes")]
    filling: Annotated[Floats, WORDS]
    past: Annotated[Floats, WORDS]
    blocks: Annotated[Floats, LONG_BLOCKS * WORDS]


@kernel
def single(value: float, at: float) -> Summary:
    return Summary(1.0, value, 0.0, value, value, at, 0.0, 0.0)


@kernel
def nothing() -> Summary:
    return Summary(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@kernel
def merge(a: Summary, b: Summary) -> Summary:
    """Chan's pairwise form of Welford's update."""
    if a.size == 0:
        return b
    if b.size == 0:
        return a
    share = b.size / (a.size + b.size)
    rise, run, pairs = b.mean - a.mean, b.at - a.at, a.size * share
    return Summary(
        a.size + b.size,
        a.mean + share * rise,
        a.squares + b.squares + pairs * rise * rise,
        min(a.low, b.low),
        max(a.high, b.high),
        a.at + share * run,
        a.at_squares + b.at_squares + pairs * run * run,
        a.products + b.products + pairs * rise * run,
    )


@kernel
def load(words: Floats, index: int) -> Summary:
    i = index * WORDS
    return Summary(
        words[i], words[i + 1], words[i + 2], words[i + 3], words[i + 4], words[i + 5], words[i + 6], words[i + 7]
    )


@kernel
def store(words: Floats, index: int, summary: Summary) -> None:
    i = index * WORDS
    words[i], words[i + 1], words[i + 2], words[i + 3], words[i + 4], words[i + 5], words[i + 6], words[i + 7] = summary


@kernel
def windows_with(window: Window, panes: Floats, pane: Summary) -> tuple[Summary, Summary]:
    """The short and the long window as they will be once `pane` is pushed."""
    filling = merge(load(window.filling, 0), pane)
    older = load(panes, window.filled + 1) if (window.filled + 1) * WORDS < len(panes) else nothing()
    return merge(older, filling), merge(load(window.past, 0), filling)


@kernel
def push(window: Window, panes: Floats, pane: Summary) -> None:
    store(panes, window.filled, pane)
    store(window.filling, 0, merge(load(window.filling, 0), pane))
    window.filled += 1
    if window.filled * WORDS == len(panes):
        _close_block(window, panes)


@routine
def skip(window: Window, panes: Floats, count: int) -> None:
    """Let `count` empty panes pass."""
    size = len(panes) // WORDS
    for _ in range(min(count, (LONG_BLOCKS + 1) * size + count % size)):
        push(window, panes, nothing())


@routine
def _close_block(window: Window, panes: Floats) -> None:
    suffix = nothing()
    for index in range(window.filled - 1, -1, -1):
        suffix = merge(load(panes, index), suffix)
        store(panes, index, suffix)
    past = suffix
    for index in range(LONG_BLOCKS - 1, 0, -1):
        block = load(window.blocks, index - 1)
        store(window.blocks, index, block)
        past = merge(block, past)
    store(window.blocks, 0, suffix)
    store(window.past, 0, past)
    store(window.filling, 0, nothing())
    window.filled = 0
