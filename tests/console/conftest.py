import pytest
from playwright.sync_api import expect

from tests.browser import chromium

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    """Any error in the page's scripts fails the test."""
    with browser.new_context() as context:
        page, troubles = context.new_page(), []
        page.on("pageerror", troubles.append)
        yield page
    assert troubles == []
