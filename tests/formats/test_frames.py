import pandas as pd
import polars as pl
import pytest

from streamdetect.errors import InputError
from streamdetect.formats.frames import frame_readings
from tests.formats.reading import NOON, plain, settings

FRAME = pl.DataFrame({"sensor": ["b", "a"], "timestamp": [NOON, NOON], "v": [1, None], "on": [True, False]})
EXPECTED = [("b", NOON, {"on": 1, "v": 1}), ("a", NOON, {"on": 0})]


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.to_arrow(),
        FRAME.to_pandas(),
        FRAME.to_pandas().set_index(["sensor", "timestamp"]),
        FRAME.to_pandas().set_index(pd.DatetimeIndex([NOON, NOON])).drop(columns="timestamp"),
        FRAME.with_columns(pl.col("sensor").cast(pl.Categorical), pl.col("timestamp").dt.epoch("ms"), label=1),
        FRAME.with_columns(pl.col("timestamp").dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns")),
        FRAME.with_columns(pl.all().cast(pl.String), note=pl.lit("fine")),
        FRAME.unpivot(index=["sensor", "timestamp"]),
    ],
    ids=lambda frame: type(frame).__name__,
)
def test_any_frame(frame):
    assert plain(frame_readings(frame, settings())) == EXPECTED


def test_nested_columns_and_naive_times():
    frame = pl.DataFrame({"device": [{"id": 7.0}], "at": [NOON.replace(hour=13, tzinfo=None)], "v": [1]})
    using = settings("Europe/Berlin", sensor="device.id", time="at")
    assert plain(frame_readings(frame, using)) == [("7", NOON, {"v": 1})]


def test_an_empty_frame_has_no_readings():
    assert len(frame_readings(FRAME.clear(), settings())) == 0


@pytest.mark.parametrize(
    ("frame", "complaint"),
    [
        (FRAME.drop("sensor"), "no column names the sensor"),
        (FRAME.drop("timestamp"), "no column holds the time"),
        (FRAME.with_columns(sensor=pl.Series(["a", None])), "row 1: nothing names the sensor"),
        (FRAME.with_columns(timestamp=pl.Series(["2026-03-01", "soon"])), "row 1: 'soon'"),
        (42, "not a table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_frame_that_is_not_readings(frame, complaint):
    with pytest.raises(InputError, match=complaint):
        frame_readings(frame, settings())
