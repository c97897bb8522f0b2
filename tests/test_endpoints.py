"""The health checks and metrics of a long-running command."""

import logging
import socket

import pytest
import requests

from streamdetect import ConfigError
from streamdetect.service.endpoints import serving
from streamdetect.service.health import Health
from streamdetect.service.listening import listener
from streamdetect.settings.operations import OperationsSettings


def test_the_logged_port_tells_the_health(caplog):
    health = Health(patience=60)
    health.counter("readings", "Readings judged.").inc(3)
    with caplog.at_level(logging.INFO, "streamdetect"), serving(health, OperationsSettings(port=0)):
        address = f"http://127.0.0.1:{caplog.messages[-1].split()[-1]}"

        def statuses():
            return [requests.get(f"{address}/{path}", timeout=10).status_code for path in ("live", "ready", "other")]

        assert statuses() == [200, 503, 404]
        health.serving = True
        assert statuses() == [200, 200, 404]
        health.failed = True
        assert statuses() == [503, 503, 404]
        assert "streamdetect_readings_total 3.0" in requests.get(f"{address}/metrics", timeout=10).text


def test_a_taken_port_is_an_error_only_if_it_was_set():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with listener("127.0.0.1", None, usual=port, section="operations") as other:
            assert other.getsockname()[1] != port
        with pytest.raises(ConfigError, match=rf"{port} \(operations.host and port\)"):
            serving(Health(patience=60), OperationsSettings(port=port)).__enter__()
