import os

import pytest

from tests.kafka.broker import NoBroker, running_broker


@pytest.fixture(scope="session")
def broker():
    """A real Kafka broker, shared by the whole run."""
    try:
        with running_broker() as running:
            yield running
    except NoBroker as reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))
