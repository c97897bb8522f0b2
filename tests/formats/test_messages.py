import json
import re
from datetime import timedelta
from pathlib import Path

import pytest

from streamdetect.core.workspace import REJECTIONS
from streamdetect.formats.messages import MessageDecoder, encode
from streamdetect.formats.payloads import reader
from streamdetect.formats.reasons import REASONS
from streamdetect.settings import load_settings
from tests.formats.reading import NOON, SENT, decode, plain, recorded, recording_of, settings

AT = '"timestamp": "2026-03-01T12:00:00Z"'
EPOCH = 1772366400
CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize(
    ("message", "given", "expected"),
    [
        (f'{{"sensor": "a", {AT}, "t": 1.5, "v": 2}}', {}, [("a", NOON, {"t": 1.5, "v": 2})]),
        (f'{{"v": 2, {AT}, "note": "ok", "sensor": " a "}}', {}, [("a", NOON, {"v": 2})]),
        ('{"t": "1.5", "on": true, "off": "false", "gap": null}', {}, [("key", SENT, {"t": 1.5, "on": 1, "off": 0})]),
        ('{"t": NaN, "u": 1e999, "v": 3}', {}, [("key", SENT, {"v": 3})]),
        ("21.5", {}, [("key", SENT, {"value": 21.5})]),
        ('\ufeff{"v": 1}', {}, [("key", SENT, {"v": 1})]),
        ('{"sensor": 7, "timestamp": null, "v": 1}', {}, [("7", SENT, {"v": 1})]),
        (f'{{"deviceId": "a", "TS": {EPOCH}000, "v": 1}}', {}, [("a", NOON, {"v": 1})]),
        ('{"date": "2026-03-01", "time": "12:00", "v": 1}', {}, [("key", NOON, {"v": 1})]),
        ('{"a": {"b": 1}, "axis": [2, 3]}', {}, [("key", SENT, {"a.b": 1, "axis.0": 2, "axis.1": 3})]),
        (f'{{"d": {{"id": "a"}}, "at": {EPOCH}, "v": 1}}', {"sensor": "d.id", "time": "at"}, [("a", NOON, {"v": 1})]),
        ('{"line": 3, "v": 1}', {"sensor": ["$topic", "line", "$key"]}, [("plant/3/key", SENT, {"v": 1})]),
        ('{"v": 1}', {"sensor": "$header.device"}, [("from-header", SENT, {"v": 1})]),
        ('{"a": {"t": 1}, "b": 2}', {"channels": {"heat": "a.t"}}, [("key", SENT, {"heat": 1})]),
        ('{"a": 1, "b": 2, "bb": 3}', {"exclude": "b*"}, [("key", SENT, {"a": 1})]),
        ('[{"sensor": "a", "v": 1}, {"sensor": "b", "v": 2}]', {}, [("a", SENT, {"v": 1}), ("b", SENT, {"v": 2})]),
        ('[{"v": 1}, {"v": 2}]', {}, [("key", SENT, {"v": 1}), ("key", SENT, {"v": 2})]),
        (
            f'{{"device": "a", "samples": [{{"ts": {EPOCH}, "v": 1}}, {{"ts": {EPOCH + 60}, "v": 2}}]}}',
            {},
            [("a", NOON, {"v": 1}), ("a", NOON + timedelta(minutes=1), {"v": 2})],
        ),
        (
            f'{{"sensor": "a", {AT}, "readings": [{{"name": "t", "value": 1}}, {{"name": "h", "value": "2"}}]}}',
            {},
            [("a", NOON, {"t": 1, "h": 2})],
        ),
        (
            '{"id": "a", "body": {"tags": [{"k": 4, "x": 1, "q": 192}, {"k": 5, "x": 2, "q": 192}]}}',
            {"sensor": "id", "records": "body.tags", "channel": "k", "value": "x"},
            [("a", SENT, {"4": 1, "5": 2})],
        ),
        ('{"metric": "t", "value": 1, "quality": 192, "max": 2}', {}, [("key", SENT, {"t": 1, "t.max": 2})]),
        ('{"channel": 3, "value": 1}', {}, [("key", SENT, {"channel": 3, "value": 1})]),
    ],
)
def test_json_of_any_shape(message, given, expected):
    decoded = decode([message], settings(**given), key=b"key", headers=[("device", b"from-header")])
    assert (plain(decoded.readings), decoded.rejected) == (expected, [])


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"air,site=b,floor=1 t=1.5,n=-3i,u=4u,on=T,off=false {EPOCH}000000000", [
            ("air/1/b", NOON, {"t": 1.5, "n": -3, "u": 4, "on": 1, "off": 0})
        ]),
        ("air t=-1.2e+3\n", [("air", SENT, {"t": -1200})]),
        (r'my\ air\,x,the\ site=a\=b\,c note="say \"a b,c=1\"",the\ t=1', [("my air,x/a=b,c", SENT, {"the t": 1})]),
        (f"# a comment\nair a=1 {EPOCH}\r\n\nair b=2 {EPOCH}\nair s=\"x\" {EPOCH}", [("air", NOON, {"a": 1, "b": 2})]),
    ],
)  # fmt: skip
def test_line_protocol(message, expected):
    decoded = decode([message])
    assert (plain(decoded.readings), decoded.rejected) == (expected, [])


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (None, "tombstone"),
        (b"", "unreadable"),
        (b"hello", "unreadable"),
        (b'{"sensor": "a", "v": 1', "unreadable"),
        (b"air t=warm", "unreadable"),
        (b"air t=1 yesterday", "unreadable"),
        (b"\xff=\xfe", "unreadable"),
        (b"\0\0\0\0\1abc", "unknown_schema"),
        (b'{"sensor": "a", "v": 1}' + b" " * 2**23, "too_large"),
        (json.dumps({"note": "x" * 10**6, "readings": [{"v": 1}] * 1_000}).encode(), "too_large"),
        (json.dumps({"a" * 10**6: dict.fromkeys(range(10_000), 1)}).encode(), "long_name"),
        (json.dumps(dict.fromkeys(range(20_001), "text")).encode(), "too_many_channels"),
        (b'{"a":' * 40 + b"1" + b"}" * 40, "too_deep"),
        (b"[" * 100_000, "too_deep"),
        (b"[]", "no_values"),
        (b'{"sensor": "a", "state": "fine"}', "no_values"),
        (b'{"v": 1}', "no_sensor"),
        (b'{"sensor": "a", "v": 1}', "no_time"),
        (b'{"sensor": "a", "v": 1, "timestamp": "noon"}', "bad_time"),
        (b'{"sensor": "a", "v": 1, "timestamp": "01/02/2026 10:00"}', "bad_time"),
        (b'{"sensor": "a", "v": 1, "timestamp": 1e300}', "bad_time"),
        (json.dumps({"sensor": "a" * 1001, "timestamp": 1, "v": 1}).encode(), "long_name"),
        (json.dumps({"sensor": "a", "timestamp": 1, "v" * 1001: 1}).encode(), "long_name"),
        (json.dumps({"sensor": "a", "ts": 1} | {f"c{n}": n for n in range(1001)}).encode(), "too_many_channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_message_is_named_and_spares_its_neighbours(message, reason):
    good = f'{{"sensor": "a", {AT}, "v": 1}}'
    decoded = decode([good, message, good], sent=None)
    assert [(index, code) for index, code, _ in decoded.rejected] == [(1, reason)]
    assert decoded.origin.tolist() == [0, 2]
    assert reason in REASONS
    assert decode([message], sent=None).rejected[0][1] == reason


def test_the_core_and_the_manual_keep_to_the_table_of_reasons():
    manual = (CONFIGS.parent / "docs/input.md").read_text("utf-8").partition("| Reason |")[2].partition("\n\n")[0]
    assert {code for row in manual.splitlines()[2:] for code in re.findall(r"`(\w+)`", row.split("|")[1])} == set(
        REASONS
    )
    assert set(REJECTIONS) <= set(REASONS)


def test_a_message_with_one_bad_reading_keeps_the_others():
    decoded = decode([f'[{{"v": 1, {AT}}}, {{"v": 2, "timestamp": "x"}}, {{"v": 3, "timestamp": "y"}}]'], key=b"a")
    assert plain(decoded.readings) == [("a", NOON, {"v": 1})]
    assert [reason for _, reason, _ in decoded.rejected] == ["bad_time"]


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [("1,5", None, 1.5), ("1,234.5", None, 1234.5), ("1.234,5", None, 1234.5), ("1,234", ".", 1234), ("1e3", ",", 1e3)],
)
def test_a_message_and_a_table_read_a_number_alike(tmp_path, text, decimal, number):
    using = settings(decimal=decimal)
    assert plain(decode([json.dumps({"v": text})], using, key=b"a").readings)[0][2] == {"v": number}
    assert recorded(recording_of(tmp_path, f"time;v\n{EPOCH};{text}", using))[0][2] == {"v": number}


