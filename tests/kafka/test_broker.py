"""The tests' own container broker, through the real Docker libraries and a mock engine."""

import threading
from contextlib import ExitStack

import pytest

from tests.kafka import broker as brokers
from tests.kafka.mock_engine import MockEngine


@pytest.fixture
def start_engine(monkeypatch, tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            engine = stack.enter_context(MockEngine(*arguments))
            threading.Thread(target=engine.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(engine.kill)
            stack.callback(engine.shutdown)
            monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{engine.server_port}")
            monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
            for name in ("TEST_BROKER", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
                monkeypatch.delenv(name, raising=False)
            monkeypatch.setattr("testcontainers.core.config.testcontainers_config.tc_properties", {})
            monkeypatch.setattr("testcontainers.core.config.testcontainers_config._docker_auth_config", None)
            return engine

        yield start


def test_one_container_runs_kafka_with_its_ports_on_loopback(start_engine, tmp_path):
    try:
        brokers.require("java")
        libraries = str(brokers.libraries())
    except brokers.NoBroker as reason:
        pytest.skip(str(reason))

    def here(command):
        script = command[-1].replace("/tmp", str(tmp_path)).replace("/opt/kafka/libs", libraries)
        return [*command[:-1], script.replace("0.0.0.0", "127.0.0.1")]

    engine = start_engine(here)
    with brokers.running_broker() as broker:
        assert isinstance(broker, brokers.ContainerBroker)
        broker.kill()
        assert not broker.alive()
        broker.launch()
        assert broker.alive()

    [container] = engine.created
    ports = [str(broker.ports[name]) for name in ("plain", "secure", "mutual")]
    assert container["HostConfig"]["PortBindings"] == {
        f"{port}/tcp": [{"HostIp": "127.0.0.1", "HostPort": port}] for port in ports
    }
    assert engine.requests[-1] == "DELETE /containers/kafka"


@pytest.mark.parametrize(
    "failing", ["GET /_ping", "POST /images/create", "POST /containers/create", "POST /containers/kafka/start", None]
)
def test_java_takes_over_when_the_container_does_not_start(start_engine, monkeypatch, failing):
    engine, started = start_engine(lambda _: ["false"], failing), []
    monkeypatch.setattr(brokers, "require", started.append)
    monkeypatch.setattr(brokers.JavaBroker, "start", lambda broker: started.append(broker))

    with pytest.warns(UserWarning, match="so Java runs it"), brokers.running_broker() as broker:
        assert started[-1] is broker

    assert ("DELETE /containers/kafka" in engine.requests) == bool(engine.created)
