from contextlib import ExitStack, closing

import pytest

from tests.kafka.deployment import CLIENTS, Deployment


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def deploy(broker, tmp_path):
    """Makes deployments, and ends their workers afterwards."""
    with ExitStack() as stack:
        yield lambda *arguments, **kafka: stack.enter_context(
            closing(Deployment(broker.address, tmp_path, *arguments, **kafka))
        )
