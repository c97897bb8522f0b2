import pytest

from tests.browser import chromium, settled


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def opened(browser):
    """Opens a report offline and far from UTC. Any error on the page, or any request, fails the test."""
    contexts, troubles = [], []

    def open_report(path, place="", **device):
        contexts.append(browser.new_context(offline=True, timezone_id="Asia/Kathmandu", **device))
        page = contexts[-1].new_page()
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or troubles.append(request.url))
        page.goto(path.as_uri() + place)
        return settled(page)

    yield open_report
    for context in contexts:
        context.close()
    assert troubles == []
