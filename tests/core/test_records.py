import doctest
from typing import Annotated

import numpy as np
import pytest

from streamdetect.core.compiling import records
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.compiling.records import Bytes, Float32, Floats32, Int8, Ints, Record, UInt32, zeros


class Inner(Record):
    flag: bool
    mean: float  # NumPy's scalars have a `mean` and a `size` too
    size: Int8


class Outer(Record):
    visits: Annotated[Bytes, 3]
    index: UInt32
    inner: Inner
    level: Float32
    levels: Annotated[Floats32, 5]
    bins: Annotated[Ints, 2]


@kernel
def touch(outer):
    outer.inner.mean += 1.5
    outer.inner.size += 2
    outer.levels[4] = outer.inner.mean * outer.inner.size


def test_fields_read_and_write_as_attributes(built):
    rows = zeros(Outer, 2)
    built(touch)(rows[1])
    assert (rows["inner"]["mean"].tolist(), rows["levels"][:, 4].tolist()) == ([0, 1.5], [0, 3])


def test_fields_have_their_types_and_are_aligned():
    types = {"visits": "3u1", "index": "u4", "inner": Inner.dtype, "level": "f4", "levels": "5f4", "bins": "2i8"}
    for name, expected in types.items():
        kind, offset = Outer.dtype.fields[name]
        assert kind == np.dtype(expected)
        assert offset % min(kind.base.itemsize, 8) == 0
    assert Outer.dtype.itemsize % 8 == 0


def test_a_name_that_numba_reserves_is_refused():
    with pytest.raises(TypeError, match="'view'"):

        class Wrong(Record):
            view: int


def test_the_example_runs():
    failed, attempted = doctest.testmod(records)
    assert failed == 0 < attempted