def test_a_serial_number_is_a_channel_only_if_it_is_asked_for():
    message = '{"v": 1, "serial_number": 4711}'
    assert plain(decode([message], key=b"a").readings)[0][2] == {"v": 1}
    assert len(plain(decode([message], settings(channels="*"), key=b"a").readings)[0][2]) == 2


def test_a_doubtful_comma_is_not_dropped_in_silence():
    decoded = decode(['{"v": "1,234", "w": 1}'], key=b"a")
    assert (plain(decoded.readings)[0][2], decoded.rejected[0][1]) == ({"w": 1}, "bad_number")


def test_headers_are_asked_for_only_when_used():
    assert MessageDecoder(settings(sensor=["site", "$header.id"])).needs_headers
    assert not MessageDecoder(settings(sensor="$key")).needs_headers


def metric(host, **fields):
    return {"fields": fields, "name": "cpu", "tags": {"cpu": "cpu0", "host": host}, "timestamp": EPOCH}


SCHEMA = {"type": "struct", "optional": False, "version": 1, "fields": [{"field": "force", "optional": True}]}
ROW = {"id": 81, "machine": "press-2", "read_at": EPOCH * 1000, "force": 41.5}
CHANGE = {"before": ROW | {"force": 0}, "after": ROW, "source": {"ts_ms": 5, "lsn": 9}, "op": "u", "ts_ms": 6}
PRESS = [("press-2", NOON, {"force": 41.5})]
UPLINK = {
    "end_device_ids": {"device_id": "soil-4", "application_ids": {"application_id": "farm"}, "dev_eui": "0004"},
    "correlation_ids": ["as:up:1"],
    "received_at": "2026-03-01T12:00:00.000000789Z",
    "uplink_message": {
        "f_port": 1,
        "f_cnt": 18,
        "decoded_payload": {"moisture": 31.5, "probe": {"ok": True}},
        "rx_metadata": [{"rssi": -97, "timestamp": 2463457000}],
        "settings": {"frequency": "868300000"},
    },
}
ZIGBEE = {"temperature": 21.4, "contact": True, "state": "ON", "linkquality": 87, "update": {"installed_version": 3}}
EXAMPLES = [
    ("payloads/telegraf", metric("a", user=3, uptime=9), [("a/cpu/cpu0", NOON, {"user": 3})]),
    (
        "payloads/telegraf",
        {"metrics": [metric("a", user=3), metric("b", user=4)]},
        [("a/cpu/cpu0", NOON, {"user": 3}), ("b/cpu/cpu0", NOON, {"user": 4})],
    ),
    ("payloads/telegraf", f"mem,host=a used=3i {EPOCH}000000000", [("a/mem", NOON, {"used": 3})]),
    (
        "payloads/telegraf",
        f"disk,host=a,device=sda used=1 {EPOCH}\ndisk,host=a,device=sdb used=2 {EPOCH}",
        [("a/disk/sda", NOON, {"used": 1}), ("a/disk/sdb", NOON, {"used": 2})],
    ),
    ("payloads/kafka-connect", {"schema": SCHEMA, "payload": ROW}, PRESS),
    ("payloads/kafka-connect", ROW, PRESS),
    ("payloads/debezium", {"schema": SCHEMA, "payload": CHANGE}, PRESS),
    ("payloads/debezium", CHANGE, PRESS),
    ("payloads/debezium", CHANGE | {"after": None, "op": "d"}, []),
    ("payloads/things-stack", UPLINK, [("farm/soil-4", NOON, {"moisture": 31.5, "probe.ok": 1})]),
    ("payloads/zigbee2mqtt", ZIGBEE, [("z/kitchen", SENT, {"temperature": 21.4, "contact": 1})]),
    ("payloads/zigbee2mqtt", {"lux": 5, "last_seen": "2026-03-01T13:00:00+01:00"}, [("z/kitchen", NOON, {"lux": 5})]),
    (
        "fleet",
        {"site": "oslo", "device": {"id": "f-1"}, "ts": EPOCH * 1000, "seq": 4, "data": {"door": False}},
        [("oslo/f-1", NOON, {"door": 0})],
    ),
]


