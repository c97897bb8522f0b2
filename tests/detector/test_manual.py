"""The pages on alerts and on Python say what the code does."""

import doctest
import json
import re
import runpy
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft202012Validator

from streamdetect import Alert, Detector
from streamdetect.alerts import Evidence, Kind
from streamdetect.density import gaussian, kde, threshold
from streamdetect.detector import detector
from tests.detector.feeding import feed
from tests.detector.trouble import SETTINGS, troubled

DOCS = Path(__file__).parents[2] / "docs"
SCHEMA = (DOCS / "alert.schema.json").read_text()
VALIDATOR = Draft202012Validator(json.loads(SCHEMA))


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found
    return found


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text("\n".join(blocks("python.md", "python")))
    runpy.run_path("page.py")


@pytest.mark.parametrize("module", [detector, gaussian, kde, threshold])
def test_examples_in_docstrings_run(module):
    failed, attempted = doctest.testmod(module)
    assert failed == 0 < attempted


def test_the_schema_is_current():
    generated = runpy.run_path(str(DOCS / "generate_alert_schema.py"))["schema"]()
    assert generated == SCHEMA, "run docs/generate_alert_schema.py"
    Draft202012Validator.check_schema(VALIDATOR.schema)


def test_real_alerts_satisfy_the_schema_and_read_back():
    alerts = [alert for each in SETTINGS.values() for alert in feed(Detector(each), troubled(0)).alerts]
    assert {alert.status for alert in alerts} == {"opened", "escalated", "resolved"}
    for alert in alerts:
        document = json.loads(alert.to_json(), parse_constant=pytest.fail)
        VALIDATOR.validate(document)
        assert Alert.from_json(alert.to_json()) == alert
        assert ("ended" in document) == ("reason" in document) == (alert.status == "resolved")
        assert (alert.probability is None) == (alert.kind in ("stuck", "silent", "out_of_range"))
        assert [each.share for each in alert.channels] == sorted((each.share for each in alert.channels), reverse=True)
    assert not VALIDATOR.is_valid(document | {"kind": "odd"})


def test_the_alerts_page_has_a_valid_example_and_every_field_and_kind():
    VALIDATOR.validate(json.loads(blocks("alerts.md", "json")[0]))
    headings = " ".join(re.findall(r"^\| (`[^|]*)", (DOCS / "alerts.md").read_text(), re.MULTILINE))
    assert {*Alert.__struct_fields__, *Evidence.__struct_fields__, *get_args(Kind)} <= set(re.findall(r"\w+", headings))
