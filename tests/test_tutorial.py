"""The tutorial's commands, run as they are written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIAL = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text("utf-8")
LOCAL, ON_KAFKA = re.split(r"^## .* Kafka$", TUTORIAL, flags=re.MULTILINE)


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run(commands, folder, **variables):
    """What each line printed, by the line."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment, printed = os.environ | {"PATH": path} | variables, {}
    for line in commands.splitlines():
        done = subprocess.run(
            line, shell=True, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        printed[line] = done.stdout + done.stderr
    return printed


def of(printed, command):
    return next(text for line, text in printed.items() if line.split()[1] == command)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """The folder of someone who has got as far as Kafka, and what they saw."""
    folder = tmp_path_factory.mktemp("tutorial")
    [configuration] = blocks(LOCAL, "toml")
    (folder / "plant.toml").write_text(configuration)
    return folder, run("".join(blocks(LOCAL, "sh")), folder)


def test_from_a_csv_file_to_a_tuned_configuration(reader):
    folder, printed = reader
    assert all(hint in of(printed, "replay") for hint in ("energy only rises", "power follows wind", "set peers"))
    assert int(re.search(r"events found +(\d+) of 48", of(printed, "evaluate"))[1]) >= 24
    assert all((folder / name).stat().st_size for name in ("first.html", "labelled.html"))
    assert "chose nothing" in (folder / "tuned.toml").read_text()
    assert "epsilon" in (folder / "budget.toml").read_text()


def test_the_warm_worker_goes_on_as_if_it_had_seen_the_history(reader, broker):
    def alerts(text):
        # Silence is judged by each partition's own clock.
        every = (json.loads(line) for line in text.splitlines() if line.startswith("{"))
        return {alert["id"]: alert for alert in every if alert["kind"] != "silent"}

    folder, _ = reader
    printed = run("".join(blocks(ON_KAFKA, "sh")), folder, STREAMDETECT_KAFKA__BOOTSTRAP_SERVERS=broker.address)
    unbroken = alerts(of(run("streamdetect replay history.csv live.csv --config tuned.toml", folder), "replay"))
    history, live = alerts(of(printed, "replay")), alerts(of(printed, "watch"))
    assert {"boiler", "greenhouse"} <= {alert["sensor"] for alert in live.values()}
    assert live == {key: alert for key, alert in unbroken.items() if key not in history}
