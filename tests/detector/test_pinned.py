"""Alerts on simulated data, pinned, so that a change meant to alter none of them is shown to alter none.

After a deliberate change to detection, run this module to print the new digest.
"""

import hashlib

from streamdetect import Detector
from streamdetect.simulate import simulate
from tests.detector.feeding import feed
from tests.detector.trouble import SETTINGS, troubled

PINNED = "187 alerts, a9fae20eb6f0fef07bc84497"


def alerts_digest():
    alerts = Detector().update_many(simulate(weeks=3).readings)
    for each in SETTINGS.values():
        detector = Detector(each)
        alerts += feed(detector, troubled(0, 6_000)).alerts + detector.flush().alerts
    return f"{len(alerts)} alerts, {hashlib.sha256(b''.join(alert.to_json() for alert in alerts)).hexdigest()[:24]}"


def test_the_alerts_are_those_that_were_pinned():
    assert alerts_digest() == PINNED


if __name__ == "__main__":
    print(alerts_digest())
