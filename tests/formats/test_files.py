"""One set of readings, saved in every way that we know of, must read back the same."""

import bz2
import gzip
import io
import json
from datetime import timedelta

import polars as pl
import pytest

from streamdetect.errors import InputError
from streamdetect.formats import sources
from streamdetect.formats.recordings import Recording
from streamdetect.formats.tables import stamps
from tests.formats.reading import NOON, recorded, recording_of, settings, workbook

CLEAN = [
    (sensor, NOON + timedelta(hours=9 * step), {"heat": 20.25 + step, "power": 1500.5 - 40 * step})
    for step in range(40)
    for sensor in ("Kühler", "pump 2")
]
FRAME = pl.DataFrame([{"sensor": sensor, "timestamp": time, **values} for sensor, time, values in CLEAN])
HEADER = "sensor,timestamp,heat,power"


def rows(template, header=HEADER, readings=CLEAN):
    lines = (
        template.format(s=s, t=t, e=int(t.timestamp()), n=n, **values) for n, (s, t, values) in enumerate(readings)
    )
    return "\n".join([header, *lines] if header else lines) + "\n"


def binary(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


ROW = "{s},{t:%FT%TZ},{heat},{power}"
CSV = rows(ROW)
JSONL = rows('{{"power": "{power}", "sensor": "{s}", "ts": {e}000, "heat": {heat}}}', None)
LONG = "{s},{e},heat,{heat}\n{s},{e},power,{power}"
SHEET = [FRAME.columns, *FRAME.rows()]
PROMETHEUS = json.dumps(
    {"data": {"result": [{"metric": {"instance": "web-1", "__name__": "up"}, "values": [[1772366400, "1"]]}]}}
)
SAVED = {
    "clean": CSV,
    "windows": ("\ufeff" + CSV).replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "utf-16 tabs": CSV.replace(",", "\t").encode("utf-16"),
    "cp1252": CSV.encode("cp1252"),
    "decomposed accents": CSV.replace("ü", "u\u0308"),
    "gzip": gzip.compress(CSV.encode()),
    "bars": CSV.replace(",", "|"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": rows('{s},{e},"{heat}","{power}"').replace(".", ","),
    "thousands": rows('{s},{e},{heat},"{power:,}"'),
    "thousands points": rows("{s};{e};{heat};{power:_}", HEADER.replace(",", ";")).replace(".", ",").replace("_", "."),
    "units in cells": rows("{s},{e},{heat} °C,{power} W"),
    "padded and quoted": rows('"{s}", "{t:%F %T}", "{heat}", "{power}"', '"sensor", "timestamp", "heat", "power"'),
    "title and units": rows(ROW, f"Export\nDate,2026-04-01\nInterval,60\n\n{HEADER}\n,UTC,°C,W"),
    "unusual names under a title": rows(ROW, "Export of\nMade,2026-04-01 10:00\nsensor,when,heat,power\n,,°C,W"),
    "blank lines and comments": CSV.replace("\n", "\n\n", 5).replace("\n", "\n  \n# note\n", 1) + ",,,\n",
    "joined files": rows(ROW, readings=CLEAN[:30]) + rows(ROW, readings=CLEAN[30:]),
    "newest first": rows(ROW, readings=CLEAN[::-1]),
    "date and time apart": rows("{t:%d.%m.%Y};{t:%H.%M.%S};{s};{heat};{power};;", "Date;Time;DEVICE ID;heat;power;;"),
    "pandas index and label": rows("{n}," + ROW + ",0", f",{HEADER},label"),
    "row numbers and notes": rows("{n}," + ROW + ',"a\nb, c"', f"Index,{HEADER},note"),
    "a second time": rows(ROW + ",{e}", f"{HEADER},epoch"),
    "unusual sensor column": rows(ROW, "thing,timestamp,heat,power"),
    "long": rows(LONG, "device,time,metric,value"),
    "long, unusual names": rows(LONG, "device,time,what,value"),
    "long, channel after channel": rows("{s},{e},heat,{heat},192", "asset,time,name,value,quality")
    + rows("{s},{e},power,{power},192", None),
    "campbell": rows(
        '"{t:%F %T}",{n},"{s}",{heat},{power}',
        '"TOA5","Hill","CR1000","1","Std.32","CPU:a.CR1","9","Hourly"\n"TIMESTAMP","RECORD","station","heat","power"\n'
        '"TS","RN","","Deg C","W"\n"","","Smp","Avg","Avg"',
    ),
    "influx": "\n".join(
        rows(
            f",,{table},2026-01-01T00:00:00Z,{{t:%FT%TZ}},{{{field}}},{field},{{s}}",
            "#group,false,false,true,false,false,true,true\n#datatype,string,long,dateTime:RFC3339,dateTime,double,"
            "string,string\n#default,_result,,,,,,\n,result,table,_start,_time,_value,_field,_measurement",
        )
        for table, field in enumerate(("heat", "power"))
    ),
    "influx, columns that change": rows(
        ",,0,{t:%FT%TZ},{heat},heat,{s}", ",result,table,_time,_value,_field,_measurement"
    )
    + rows(
        ",,1,{s},power,{t:%FT%TZ},{power}", "\n#default,_result,,,,,\n,result,table,_measurement,_field,_time,_value"
    ),
    "accountants' signs": rows("{s},{e},{heat},{power}").replace(",-59.5", ",(59.5)").replace(",-19.5", ",19.5-"),
    "units without a space": rows("{s},{e},{heat}%H,{power}kW"),
    "no-break spaces and padding": CSV.replace("pump 2", "pump\xa02", 1).replace("Kühler", "Kühler\0", 1),
    "long preamble": "# made by a logger, v2\n" * 30 + CSV,
    "start and end": rows(ROW + ",{t:%F} 23:59", "sensor,Start,heat,power,End"),
    "date and an unusual clock": rows("{s},{t:%F},{t:%H:%M},23:59,{heat},{power}", "sensor,DATE,START,END,heat,power"),
    "both ends in two parts": rows(
        "{t:%d-%m-%Y,%H:%M},{t:%d-%m-%Y},23:59,{s},{heat},{power}", "From day,From hh,To day,To hh,sensor,heat,power"
    ),
    "periods": rows("{s},{t:%F %T}\xa0to {t:%F} 23:59:00,{heat},{power}", "sensor,period,heat,power"),
    "serial numbers": rows(ROW + ",4711", f"{HEADER},Serial No."),
    "json lines, serial numbers": JSONL.replace('"ts"', '"meter": {"serialNumber": "4711"}, "timestamp"'),
    "time in parts": rows(
        "{s},{t.year},{t.month},{t.day},{t.hour},{heat},{power}", "sensor,year,month,day,hour,heat,power"
    ),
    "date in parts, and a clock": rows(
        "{s},{t:%Y,%m,%d,%H:%M},{heat},{power}", "sensor,year,month,day,time,heat,power"
    ),
    "halves of the day": rows("{s},{t:%F,%I:%M,%p},{heat},{power}", "sensor,date,time,half,heat,power"),
    "calendar columns": rows("{s},{e},{t:%m,%H},{heat},{power}", "device,time,month,hour,heat,power"),
    "compact hours": rows("{s},{t:%Y%m%d%H},{heat},{power}", "sensor,MESS_DATUM,heat,power"),
    "database table": rows(
        "{n},{s},{e}.0,{heat},{power},4", "state_id,entity_id,last_updated_ts,heat,power,metadata_id"
    ),
    "json lines, nested time": JSONL.replace('"ts": ', '"meta": {"at_time": ').replace(', "heat', '}, "heat'),
    "json lines, day first": rows(
        '{{"device": "{s}", "time": "{t:%d.%m.%Y %H:%M}", "heat": {heat}, "power": {power}}}', None
    ),
    "json lines, decimal commas": JSONL.replace('.5"', ',5"'),
    "json, records under any name": json.dumps(
        {"time": 1772366400, "count": 80, "found": list(map(json.loads, JSONL.splitlines()))}
    ),
    "json, parallel arrays": json.dumps({"hourly": FRAME.to_dict(as_series=False)}, default=str),
    "json, rows under columns": FRAME.to_pandas().set_index("timestamp").to_json(orient="split", date_format="iso"),
    "json lines": JSONL,
    "json lines, unusual sensor field": JSONL.replace('"sensor"', '"id"'),
    "json array": json.dumps(list(map(json.loads, JSONL.splitlines())), indent=2),
    "json document": json.dumps({"feeds": list(map(json.loads, JSONL.splitlines()))}),
    "json pairs": rows(
        '{{"device": "{s}", "ts": {e}, "name": "heat", "value": {heat}}}\n\n'
        '{{"device": "{s}", "ts": {e}, "name": "power", "value": {power}}}',
        None,
    ),
    "line protocol": rows("{s} heat={heat} {e}\n{s} power={power} {e}", "# DML").replace("pump 2", r"pump\ 2"),
    "parquet": binary(FRAME.write_parquet),
    "gzipped parquet": gzip.compress(binary(FRAME.write_parquet)),
    "xlsx": workbook(SHEET),
    "xlsx after notes": workbook([["Notes"], ["None yet"]], [["Title"], [], *SHEET]),
    "xlsx beside a log of events": workbook(SHEET, [["time", "event"], [NOON, "started"]]),
    "xlsx, date and time apart": workbook(
        [["sensor", "Date", "Time", "heat", "power"], *([s, t.date(), t.time(), *v.values()] for s, t, v in CLEAN)]
    ),
}


@pytest.mark.parametrize("block", [2**20, 900])
@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_reads_the_same(tmp_path, monkeypatch, way, block):
    monkeypatch.setattr(sources, "BLOCK", block)
    monkeypatch.setattr(stamps, "_FEW", 30)  # so that a large block's times are read by Polars, and a small one's not
    recording = recording_of(tmp_path, SAVED[way], name="export.dat")
    assert recorded(recording) == CLEAN
    assert not recording.rejected
    assert recording.rows in (len(CLEAN), 2 * len(CLEAN))
    assert any("the time is in" in choice for choice in recording.choices)


@pytest.mark.parametrize(
    ("text", "sensor", "values"),
    [
        ("timestamp,value\n2026-03-01 12:00:00,1", "probe", {"value": 1}),
        ("datetime;Flow;anomaly;changepoint\n2026-03-01 12:00:00;1.5;0.0;0.0", "probe", {"Flow": 1.5}),
        ("created_at,entry_id,field1,field2,status\n2026-03-01 12:00:00 UTC,7,1,,", "probe", {"field1": 1}),
        ("entity_id,state,last_changed\nswitch.fan,on,2026-03-01T12:00:00.000Z", "switch.fan", {"state": 1}),
        ('sep=;\n"Series";"Time";"Value"\n"P-1";"2026-03-01T13:00:00+01:00";1', "P-1", {"Value": 1}),
        ("TagName,DateTime,Value,Quality\nFT101.PV,2026-03-01 12:00:00.000,1,Good", "FT101.PV", {"Value": 1}),
        ("Time,Humidity\n2026-03-01 12:00:00,45%", "probe", {"Humidity": 45}),
        ("time,a,a,ok\n1772366400,1,2,TRUE", "probe", {"a": 1, "a_2": 2, "ok": 1}),
        ("Time,Sensor (A),ip\n1772366400,1.234,192.168.100.200", "probe", {"Sensor (A)": 1.234}),
        ("Time (s),Date,v\n0.5,2026-03-01 12:00,1", "probe", {"Time (s)": 0.5, "v": 1}),
        ("sensor,time,v\na|b;c,1772366400,1", "a|b;c", {"v": 1}),
        ("Time:,local\nTime,v\n2026/03/01 12:00,1", "probe", {"v": 1}),
        ("sensor,time,v\n007,1772366400,1", "007", {"v": 1}),
        ("# time,v\n1.7723664e+09,1", "probe", {"v": 1}),
        ("#,Date-Time (EDT),v\n1,2026-03-01 08:00,1", "probe", {"v": 1}),
        ("time,v\nSun Mar  1 12:00:00 2026,1", "probe", {"v": 1}),
        ('time,v\n"Mar 1, 2026 at 4:00\u202fAM PST",1', "probe", {"v": 1}),
        ("time,v\n2026-03-01 12:00:00 IST,1", "probe", {"v": 1}),
        ("时间,v\n2026年3月1日 12:00,1", "probe", {"v": 1}),
        (",v,v\n,mean,max\ntime,,\n2026-03-01 12:00,1,2", "probe", {"v max": 2, "v mean": 1}),
        ("NodeId,SourceTimestamp,Value,StatusCode\nns=2;s=a,2026-03-01T12:00:00Z,1,0", "ns=2;s=a", {"Value": 1}),
        (PROMETHEUS, "up/web-1", {"value": 1}),
        ('[{"target": "a.b", "datapoints": [[1, 1772366400]]}]', "a.b", {"value": 1}),
        ('[{"target": "a", "tags": {"name": "a"}, "datapoints": [[2.1e9, 1772366400]]}]', "a", {"value": 2.1e9}),
        (PROMETHEUS.replace('"1"', '"2100000000"'), "up/web-1", {"value": 2.1e9}),
        (workbook([["time", "sensor", "mbar"], [NOON, "007", 2.25e-10]]), "007", {"mbar": 2.25e-10}),
        (
            '{"a": [{"ts": 1772366400000, "value": "1"}], "b": [{"ts": 1772366400000, "value": "2"}]}',
            "probe",
            {"a": 1, "b": 2},
        ),
        ('{"a": {"1772366400000": 1}, "b": {"1772366400000": 2}}', "probe", {"a": 1, "b": 2}),
        ('{"topic": "hall/t", "payload": 1, "_msgid": "a", "timestamp": 1772366400000}', "hall/t", {"payload": 1}),
    ],
    ids=lambda value: "xlsx" if isinstance(value, bytes) else None,
)
def test_exports_of_other_tools(tmp_path, text, sensor, values):
    assert recorded(recording_of(tmp_path, text)) == [(sensor, NOON, values)]


@pytest.mark.parametrize(
    ("content", "complaint", "mend"),
    [
        (rows(ROW, None), "no header row", {"columns": HEADER.split(",")}),
        (rows(ROW, "a,b,c,d\nsensor,when,heat,power"), "row 1 or 2; set header_row", {"header_row": 2}),
        (rows("{s},{e},{heat},{power}", "sensor,k,heat,power"), "set time", {"time": "k"}),
        (rows(ROW + ",{t:%F}", "sensor,made,heat,power,due"), "'made', 'due'; set time", {"time": "made"}),
        (rows(ROW + ",{e}", f"{HEADER},timestamp"), "hold different times", {"time": "timestamp"}),
        (rows("{s},{t:%Y %j %Hh},{heat},{power}"), "time_format", {"time_format": "%Y %j %Hh"}),
        (CSV.replace(",", "~"), "set separator", {"separator": "~"}),
        (CSV.encode("utf-16-le"), "set encoding", {"encoding": "utf-16-le"}),
        (workbook(SHEET, SHEET), "choose one with sheet", {"sheet": "Sheet2"}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_doubtful_file_names_the_setting_that_then_reads_it(tmp_path, content, complaint, mend):
    with pytest.raises(InputError, match=complaint):
        recorded(recording_of(tmp_path, content))
    assert recorded(recording_of(tmp_path, content, settings(**mend))) == CLEAN


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "empty"),
        (HEADER, "no data rows"),
        ("time,v\n1772366400,1,5\n1772366460,2,5\n", "row 2: it has more fields than the header"),
        ("time,v\n1772366400,900 KiB\n1772366460,1.2 MiB\n", "mixes the units 'KiB' and 'MiB'"),
        ("time,v\n12:00:00,1\n12:01:00,2\n", "no column holds their dates"),
        ("date,hour,v\n2026-03-01,12,1\n", "split between 'date', 'hour'"),
        ("time," + ",".join(f"c{n}" for n in range(1001)) + "\n1772366400" + ",1" * 1001, "1,001 values"),
        (f"time,{'v' * 1001}\n1772366400,1", "1,000 characters"),
        ('[\n{"time": 1772366400, "v": 1},\n', "not valid JSON"),
        ("time,v\n46082.5,1\n", 'time_unit = "excel" or "s"'),
        ('time,v\n1772366400,1\n1772366460,"2\n1772366520,3\n', "quotes in row 3"),
        ("time,a,b\n1772366400,1,2\ntime,b,a\n1772366460,2,1\n", "row 3 starts a table with other columns"),
        ("time in,a\n" + "2026-03-01,1\n" * 3 + "time out,b\n2026-03-01,2\n", "row 5 starts a table with other"),
        (gzip.compress(CSV.encode())[:-30], "ended before"),
        (bz2.compress(CSV.encode()), "unpack it first"),
        (SAVED["parquet"][:-30], "Parquet"),
        (SAVED["xlsx"][:-30], "workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, complaint):
    with pytest.raises(InputError, match=rf"probe\.csv: .*{complaint}"):
        recorded(recording_of(tmp_path, content))


def test_a_comma_before_three_digits_is_never_guessed(tmp_path):
    text = "time;v\n1772366400;1,234\n"
    with pytest.raises(InputError, match=r"'1,234' in the column 'v'.*set decimal"):
        recorded(recording_of(tmp_path, text))
    assert recorded(recording_of(tmp_path, text, settings(decimal=",")))[0][2] == {"v": 1.234}
    assert recorded(recording_of(tmp_path, text, settings(decimal=".")))[0][2] == {"v": 1234}
    assert recorded(recording_of(tmp_path, "time;v;w;x\n1772366400;1,234;0,5;1.234\n"))[0][2] == {
        "v": 1.234,
        "w": 0.5,
        "x": 1234,
    }


@pytest.mark.parametrize(("block", "expected"), [(2**20, [1200, 900, 0.5]), (20, [1.2, 0.9, 0.0005])])
def test_a_column_keeps_one_unit_whatever_the_prefixes(tmp_path, monkeypatch, block, expected):
    monkeypatch.setattr(sources, "BLOCK", block)
    text = "time,v\n1772366400,1.2 kW\n1772366401,900 W\n1772366402,500 mW\n"
    assert [values["v"] for _, _, values in recorded(recording_of(tmp_path, text))] == expected


def test_a_file_of_nothing_but_faults_is_not_read_to_its_end(tmp_path):
    recording = recording_of(tmp_path, "time,v\n" + "some time ago, as we recall it,1\n" * 400_000)
    with pytest.raises(InputError, match="most rows are like it"):
        recording.load()
    assert recording.rows < 200_000


def test_missing_is_missing_and_bad_rows_are_counted(tmp_path):
    cells = ["1", "NaN", "inf", "unavailable", "", "null", "#DIV/0!", "1e308", "2"]
    text = "sensor,time,v\n" + "".join(f"a,{1772366400 + n},{cell}\n" for n, cell in enumerate(cells))
    recording = recording_of(tmp_path, text + ",1772366500,1\na,soon,1\na,,1\n")
    assert [values["v"] for _, _, values in recorded(recording)] == [1, 1e308, 2]
    assert (recording.rows, recording.rejected) == (12, {"no_values": 6, "no_sensor": 1, "bad_time": 1, "no_time": 1})
    assert "row 12: 'soon'" in recording.examples["bad_time"]
    assert any("'#DIV/0!'" in choice for choice in recording.choices)


def test_a_column_that_fills_late_is_a_channel_of_those_who_fill_it(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 200)
    text = "sensor,time,v,w\n" + "a,1772366400,1,\n" * 50 + "b,1772366400,,2\n"
    assert recorded(recording_of(tmp_path, text)) == [("a", NOON, {"v": 1})] * 50 + [("b", NOON, {"w": 2})]


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("turbine_id,time,v", "{k},{e},1", {("1", "v"), ("2", "v")}),
        ("id,time,v", "t{k},{e},1", {("t1", "v"), ("t2", "v")}),
        ("asset,tag,time,value", "a,t{k},{e},1", {("a", "t1"), ("a", "t2")}),
        ("sensor,site,time,value", "a,s{k},{same},1", {("s1/a", "value"), ("s2/a", "value")}),
        ("unit,time,v", "{k},{same},1", {("1", "v"), ("2", "v")}),
        ("id,time,v", "1{k},{same},1", {("11", "v"), ("12", "v")}),
        ("thing,time,v", "t{k},{e},1", {("t1", "v"), ("t2", "v")}),
        ("device,sensor,time,value", "d{k},heat,{e},1", {("d1/heat", "value"), ("d2/heat", "value")}),
        ("wind,batch_id,time,v", "N{spell},b{k},{e},1", {("probe", "v")}),
        ("time,v,load", "{e},1,{k} W", {("probe", "v"), ("probe", "load")}),
        ("Line#,time,v,Serial Number", "{e},{e},1,7", {("probe", "v")}),
        ("time,sensor,v", "{e},{e}.5,1", {("probe", "sensor"), ("probe", "v")}),
    ],
)
def test_series_are_told_apart_by_what_the_columns_hold(tmp_path, header, row, expected):
    lines = [row.format(k=n % 2 + 1, spell=n // 4 % 3, e=1772366400 + n, same=1772366400 + n // 2) for n in range(30)]
    found = recorded(recording_of(tmp_path, "\n".join([header, *lines])))
    assert {(sensor, channel) for sensor, _, values in found for channel in values} == expected


def test_a_second_series_far_down_the_file_is_not_mixed_in(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 900)
    text = rows(ROW, "thing,timestamp,heat,power", sorted(CLEAN, key=lambda reading: reading[0]))
    with pytest.raises(InputError, match="'thing' tells several series apart; set sensor"):
        recorded(recording_of(tmp_path, text))
    assert recorded(recording_of(tmp_path, text, settings(sensor="thing"))) == CLEAN


def test_names_that_look_like_a_slip_are_pointed_out(tmp_path):
    recording = recording_of(tmp_path, CSV.replace("pump 2", "PUMP 2", 1))
    assert len({sensor for sensor, _, _ in recorded(recording)}) == 3
    assert "'PUMP 2', 'pump 2' differ only in case" in recording.choices[-1]


def test_files_are_merged_and_named(tmp_path):
    (tmp_path / "a.b.csv.gz").write_bytes(gzip.compress(b"time,v\n1772366400,1\n1772366402,3\n"))
    (tmp_path / "c.jsonl").write_text('{"time": 1772366401, "v": 2}\n')
    paths = sorted(tmp_path.iterdir())
    assert [(s, v["v"]) for s, _, v in recorded(Recording(paths, settings()))] == [("a.b", 1), ("c", 2), ("a.b", 3)]
    named = recorded(Recording(paths, settings(), sensor="x", as_arrived=True))
    assert [(s, v["v"]) for s, _, v in named] == [("x", 1), ("x", 3), ("x", 2)]


def test_one_sensor_can_be_picked_out(tmp_path):
    assert recorded(recording_of(tmp_path, CSV, sensor="pump 2")) == CLEAN[1::2]
    with pytest.raises(InputError, match="no sensor 'pump 3'"):
        recorded(recording_of(tmp_path, CSV, sensor="pump 3"))


def test_the_default_form_is_read_under_settings_for_another(tmp_path):
    using = settings(sensor="device.id", time="at", time_format="%d%m%y", channels="data.*")
    assert recorded(recording_of(tmp_path, CSV, using)) == CLEAN
    assert recorded(recording_of(tmp_path, FRAME.write_ndjson(), using)) == CLEAN


def test_labels_follow_their_rows(tmp_path):
    recording = recording_of(tmp_path, "time,v,fault\n1772366460,2,leak\n1772366400,1,normal\n", label="fault")
    assert recording.labels().rows() == [("probe", NOON, 0), ("probe", NOON + timedelta(minutes=1), 1)]
    recording = recording_of(tmp_path, '{"time": 1772366400, "v": 1, "anomaly": true}')
    assert (recording.labels().rows(), recorded(recording)) == ([("probe", NOON, 1)], [("probe", NOON, {"v": 1})])
    assert recording_of(tmp_path, CSV).labels() is None


def test_a_files_name_does_not_stand_in_where_other_records_name_their_sensor(tmp_path):
    recording = recording_of(tmp_path, '{"ts": 1772366400, "heat": 1}\n' + JSONL)
    assert (recorded(recording), recording.rejected) == (CLEAN, {"no_sensor": 1})


def test_a_stray_cell_is_named_before_it_takes_all_memory(tmp_path):
    content = workbook(SHEET, [["note"], *[[]] * 999_998, [*[None] * 16_383, "x"]])
    with pytest.raises(InputError, match="'Sheet2' reaches to cell XFD1000000"):
        recorded(recording_of(tmp_path, content))
    assert recorded(recording_of(tmp_path, content, settings(sheet="Sheet1"))) == CLEAN


def test_a_date_that_is_set_as_the_time_keeps_its_time_of_day(tmp_path):
    text = rows("{s},{t:%F,%H:%M},{heat},{power}", "sensor,a,b,heat,power")
    assert recorded(recording_of(tmp_path, text, settings(time="a"))) == CLEAN
    assert recorded(recording_of(tmp_path, text, settings(time="a", exclude="b")))[0][1] == NOON.replace(hour=0)


def test_a_pair_of_which_either_half_may_be_the_time_is_not_guessed(tmp_path):
    text = '{"bytes": [[2100000000, 1772366400], [2100004096, 1772366460]]}'
    with pytest.raises(InputError, match=r"either half.*set columns"):
        recorded(recording_of(tmp_path, text))
    assert recorded(recording_of(tmp_path, text, settings(columns=["value", "time"])))[0][1] == NOON


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([{"a": "1", "b": "1", "c": "2"}, {"a": "1", "b": "2", "c": "2"}], {"1/1/2", "1/2/2"}),
        ([{"disk": "0"}, {"cpu": "0"}], {"disk=0", "cpu=0"}),
    ],
)
def test_series_with_different_labels_are_different_sensors(tmp_path, labels, names):
    text = json.dumps({"result": [{"metric": each, "values": [[1772366400, "1"]]} for each in labels]})
    assert {sensor for sensor, _, _ in recorded(recording_of(tmp_path, text))} == names


@pytest.mark.parametrize("partial", [True, False])
def test_an_answer_that_the_server_cut_short_is_pointed_out(tmp_path, partial):
    series = {"name": "cpu", "columns": ["time", "v"], "values": [["2026-03-01T12:00:00Z", 1]], "partial": partial}
    recording = recording_of(tmp_path, json.dumps({"results": [{"series": [series]}]}))
    assert recorded(recording) == [("cpu", NOON, {"v": 1})]
    assert any("left rows out" in choice for choice in recording.choices) == partial


def test_nanoseconds_beside_a_value_belong_to_its_time(tmp_path):
    records = [{"itemid": "7", "clock": str(1772366400 + n), "value": "1.5", "ns": "250000000"} for n in range(3)]
    first = recorded(recording_of(tmp_path, json.dumps({"result": records})))[0]
    assert first[1:] == (NOON + timedelta(seconds=0.25), {"value": 1.5})
