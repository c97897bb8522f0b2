import base64
import io
import json
import math
import random
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import UUID

import fastavro
import pytest

from streamdetect.errors import ConfigError
from streamdetect.formats.messages import MessageDecoder, RegistryUnavailable
from streamdetect.formats.payloads import avro, documents
from streamdetect.settings import load_settings
from tests.formats.reading import NOON, SENT, decode, plain, settings

PROBE = {"type": "record", "name": "Probe", "fields": [{"name": "heat", "type": ["null", "double"]}]}
FIELDS = [
    {"name": "sensor", "type": "string"},
    {"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "cost", "type": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}},
]
SCHEMA = {"type": "record", "name": "Reading", "fields": [*FIELDS, {"name": "probe", "type": PROBE}]}
REFERRING = SCHEMA | {"fields": [*FIELDS, {"name": "probe", "type": "Probe"}]}
GUID = UUID("89e3a8f1-0b7c-4c61-9d52-3f6a1e7b2c40")
EXPECTED = ("a", NOON, {"cost": 1.25, "probe.heat": 70})


def written(schema, datum):
    fastavro.schemaless_writer(body := io.BytesIO(), schema, datum)
    return body.getvalue()


def framed(schema_id):
    datum = {"sensor": "a", "timestamp": NOON, "cost": Decimal("1.25"), "probe": {"heat": 70}}
    return b"\0" + schema_id.to_bytes(4) + written(SCHEMA, datum)


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        reference = {"name": "Probe", "subject": "common/probe", "version": 2}
        known = {
            "/schemas/ids/1": {"schema": json.dumps(SCHEMA)},
            "/schemas/ids/2": {"schema": json.dumps(REFERRING), "references": [reference]},
            "/subjects/common%2Fprobe/versions/2": {"schema": json.dumps(PROBE)},
            "/schemas/ids/5": {"schema": '["null", "Probe"]', "references": [reference]},
            "/schemas/ids/6": {"schema": '{"type": "wrong"}'},
            f"/schemas/guids/{GUID}": {"schema": json.dumps(SCHEMA)},
            "/schemas/ids/3": {"schema": "{}", "schemaType": "JSON"},
            "/schemas/ids/4": {"schema": "message M {}", "schemaType": "PROTOBUF"},
        }
        self.server.asked.append(self.headers["Authorization"])
        entry = known.get(self.path.partition("?")[0])
        status, body = self.server.outage or ((200, entry) if entry else (404, {"error_code": 40403}))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        server.outage, server.asked, server.url = None, [], f"http://127.0.0.1:{server.server_port}"
        server.settings = settings(schema_registry=server.url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_schemas_come_from_the_registry_once(registry):
    using = settings(schema_registry=registry.url, schema_registry_auth="user:secret")
    decoded = decode([framed(1), framed(2), framed(1), b'\0\0\0\0\3{"v": 1, "ts": 1772366400}'], using, key=b"b")
    assert plain(decoded.readings) == [EXPECTED] * 3 + [("b", NOON, {"v": 1})]
    assert registry.asked == ["Basic " + base64.b64encode(b"user:secret").decode()] * 4


def test_messages_that_are_themselves_wrong_are_rejected(registry):
    messages = [framed(9), framed(9), framed(4), framed(1)[:-3], framed(1) + b"x", b"\0\0"]
    decoded = decode(messages, settings(schema_registry=registry.url))
    assert [reason for _, reason, _ in decoded.rejected] == ["unknown_schema"] * 2 + ["unreadable"] * 4


def test_a_wrong_message_never_borrows_from_its_neighbour(registry):
    whole = framed(1)
    for cut in range(5, len(whole)):
        decoded = decode([whole, whole[:cut], whole[:5] + whole[cut:] + whole[5:], whole], registry.settings)
        assert plain(decoded.readings) == [EXPECTED] * 2
        assert [place for place, _, _ in decoded.rejected] == [1, 2]


def test_an_id_that_no_registry_can_have_is_not_an_outage(registry):
    registry.outage = (404, {"error_code": 404, "message": "HTTP 404 Not Found"})
    decoded = decode([framed(2**31), framed(2**32 - 1)], registry.settings)
    assert [reason for _, reason, _ in decoded.rejected] == ["unknown_schema"] * 2


def test_an_unusable_schema_is_fetched_once_and_an_unknown_one_once_a_batch(registry):
    decoder = MessageDecoder(registry.settings)
    for _ in range(2):
        assert len(decoder.decode([framed(4), framed(6), framed(9)] * 3, [None] * 9, [-1] * 9, "plant").rejected) == 9
    assert len(registry.asked) == 4


def test_a_union_of_references(registry):
    decoded = decode([b"\0\0\0\0\5" + written(["null", PROBE], {"heat": 70})], registry.settings, key=b"b")
    assert plain(decoded.readings) == [("b", SENT, {"heat": 70})]


@pytest.mark.parametrize("name", [b"\1" + GUID.bytes, b"\0\0\0\0\1"])
def test_the_id_may_come_in_a_header(registry, name):
    decoder = MessageDecoder(registry.settings)
    headers = [[("trace", b"1"), ("__value_schema_id", name)], None, [("__value_schema_id", b"\7")]]
    decoded = decoder.decode([framed(1)[5:], framed(1), framed(1)[5:]], [None] * 3, [-1] * 3, "plant", headers)
    assert decoder.needs_headers
    assert (plain(decoded.readings), decoded.rejected[0][:2]) == ([EXPECTED] * 2, (2, "unreadable"))


def test_debeziums_logical_types(tmp_path):
    def named(kind, name):
        return {"type": kind, "connect.name": f"io.debezium.time.{name}"}

    scaled = [{"name": "scale", "type": "int"}, {"name": "value", "type": "bytes"}]
    types = {
        "day": named("int", "Date"),
        "stored": ["null", named("long", "NanoTimestamp")],
        "force": {"type": "record", "name": "VariableScaleDecimal", "fields": scaled},
    }
    schema = {"type": "record", "name": "Row", "fields": [{"name": key, "type": kind} for key, kind in types.items()]}
    (tmp_path / "row.avsc").write_text(json.dumps(schema))
    body = written(schema, {"day": 20513, "stored": 5, "force": {"scale": 1, "value": b"\xfe\x61"}})
    decoded = decode([b"\0\0\0\0\1" + body], settings(avro_schema=tmp_path / "row.avsc", time="day"), key=b"a")
    assert plain(decoded.readings) == [("a", NOON.replace(hour=0), {"force": -41.5})]


@pytest.mark.parametrize("outage", [(500, {"error_code": 50001}), (401, {}), (429, {}), (404, "proxy"), (200, "login")])
def test_an_outage_rejects_nothing_and_can_be_waited_out(registry, outage):
    decoder = MessageDecoder(settings(schema_registry=registry.url, schema_registry_auth="user:secret"))
    registry.outage = outage
    with pytest.raises(RegistryUnavailable) as raised:
        decoder.decode([framed(1)], [None], [-1], "plant")
    assert "secret" not in str(raised.value)
    registry.outage = None
    assert plain(decoder.decode([framed(1)], [None], [-1], "plant").readings) == [EXPECTED]


def test_a_registry_that_has_stopped_is_an_outage(registry):
    registry.shutdown()
    registry.server_close()
    with pytest.raises(RegistryUnavailable):
        decode([framed(1)], settings(schema_registry=registry.url))


def test_a_local_schema_is_found_beside_the_configuration(tmp_path):
    (tmp_path / "reading.avsc").write_text(json.dumps(SCHEMA))
    (tmp_path / "c.toml").write_text('[input]\navro_schema = "reading.avsc"')
    assert plain(decode([framed(77)], load_settings(tmp_path / "c.toml")).readings) == [EXPECTED]
    (tmp_path / "reading.avsc").write_text('{"type": "wrong"}')
    with pytest.raises(ConfigError, match="avro_schema"):
        MessageDecoder(load_settings(tmp_path / "c.toml"))


@pytest.mark.parametrize("seed", range(30))
def test_records_are_read_by_column_as_they_are_one_by_one(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    kinds = [
        ("string", lambda: chance.choice(["pump", "Kühler", "1.5", "", "x" * 70])),
        ("long", lambda: chance.randrange(-(2 ** (bits := chance.randrange(62))), 2**bits)),
        ("double", lambda: chance.choice([chance.gauss(0, 1e9), math.nan])),
        ("float", chance.random),
        ("boolean", lambda: chance.random() < 0.5),
        (["null", "double", "string"], lambda: chance.choice([None, 2.5, "7"])),
        ({"type": "long", "logicalType": "timestamp-millis"}, lambda: 1772366400000 + chance.randrange(10**6)),
        (
            ["null", {"type": "long", "logicalType": "timestamp-micros"}],
            lambda: chance.choice([None, 1772366400 * 10**6]),
        ),
    ]
    chosen = {name: chance.choice(kinds) for name in ("sensor", "a", "b", "c")}
    chosen["time"] = chance.choice([*kinds[-2:], kinds[1]])
    chosen["state"] = (
        {"type": "enum", "name": "State", "symbols": ["true", "off"]},
        lambda: chance.choice(["true", "off"]),
    )
    chosen["inner"] = {"type": "record", "name": "Inner", "fields": [{"name": "v", "type": "int"}]}, lambda: {"v": -3}
    schema = {
        "type": "record",
        "name": "R",
        "fields": [{"name": key, "type": kind} for key, (kind, _) in chosen.items()],
    }
    (tmp_path / "schema.avsc").write_text(json.dumps(schema))
    messages = []
    for _ in range(100):
        fastavro.schemaless_writer(body := io.BytesIO(), schema, {key: make() for key, (_, make) in chosen.items()})
        messages.append(b"\0\0\0\0\1" + body.getvalue())
    if damaged := seed % 3 == 0:
        messages[50] = chance.choice([messages[50][:-1], messages[50] + b"\0", messages[50][:5] + b"\xff" * 30])

    def read():
        decoded = decode(messages, settings(avro_schema=tmp_path / "schema.avsc"), key=b"k")
        return plain(decoded.readings), decoded.rejected

    with monkeypatch.context() as patch:
        if not damaged:
            patch.setattr(documents, "as_columns", None)
        together = read()
    monkeypatch.setattr(avro, "read_columns", lambda *_: {})
    assert together == read()
    assert together[0]