@pytest.mark.parametrize(("config", "message", "expected"), EXAMPLES)
def test_the_examples_read_their_payloads_and_the_default_form(config, message, expected):
    using = load_settings(CONFIGS / f"{config}.toml")
    readings = decode([message if isinstance(message, str) else json.dumps(message)], using, b"z/kitchen").readings
    assert plain(readings) == expected
    for reading, published in zip(expected, encode(readings), strict=True):
        assert plain(decode([published], using, key=reading[0].encode()).readings) == [reading]


def test_usual_payloads_are_not_read_one_by_one(monkeypatch):
    monkeypatch.setattr(reader, "_parsed", None)
    metrics = [metric("ab"[n % 2], **{f"f{n % 3}": n}) | {"timestamp": EPOCH + n} for n in range(30)]
    lines = [f"cpu,cpu=cpu0,host={'ab'[n % 2]} {'xyz'[n % 3]}={n}i {EPOCH + n}\n" for n in range(30)]
    batches = [json.dumps({"metrics": metrics[:9]}), json.dumps({"metrics": metrics[9:]})]
    for messages in (list(map(json.dumps, metrics)), batches, lines, ["".join(lines)]):
        found = [(sensor, time, *values.values()) for sensor, time, values in plain(decode(messages).readings)]
        assert found == [(f"cpu/cpu0/{'ab'[n % 2]}", NOON + timedelta(seconds=n), n) for n in range(30)]


