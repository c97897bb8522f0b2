import time

import pytest

from streamdetect import Settings
from streamdetect.errors import InputError
from streamdetect.formats.arrivals import Arrivals

NOON = 1772366400


def cells(arrived):
    readings = arrived.readings
    return [
        (readings.sensors[readings.sensor[row]], readings.time[row] // 10**6 - NOON, readings.channels[name], value)
        for row in range(len(readings))
        for name, value in zip(
            *(each[readings.start[row] : readings.start[row + 1]] for each in (readings.channel, readings.value)),
            strict=True,
        )
    ]


def following(path, first, sensor=None, **settings):
    path.write_bytes(first)
    arrivals = Arrivals(str(path), Settings.model_validate({"input": settings}), sensor)
    return arrivals, arrivals.batches()


def append(path, text):
    with path.open("ab") as file:
        file.write(text)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("timestamp,heat\n", "{time},{value}\n"),
        ("\ufeffPlant export\r\n\r\nsensor;time;heat\r\n", "tank;{time};{value},0\r\n"),
        ("sensor,time,name,value\n", "tank,{time},heat,{value}\n"),
        ("", '{{"time": {time}, "heat": {value}}}\n'),
        ("# exported\n", "tank heat={value} {time}000000000\n"),
        ("", 'tank {{"time": {time}, "heat": {value}}}\n'),
    ],
)
def test_a_line_is_read_once_it_is_whole_and_a_bad_one_is_counted(tmp_path, header, line):
    first, second, third = (line.format(time=NOON + row, value=70 + row).encode() for row in range(3))
    arrivals, batches = following(path := tmp_path / "tank.txt", header.encode() + first + second[:-4])
    assert (cells(arrived := next(batches)), arrived.past, arrived.caught_up) == ([("tank", 0, "heat", 70)], True, True)
    append(path, second[-4:] + b"nonsense\n" + third)
    assert cells(arrived := next(batches)) == [("tank", 1, "heat", 71), ("tank", 2, "heat", 72)]
    assert (arrived.past, arrivals.rows, arrivals.rejected.total()) == (False, 4, 1)
    assert f"line {header.count(chr(10)) + 3}:" in next(iter(arrivals.examples.values()))


def test_an_mqtt_topic_names_the_sensor_and_the_arrival_gives_the_time(tmp_path):
    lines = b'home/bridge online\nhome/Living room 2 {"heat": 21.5}\nhome/door/open 1\nhome/cam \xff\xd8\n'
    arrivals, batches = following(tmp_path / "mqtt", lines)
    (room, when, *heat), (door, _, *state) = cells(next(batches))
    assert (room, heat, door, state) == ("home/Living room 2", ["heat", 21.5], "home/door/open", ["value", 1])
    assert NOON + when == pytest.approx(time.time(), abs=30)
    assert arrivals.rejected.total() == 2


def test_a_rotated_file_is_read_to_its_end_and_then_its_successor(tmp_path):
    _, batches = following(path := tmp_path / "a.csv", b"sensor,time,heat\na,%d,1\nb,%d,9\n" % (NOON, NOON), "a")
    assert cells(next(batches)) == [("a", 0, "heat", 1)]
    append(path, b"a,%d,2\n" % (NOON + 1))
    (new := tmp_path / "new").write_bytes(b"sensor,time,heat\na,%d,3\n" % (NOON + 2))
    new.replace(path)
    assert [cells(next(batches)) for _ in range(2)] == [[("a", 1, "heat", 2)], [("a", 2, "heat", 3)]]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"time,heat\n01/02/2026 10:00,1\n", "date_order"),
        (b"\x1f\x8b\x08\x00", "UTF-8"),
        ("time,°C\n2026-01-01,1\n".encode("cp1252"), "set encoding"),
    ],
)
def test_what_cannot_be_followed_is_refused_at_once(tmp_path, content, complaint):
    with pytest.raises(InputError, match=complaint):
        next(following(tmp_path / "a.csv", content)[1])


def test_a_named_encoding_and_an_endless_line(tmp_path):
    text = f'{{"time": {NOON}, "°C": 1}}\n{"x" * 5_000_000}\n{{"time": {NOON}, "°C": 2}}\n'
    arrivals, batches = following(tmp_path / "a", text.encode("utf-16"), encoding="utf-16", max_message_bytes=5_000)
    assert cells(next(batches)) + cells(next(batches)) == [("a", 0, "°C", 1), ("a", 0, "°C", 2)]
    assert arrivals.rejected == {"too_large": 1}
