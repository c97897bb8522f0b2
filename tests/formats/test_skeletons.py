"""The fast path for JSON and line protocol gives the general path's records, readings and errors."""

import json
import os
import random
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.payloads import PAYLOADS
from benchmarks.workload import fleet
from streamdetect.formats.payloads import columns, reader, scanner, skeletons
from tests.formats.reading import decode, plain, settings

ROUNDS = int(os.environ.get("ROUNDS", 300))
DOCUMENTS = [
    b'{"sensor":S,"timestamp":T,"v":N}',
    b'{"sensor": S, "timestamp": T, "v": A, "w": {"x": N, "y": [N, A]}}\r\n',
    b'{"v":N,"sensor":A,"v":A,"a.b":N,"a":{"b":N},"\\u00e9\\"":N}',
    b'{"name":S,"value":N,"time":A}',
    b'{"sensor":S,"v":{"scale":2,"value":"AQI="},"w":[' + b"N," * 20 + b"N]}",
    b'{"schema":{"name":"io.debezium.time.Timestamp"},"payload":{"sensor":S,"v":N}}',
    b'{"metrics":[I]}',
    b'{"sensor":S, "readings": [ I ], "ts":T,"z":A}',
    b'{"data":{"readings":[I]},"other":[I]}',
    b"[I]",
    b"[[I],N]",
]
ITEMS = [
    b'{"fields":{"v":N},"name":"air","tags":{"id":S},"timestamp":T}',
    b'{"v":A,"ts":T}',
    b"{}",
    b'{"data":[{"v":N}]}',
]
LINES = [b"air,site=W t=N,n=Ni U", b"W v=N", b"air,a=W,b=W t1=A,t2=Nu U\n", b"air t=N U\nW,z=W u=N,u=N U\nair t=N\n"]
ODD = b"""true false null NaN -Infinity -0 -0.0 0 01 1. .5 1e5 1E-3 1e999 +1 t 1_0 9007199254740993 9223372036854775807
    9223372036854775808 0.00000000000000000000001 "" "1.5" "1,500"
    "\\ud800" "a\\\\" "\xc3\xa9" "\xff" "12:00" [] {}""".split()
NOISE = [bytes([byte]) for byte in b'\0\1\2\t\n\r "\\,:={}[]#-.0ei\x80'] + [b""] * 5
SETTINGS = [
    settings(),
    settings("Europe/Berlin", records="data.readings"),
    settings(sensor=["v", "$key"], time="fields.t", time_unit="ns"),
    settings(channel="name", value="v", time_format="%H:%M"),
]


def number(draw):
    digits = draw.randrange(10 ** draw.randint(1, 20))
    text = draw.choice(
        [str(digits), f"{digits % 1_000}.{digits}", repr(draw.gauss(0, 9) ** 5), f"{2**53 + digits % 9}.5"]
    )
    return text.encode()


def written(draw, template, odd):
    """Each capital letter stands for a kind of value."""
    second = 1772366400 + draw.randrange(3)
    makers = {
        "N": lambda: number(draw),
        "A": lambda: draw.choice(ODD) if draw.random() < odd else draw.choice([number(draw), b'"x"', b"true"]),
        "S": lambda: b'"pump-%d"' % draw.randrange(30),
        "T": lambda: draw.choice([b"%d" % second, b'"2026-03-01T12:00:0%dZ"' % (second % 10), b"null", b'"02:30"']),
        "W": lambda: b"w%d" % draw.randrange(30),
        "U": lambda: b"%d" % (second * draw.choice([1, 10**9])),
        "I": lambda: draw.choice([b",", b" ,\n"]).join(
            written(draw, item, odd) for item in draw.choices(ITEMS, [9, 3, odd, odd], k=draw.randrange(5))
        ),
    }
    if b"schema" in template or b"scale" in template:
        makers = {letter: makers[letter] for letter in "NS"}
    return b"".join(makers.get(chr(byte), lambda byte=byte: bytes([byte]))() for byte in template)


