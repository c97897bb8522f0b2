"""Detection while the files are still being read, on the guess that they are in time order, as most are.

Only their end can show that. Until then the outcomes are kept back, and if the guess was wrong they are dropped.
"""

from dataclasses import replace

from streamdetect.detector import Detector, Outcome
from streamdetect.formats.recordings import Recording


class HeadStart:
    def __init__(self, recording: Recording, detector: Detector) -> None:
        self._recording, self.detector = recording, detector
        self.outcomes: list[Outcome] = []

    def step(self) -> bool:
        """Judge the next batch; False if there is none yet, or it is out of order."""
        if (readings := self._recording.early_batch(len(self.outcomes))) is None:
            return False
        self.outcomes.append(replace(self.detector.process(readings), rejected=[]))  # the detector counts them
        return True

    def holds(self) -> bool:
        """Whether the whole recording begins with what was judged."""
        return self._recording.begins_with(len(self.outcomes))
