import os
from contextlib import ExitStack, closing

import pytest

from tests.kafka.broker import NoBroker, running_broker
from tests.live.following import Follower
from tests.notify.servers import Alertmanager, Webhook
from tests.programs import program

LONGEST = ("tests/kafka/test_faults.py", "tests/kafka/test_peers.py", "tests/detector/test_builds.py")


def pytest_collection_modifyitems(items):
    """The longest files first, then the others that wait for a broker, so that quick ones fill the end of a run."""
    waiting = {item.path for item in items if "broker" in item.fixturenames}
    items.sort(key=lambda item: (not item.nodeid.startswith(LONGEST), item.path not in waiting))


@pytest.fixture(scope="session")
def broker():
    """A real Kafka broker, shared by all the tests of one process."""
    try:
        with running_broker() as running:
            yield running
    except NoBroker as reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))


@pytest.fixture
def webhooks():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Webhook()))


@pytest.fixture
def webhook(webhooks):
    return webhooks()


@pytest.fixture
def alertmanager(tmp_path):
    with closing(Alertmanager(program("prometheus-alertmanager", "alertmanager"), tmp_path)) as running:
        yield running


@pytest.fixture
def follow(tmp_path):
    """Starts commands that run for good, and ends them afterwards."""
    with ExitStack() as stack:
        yield lambda *arguments, **pipes: stack.enter_context(closing(Follower(tmp_path, *arguments, **pipes)))
