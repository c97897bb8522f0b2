"""Through every fault, a `read_committed` reader sees exactly the alerts of an unbroken run."""

import pytest

from tests.kafka.chaos import Chaos

# Faults share a deployment, because starting and checking one takes as long as a fault does.
RUNS = {
    "crashes": ["kill", "kill_within_a_snapshot", "restore_after_compaction"],
    "zombies": ["freeze_past_the_session_timeout", "stall_past_the_poll_interval"],
    "scaling": ["scale_out_and_in"],
    "outage": ["kill_the_broker"],
    "settings": ["reload_then_crash", "crash_then_change_the_settings", "command_then_crash"],
}


@pytest.mark.parametrize("faults", RUNS.values(), ids=RUNS)
def test_no_alert_is_lost_or_repeated(broker, tmp_path, client, faults):
    with Chaos(broker, tmp_path, client) as chaos:
        for fault in faults:
            chaos.strike(fault)
        chaos.verify()


def test_nor_while_unkeyed_input_is_rekeyed(broker, tmp_path, client):
    with Chaos(broker, tmp_path, client, keyed=False) as chaos:
        chaos.add()
        chaos.strike("command_then_crash")
        chaos.strike("kill_within_a_snapshot")
        chaos.verify()
