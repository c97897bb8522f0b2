"""Each sensor's history cut in three, in time order."""

import numpy as np

from streamdetect.errors import InputError
from streamdetect.evaluation.dataset import Dataset

TRAINING, VALIDATION, TEST = 0.3, 0.4, 0.3


class Parts:
    """Whatever chooses is given `past` alone, so the test part can choose nothing."""

    def __init__(self, dataset: Dataset) -> None:
        share = (dataset.position + 0.5) / dataset.length
        self.whole, self.test = dataset, share >= TRAINING + VALIDATION
        self.past = dataset.only(~self.test)
        self.validation = share[~self.test] >= TRAINING
        """Rows of `past`."""
        if not self.past.days(self.validation) or not dataset.days(self.test):
            most = np.diff(dataset.first).max()
            raise InputError(f"the history is too short to split in three: no sensor has more than {most} readings")
        self.training = self.past.only(~self.validation)