def batch(seed, templates):
    draw = random.Random(seed)
    odd, chosen, messages = draw.choice([0, 0.1, 0.5]), draw.sample(templates, draw.randint(1, 3)), []
    for _ in range(draw.randint(1, 12)):
        message = written(draw, draw.choice(chosen), odd)
        if draw.random() < odd:
            place = draw.randrange(len(message))
            message = message[:place] + draw.choice(NOISE) + message[place + draw.choice([0, 1, 1, 5, 999]) :]
        messages.append(message)
    return messages, draw.choice(SETTINGS)


def scanned(messages, using, lines):
    """The records of each message that the fast path takes."""
    found = {}
    for prefix, named, origins, positions in skeletons.tables(messages, using.input.records, lines=lines):
        cells = {name: columns.plain(column) for name, column in named.items()}
        for row, (origin, position) in enumerate(zip(origins.tolist(), positions.tolist(), strict=True)):
            found.setdefault(origin, {})[position] = prefix, {name: each[row] for name, each in cells.items()}
    return {origin: [each[position] for position in sorted(each)] for origin, each in found.items()}


@pytest.mark.parametrize("lines", [False, True], ids=["JSON", "lines"])
def test_records_are_those_of_the_general_path_to_the_bit(lines):
    taken = 0
    for seed in range(ROUNDS):
        messages, using = batch(seed, LINES if lines else DOCUMENTS)
        general = reader.PayloadReader(using.input)
        for origin, records in scanned(messages, using, lines).items():
            assert repr(records) == repr(general.records(messages[origin])), messages[origin]
            taken += 1
    assert taken > ROUNDS


def test_readings_and_errors_are_those_of_the_general_path(monkeypatch):
    for seed in range(ROUNDS):
        (messages, using), outcomes = batch(seed, DOCUMENTS + 2 * LINES), []
        for fewest in (0, float("inf")):
            monkeypatch.setattr(reader, "_FEWEST_BYTES", fewest)
            decoded = decode(messages, using, key=b"k")
            outcomes.append((plain(decoded.readings), decoded.origin.tolist(), decoded.rejected))
        assert outcomes[0] == outcomes[1], messages


def test_numbers_of_any_length_are_rounded_as_python_rounds_them():
    draw = random.Random(0)
    texts = [number(draw) for _ in range(100 * ROUNDS)]
    found = scanned([b'{"v":%b}' % text for text in texts], settings(), lines=False)
    assert [found[row][0][1]["v"] for row in range(len(texts))] == list(map(json.loads, texts))


@pytest.mark.parametrize("name", [name for name in PAYLOADS if name != "Avro"])
def test_the_usual_payloads_take_the_fast_path(name):
    messages = [value for _, value in PAYLOADS[name].write(fleet(100, 3))]
    assert len(scanned(messages, settings(), lines=name == "line protocol")) == len(messages)


def test_the_scanner_stays_within_its_arrays():
    """As plain Python, where NumPy checks each index, on messages that need the most room for their size."""
    letters = [bytes([byte]) for byte in range(97, 123)]
    dense = [
        b"",
        b"{",
        b'{"\\',
        b"[" + b"{}," * 99 + b"{}]",
        b"[" + b",".join(letters),
        b'["' + b'""' * 99,
        b"a v=1\n" * 99,
    ]
    dense += [b"=".join(letters + list(map(bytes.upper, letters))), b"[{}]", b"a"]
    for messages in [*([each] * count for each in dense for count in (1, 9)), *(batch(n, LINES)[0] for n in range(9))]:
        for run in (scanner.scan_json, scanner.scan_lines):
            with np.errstate(over="ignore"):
                run(scan := scanner.Scan.of(messages))
            assert scan.counts[scanner.MESSAGES] >= len(messages)


def test_a_few_short_messages_need_no_compiler():
    code = (
        "import sys; from tests.formats.reading import decode; decode(['{}', 'a v=1']); print('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
