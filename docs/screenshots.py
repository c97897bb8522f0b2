"""Retakes the manual's two pictures, from the real commands, with the Chromium on PATH."""

import re
import shutil
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

from streamdetect.simulate import CONFIGURATION, simulate

COMMAND = [sys.executable, "-m", "streamdetect"]
SITES = """
[notify]
group_by = ["site"]
[defaults]
labels = { site = "works" }
[sensors."charger-*"]
labels = { site = "north" }
[sensors.workshop.channels.power]
unit = "kW"
"""


def plant_with_a_power_cut() -> pl.DataFrame:
    """The simulated plant in the middle of a fault, and twelve chargers that have been silent for two hours."""
    plant, generator = simulate(), np.random.default_rng(0)
    now = next(fault.start for fault in plant.faults if fault.sensor == "workshop") + timedelta(hours=2)
    readings = plant.readings.drop("label").filter(pl.col("timestamp") <= now)
    times = readings.filter(pl.col("timestamp") <= now - timedelta(hours=2))["timestamp"].unique().sort()
    chargers = [
        pl.DataFrame({"sensor": f"charger-{n:02}", "timestamp": times, "voltage": generator.normal(230, 1, len(times))})
        for n in range(1, 13)
    ]
    return pl.concat([readings, *chargers], how="diagonal").sort("timestamp")


def take(page: Page, address: str, click: str, name: str, last: str) -> None:
    page.goto(address)
    page.locator(click).first.click(timeout=120_000)
    page.wait_for_selector("body[data-ready]")
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    box = page.locator(last).bounding_box()
    assert box
    clip = {"x": 0, "y": 0, "width": 1400, "height": box["y"] + box["height"] + 12}
    page.screenshot(path=Path(__file__).with_name(name), full_page=True, clip=clip)  # type: ignore[arg-type]


def main(folder: Path, page: Page) -> None:
    report, readings, config = folder / "report.html", folder / "plant.csv", folder / "plant.toml"
    subprocess.run([*COMMAND, "demo", "--report", report], check=True, capture_output=True)
    take(page, report.as_uri(), "#incidents tr:has-text('fan')", "report.png", "#sensor")

    plant_with_a_power_cut().write_csv(readings)
    config.write_text(SITES + CONFIGURATION)
    follow = [*COMMAND, "replay", readings, "--follow", "--console", "--config", config]
    with subprocess.Popen(follow, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr or () if (found := re.search(r"http://\S+", line)))
            take(page, address, "#groups button:has-text('workshop')", "console.png", "#sensor")
        finally:
            process.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        main(Path(scratch), browser.new_page(viewport={"width": 1400, "height": 900}))