CONNECT, DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium."
DECIMAL = {"type": "bytes", "name": f"{CONNECT}Decimal", "parameters": {"scale": "2"}}


def change(**columns):
    """A change event with its schema, from each column's type and value."""
    row = {"field": "after", "type": "struct", "fields": [{"field": key} | kind for key, (kind, _) in columns.items()]}
    payload = {"before": None, "after": {key: value for key, (_, value) in columns.items()}}
    return json.dumps({"schema": {"type": "struct", "fields": [row, row | {"field": "before"}]}, "payload": payload})


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (DECIMAL, "EDY=", {"x": 41.5}),
        (DECIMAL, "78o=", {"x": -41.5}),
        (DECIMAL, 41.5, {"x": 41.5}),
        (DECIMAL, None, {}),
        ({"type": "array", "items": DECIMAL}, ["EDY="], {"x.0": 41.5}),
        ({"type": "map", "values": DECIMAL}, {"a": "EDY="}, {"x.a": 41.5}),
        ({"name": f"{DEBEZIUM}data.VariableScaleDecimal"}, {"scale": 0, "value": "1234"}, {"x": -2658824}),
        ({"name": f"{DEBEZIUM}time.MicroTimestamp"}, 9223372036825200000, {}),
        ({"name": f"{CONNECT}Timestamp"}, 5, {}),
        ({"name": f"{DEBEZIUM}time.MicroTime"}, 5, {}),
        ({"name": f"{DEBEZIUM}time.MicroDuration"}, 5, {"x": 5}),
    ],
)
def test_connects_logical_types_as_channels(kind, value, expected):
    decoded = decode([change(x=(kind, value), v=({}, 1))], settings(records="after"), key=b"a")
    assert plain(decoded.readings) == [("a", SENT, {"v": 1} | expected)]


def test_connects_logical_types_as_the_time():
    day, clock = ({"name": f"{CONNECT}Date"}, 20513), ({"name": f"{DEBEZIUM}time.NanoTime"}, 12 * 3600 * 10**9)
    message = change(day=day, clock=clock, v=({}, 1))
    for time, expected in (("day", NOON.replace(hour=0)), (["day", "clock"], NOON)):
        decoded = decode([message], settings(records="after", time=time), key=b"a")
        assert plain(decoded.readings) == [("a", expected, {"v": 1})]


def test_a_decimal_with_its_own_scale_needs_no_schema_and_a_broken_one_is_rejected():
    messages = [
        '{"x": {"scale": 1, "value": "AZ8="}}',
        '{"x": {"scale": 1, "value": "1234"}}',
        change(x=(DECIMAL, "?")),
    ]
    decoded = decode(messages, key=b"a")
    assert [values for _, _, values in plain(decoded.readings)] == [{"x": 41.5}, {"x.scale": 1, "x.value": 1234}]
    assert decoded.rejected[0][:2] == (2, "unreadable")
    assert plain(decode(messages[:1], key=b"a").readings)[0][2] == {"x": 41.5}


def test_telegraf_and_connect_need_no_configuration():
    messages = [{"metrics": [metric("a", user=3)]}, {"schema": SCHEMA, "payload": {"sensor": "b", "v": 1}}]
    readings = decode(list(map(json.dumps, messages))).readings
    assert plain(readings) == [("cpu/cpu0/a", NOON, {"user": 3}), ("b", SENT, {"v": 1})]


@pytest.mark.parametrize("text", ["1.234", "1.234.567", "1.234,5", "1 234,5", "1,234", "1.5", "0.123", "-1.234"])
def test_a_decimal_comma_means_the_same_as_in_a_table(tmp_path, text):
    using = settings(decimal=",")
    table = recording_of(tmp_path, f"sensor;timestamp;v\na;{EPOCH};{text}\n", using)
    assert plain(decode([f'{{"sensor": "a", {AT}, "v": "{text}"}}'], using).readings) == recorded(table)


@pytest.mark.parametrize("message", [f'{{"sensor": "a", {AT}, "v": 1.234}}', f"a v=1.234 {EPOCH}"])
def test_a_decimal_comma_is_only_for_text(message):
    assert plain(decode([message], settings(decimal=",")).readings) == [("a", NOON, {"v": 1.234})]
