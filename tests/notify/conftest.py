import os
import shutil
from contextlib import ExitStack, closing

import pytest

from tests.notify.servers import Alertmanager, Webhook


@pytest.fixture
def webhooks():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Webhook()))


@pytest.fixture
def webhook(webhooks):
    return webhooks()


@pytest.fixture
def alertmanager(tmp_path):
    if not (program := shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no Alertmanager on PATH")
    with closing(Alertmanager(program, tmp_path)) as running:
        yield running
