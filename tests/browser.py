"""Chromium, for the tests of the report and of the console."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.programs import program


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def settled(tab):
    """The tab, once it has drawn what was last asked of it."""
    tab.wait_for_selector("body[data-ready]")
    return tab


def traces(tab, chart):
    return {trace.get("name"): trace for trace in settled(tab).evaluate(f"document.getElementById('{chart}').data")}


def period(tab, chart="readings"):
    return settled(tab).evaluate(f"document.getElementById('{chart}').layout.xaxis.range")


def tab_to(tab, locator, key="Tab"):
    """Press the key until the element has the focus."""
    for _ in range(100):
        tab.keyboard.press(key)
        if locator.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"{key} never reaches {locator}")
