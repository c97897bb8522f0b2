import contextlib
import json
from collections import Counter
from datetime import timedelta

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdetect.errors import InputError
from streamdetect.formats import sources
from streamdetect.formats.messages import encode
from streamdetect.formats.payloads import reader
from tests.formats.reading import NOON, decode, plain, recorded, recording_of, settings
from tests.formats.test_avro import SCHEMA, framed
from tests.formats.test_files import SAVED

seeded = hypothesis.settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(hypothesis.HealthCheck)
)

KEYS = st.sampled_from(
    ["sensor", "timestamp", "date", "time", "name", "value", "v", "a", "a.v", "readings", "fields", "tags", "label", ""]
)
TIMES = st.sampled_from(["2026-03-01T12:00:00Z", "2026-10-25 02:30:00", "2026-02-30T00:00:00Z", "12:00", 1772366400])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | TIMES | st.just("\ud800")
DOCUMENTS = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=9
)
SETTINGS = st.sampled_from(
    [
        settings(),
        settings("Europe/Berlin", date_order="dmy"),
        settings(sensor=["a.v", "$key"], time=["date", "time"], records="readings"),
        settings(channel="name", value="v", time_unit="excel"),
        settings(channels={"x": "a.v"}, time_format="%H:%M"),
    ]
)


def damaged(originals):
    """The bytes with a few stretches replaced."""
    noise = st.binary(max_size=3) | st.sampled_from([b'"', b",", b";", b"\n", b" ", b"\\", b"=", b"9" * 25, b"-"])

    def damage(original, edits):
        for place, length, replacement in edits:
            place %= len(original) + 1
            original = original[:place] + replacement + original[place + length :]
        return original

    edits = st.lists(st.tuples(st.integers(0, 9_999), st.integers(0, 40), noise), max_size=4)
    return st.builds(damage, st.sampled_from(originals), edits)


MESSAGES = (
    st.binary(max_size=30)
    | DOCUMENTS.map(lambda document: json.dumps(document).encode())
    | damaged([b'air,site=a\\ b t=1.5,n=3i,s="x" 1772366400\n', b'{"sensor": "a", "ts": 1772366400, "v": [1, 2]}'])
)
ALIKE = st.lists(KEYS, min_size=1, max_size=4, unique=True).flatmap(
    lambda keys: st.lists(
        st.permutations(keys).flatmap(lambda order: st.fixed_dictionaries(dict.fromkeys(order, SCALARS))), max_size=5
    )
)
MIXED = st.builds(lambda one, other: (one + other) * 8, ALIKE, ALIKE)
ITEMS = st.builds(list.__add__, ALIKE, ALIKE) | st.lists(DOCUMENTS, max_size=2)
BATCHES = st.lists(st.fixed_dictionaries({"readings": ITEMS, "sensor": SCALARS}), max_size=3)


def dumped(batch):
    return list(map(json.dumps, batch))


@seeded
@given(st.lists(MESSAGES, max_size=6) | (ALIKE | MIXED | BATCHES).map(dumped), SETTINGS)
def test_any_bytes_give_readings_or_a_reason_whatever_their_neighbours(messages, using):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "_FEWEST_BYTES", 0)
        together = decode(messages, using, key=b"k")
    assert {*together.origin.tolist(), *(index for index, _, _ in together.rejected)} == set(range(len(messages)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "_FEWEST_BYTES", float("inf"))
        alone = [decode([message], using, key=b"k") for message in messages]
    assert encode(together.readings) == [text for each in alone for text in encode(each.readings)]
    assert [each[1] for each in together.rejected] == [reason for each in alone for _, reason, _ in each.rejected]


@seeded
@given(damaged([framed(1)]))
def test_no_bytes_crash_avro(tmp_path, message):
    (tmp_path / "schema.avsc").write_text(json.dumps(SCHEMA))
    decoded = decode([message], settings(avro_schema=tmp_path / "schema.avsc"))
    assert len(decoded.readings) + len(decoded.rejected) == 1


@seeded
@given(
    st.binary(max_size=200)
    | damaged([each.encode()[:400] if isinstance(each, str) else each for each in SAVED.values()])
)
def test_no_bytes_crash_a_recording(tmp_path, content):
    with contextlib.suppress(InputError):
        times = [time for _, time, _ in recorded(recording_of(tmp_path, content))]
        assert times and times == sorted(times)


@seeded
@given(
    st.text(min_size=1).map(str.strip).filter(lambda name: name and name.isascii()),
    st.integers(-(10**15), 10**15),
    st.dictionaries(st.sampled_from(["v", "name", "value", "time", "a.b"]), st.floats(-1e300, 1e300), min_size=1),
)
def test_encoding_loses_nothing(sensor, micros, values):
    time = NOON + timedelta(microseconds=micros)
    readings = decode([json.dumps({"sensor": sensor, "timestamp": time.isoformat(), **values})]).readings
    assert plain(decode(encode(readings)).readings) == [(sensor, time, values)]


ROWS = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 6), st.sampled_from("xyz")), min_size=1, max_size=40)


@seeded
@given(ROWS, st.integers(60, 400))
def test_any_order_of_rows_is_sorted_stably_in_pieces(tmp_path, rows, block):
    rows = [("a", step, "x") for step in range(-12, 0)] + rows * 2  # a start that runs forwards
    text = "sensor,time,v\n" + "".join(f"{s},{1772366400 + t},{n}\n" for n, (s, t, _) in enumerate(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "BLOCK", min(block, 200))
        found = [values["v"] for _, _, values in recorded(recording_of(tmp_path, text))]
        arrived = [values["v"] for _, _, values in recorded(recording_of(tmp_path, text, as_arrived=True))]
    assert found == sorted(range(len(rows)), key=lambda n: rows[n][1])
    assert arrived == list(range(len(rows)))


@seeded
@given(ROWS, st.integers(60, 400))
def test_long_rows_form_the_readings_that_counting_gives(tmp_path, rows, block):
    rows = sorted(rows, key=lambda row: row[1])
    expected, seen = {}, Counter()
    for number, (sensor, second, channel) in enumerate(rows):
        seen[sensor, second, channel] += 1
        expected.setdefault((sensor, second, seen[sensor, second, channel]), {})[channel] = number
    text = "sensor,time,channel,value\n" + "".join(
        f"{s},{1772366400 + t},{c},{n}\n" for n, (s, t, c) in enumerate(rows)
    )
    for as_arrived in (False, True):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sources, "BLOCK", block)
            found = recorded(recording_of(tmp_path, text, as_arrived=as_arrived))
        assert found == [(s, NOON + timedelta(seconds=t), values) for (s, t, _), values in expected.items()]
