import json
import random

import pytest

from streamdetect import StateError
from streamdetect.kafka.clients import Messages
from streamdetect.kafka.state import snapshots
from streamdetect.kafka.state.incidents import Alias
from streamdetect.service.rhythm import Rhythm

FIELDS = {"source": "readings", "offset": 5, "partitions": 1, "start": 0, "taken": 0.0, "decoding": {}}
FIELDS |= {"rhythm": Rhythm(9000, {6: [(1000, 8000)]}), "aliases": {"own": Alias("published", "salt")}}
LARGE, SMALL = random.Random(0).randbytes(3 * snapshots.CHUNK_BYTES + 1), b"small"


def log(records):
    return [Messages(records, [each.value for each in records], [each.key for each in records], [], None, None)]


def test_a_smaller_snapshot_replaces_all_of_a_larger_one():
    first, older = snapshots.write("state", 0, LARGE, 0, **FIELDS)
    second, newer = snapshots.write("state", 0, SMALL, first.chunks, **FIELDS)
    assert snapshots.read(log(older)) == (first, LARGE)
    assert snapshots.read(log(older + newer)) == (second, SMALL)
    compacted = {record.key: record.value for record in older + newer}
    assert {key for key, value in compacted.items() if value} == {b"chunk-0", b"manifest"}


def test_a_snapshot_without_any_one_record_is_no_snapshot():
    _, records = snapshots.write("state", 0, LARGE, 0, **FIELDS)
    for missing in range(len(records)):
        assert snapshots.read(log(records[:missing] + records[missing + 1 :])) is None


def test_a_newer_format_is_refused():
    _, [_, manifest] = snapshots.write("state", 0, SMALL, 0, **FIELDS)
    with pytest.raises(StateError, match="newer"):
        snapshots.read(log([manifest._replace(value=json.dumps({"version": snapshots.VERSION + 1}))]))
