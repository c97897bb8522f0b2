import base64
import io
import json
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
import pytest

from streamdetect.errors import ConfigError
from streamdetect.formats.messages import MessageDecoder, RegistryUnavailable
from streamdetect.settings import load_settings
from tests.formats.reading import NOON, decode, plain, settings

PROBE = {"type": "record", "name": "Probe", "fields": [{"name": "heat", "type": ["null", "double"]}]}
FIELDS = [
    {"name": "sensor", "type": "string"},
    {"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "cost", "type": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}},
]
SCHEMA = {"type": "record", "name": "Reading", "fields": [*FIELDS, {"name": "probe", "type": PROBE}]}
REFERRING = SCHEMA | {"fields": [*FIELDS, {"name": "probe", "type": "Probe"}]}
EXPECTED = ("a", NOON, {"cost": 1.25, "probe.heat": 70})


def framed(schema_id):
    body = io.BytesIO()
    datum = {"sensor": "a", "timestamp": NOON, "cost": Decimal("1.25"), "probe": {"heat": 70}}
    fastavro.schemaless_writer(body, SCHEMA, datum)
    return b"\0" + schema_id.to_bytes(4) + body.getvalue()


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        reference = {"name": "Probe", "subject": "common/probe", "version": 2}
        known = {
            "/schemas/ids/1": {"schema": json.dumps(SCHEMA)},
            "/schemas/ids/2": {"schema": json.dumps(REFERRING), "references": [reference]},
            "/subjects/common%2Fprobe/versions/2": {"schema": json.dumps(PROBE)},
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
