import numpy as np
import polars as pl
import pytest

from streamdetect.report import traces
from streamdetect.report.curves import rounded
from streamdetect.report.traces import CLOSE_UP, Traces

ROWS = 60_000
VALUES = np.random.default_rng(0).standard_normal(ROWS)
VALUES[[7, 20_000, 41_234]] = 30, -30, 25


def thinned(batch, room=600, moments=(), sample=0):
    """The rows kept of one series, which shares its batches with another."""
    table = pl.DataFrame({"time": 10 * np.arange(ROWS), "value": VALUES, "score": np.zeros(ROWS, np.float32)})
    table[33_333, "score"] = 9
    kept = Traces(["sensor"], [pl.col("score"), pl.col("value"), -pl.col("value")])
    for rows in table.iter_slices(batch):
        kept.add(pl.concat([rows.with_columns(sensor=pl.lit(name)) for name in "ab"]).sort("time"))
    wanted = kept.totals.sort("sensor").with_columns(room=room)
    assert wanted.select("count", "peak").rows() == [(ROWS, 9)] * 2
    return kept.thinned(wanted, {"b": list(moments)}, sample)[1]


def test_thinning_keeps_real_rows_with_every_spike_and_both_ends():
    rows = thinned(ROWS)
    assert len(rows) <= 602
    assert {0, 7, 20_000, 33_333, 41_234, ROWS - 1} <= set(rows["ordinal"])
    assert np.array_equal(rows["value"], VALUES[rows["time"] // 10])


def test_what_fits_is_kept_whole():
    assert len(thinned(ROWS, room=ROWS)) == ROWS


def test_close_ups_are_whole_even_across_batches(monkeypatch):
    whole = thinned(ROWS, moments=[300_000], sample=500)
    monkeypatch.setattr(traces, "ROWS_AT_ONCE", 1)
    pieces = thinned(5_000, moments=[300_000], sample=500)
    assert set(range(30_000 - CLOSE_UP, 30_000 + CLOSE_UP)) <= set(pieces["ordinal"])
    assert set(whole["ordinal"]) <= set(pieces["ordinal"])
    assert len(pieces) <= len(whole) + 24


def test_the_sample_is_not_drawn_to_the_extremes():
    sample = thinned(ROWS, sample=2_000).filter("sampled")["value"]
    assert len(sample) == pytest.approx(2_000, rel=0.1)
    assert np.quantile(sample, (0.16, 0.84)) == pytest.approx((-1, 1), abs=0.1)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1e-2), (0, 1e-12), (0, 1e300), (5, 0)])
def test_rounding_keeps_a_channels_detail(offset, scale):
    values = offset + scale * VALUES[:1_000]
    assert np.abs(rounded(values, values) - values).max() <= scale / 500
