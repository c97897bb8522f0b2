import numpy as np
import pytest
from scipy import stats

from streamdetect.core.params import LONG_BLOCKS
from streamdetect.core.statistics.window import WORDS, Window, nothing, push, single, skip, windows_with


def assert_summarises(summary, values):
    """`values` has NaN for an empty pane, and each value's position is its index in the whole stream."""
    at, present = values[0][~np.isnan(values[1])], values[1][~np.isnan(values[1])]
    assert (summary.size, summary.low, summary.high) == (len(present), present.min(), present.max())
    assert (summary.mean, summary.squares / summary.size) == pytest.approx((present.mean(), present.var()))
    if len(present) > 1:
        assert summary.products / summary.at_squares == pytest.approx(stats.linregress(at, present).slope)


@pytest.mark.parametrize("size", [1, 2, 7])
def test_both_windows_summarise_their_slices(built, size):
    rng, values = np.random.default_rng(size), []
    window, panes = np.zeros(1, Window.dtype)[0], np.zeros(size * WORDS)
    for value, empty in zip(rng.normal(50, 5, 200), rng.choice([0] * 60 + [1, 2, 3, 11, 500], 200), strict=True):
        built(skip)(window, panes, empty)
        values += [np.nan] * empty + [value]
        last, placed = len(values) - 1, np.array([np.arange(len(values)), values])
        short, long = built(windows_with)(window, panes, single(value, float(last)))
        assert_summarises(short, placed[:, -size:])
        assert_summarises(long, placed[:, max(last // size - LONG_BLOCKS, 0) * size :])
        built(push)(window, panes, single(value, float(last)))


def test_a_huge_value_leaves_no_trace_once_it_has_passed(built):
    def summaries(first):
        window, panes = np.zeros(1, Window.dtype)[0], np.zeros(4 * WORDS)
        for at, value in enumerate([first, *np.sin(np.arange(4 * (LONG_BLOCKS + 1)))]):
            built(push)(window, panes, single(value, float(at)))
        return built(windows_with)(window, panes, nothing())

    assert summaries(1e100) == summaries(0.0)
