"""Who may read the console and send it commands."""

import base64
import json
from contextlib import ExitStack, closing
from datetime import timedelta
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from streamdetect import Settings
from streamdetect.console import Board, serving
from streamdetect.errors import ConfigError

TOKEN = "a-password-for-tests"
JSON = {"Content-Type": "application/json"}
MUTE = json.dumps({"action": "mute", "sensor": "pump", "duration": "2h"})


@pytest.fixture
def commands():
    return []


@pytest.fixture
def serve(commands):
    def start(**console):
        settings = Settings.model_validate({"console": {"port": 0} | console})
        served = serving(Board(settings), lambda command: commands.append(command) or "done", settings.console, "test")
        place = urlsplit(stack.enter_context(served)).netloc

        def status(path, headers=None, body=None):
            with closing(HTTPConnection(place)) as connection:
                connection.request("POST" if body else "GET", path, body, headers or {})
                answer = connection.getresponse()
                assert not answer.getheader("Access-Control-Allow-Origin")
                assert answer.getheader("Content-Security-Policy") == "frame-ancestors 'none'"
                return answer.status

        return status

    with ExitStack() as stack:
        yield start


def test_only_its_own_page_may_read_or_command(serve, commands):
    status = serve()
    foreign = [{"Origin": "http://other.test"}, {"Origin": "null"}, {"Host": "other.test"}, {"Host": "[oops"}]
    for headers in (*foreign, {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}):
        assert (status("/overview", headers), status("/command", headers | JSON, MUTE)) == (403, 403), headers
    assert status("/command", {"Content-Type": "text/plain"}, MUTE) == 415
    assert status("/", {"Sec-Fetch-Site": "cross-site"}) == 200  # a link in a chat
    assert commands == []
    assert status("/command", JSON | {"Host": "localhost:1", "Origin": "http://localhost:1"}, MUTE) == 200
    assert commands == [("mute", "pump", timedelta(hours=2))]


def test_a_bad_command_is_refused(serve, commands):
    status = serve()
    bad = ["{", b"\xff", MUTE.replace("2h", "soon"), MUTE.replace("mute", "delete"), MUTE.replace("pump", "p" * 20_000)]
    assert [status("/command", JSON, body) for body in bad] == [400, 400, 400, 400, 413]
    assert commands == []


def test_with_a_token_everything_needs_it(serve, commands):
    status = serve(token=TOKEN)
    for wrong in ("", f"Bearer {TOKEN[:-1]}", "Basic !", "Bearer é", TOKEN):
        assert {status(path, {"Authorization": wrong}) for path in ("/", "/overview", "/charts")} == {401}
        assert status("/command", JSON | {"Authorization": wrong}, MUTE) == 401
    basic = {"Authorization": f"Basic {base64.b64encode(f'anyone:{TOKEN}'.encode()).decode()}", "Host": "plant.test"}
    assert status("/command", JSON | basic | {"Origin": "http://other.test"}, MUTE) == 403
    assert commands == []
    assert status("/overview", basic) == status("/overview", {"Authorization": f"Bearer {TOKEN}"}) == 200


def test_another_address_needs_a_token(serve):
    with pytest.raises(ConfigError, match="STREAMDETECT_CONSOLE__TOKEN"):
        serve(host="0.0.0.0")
