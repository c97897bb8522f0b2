"""Each sensor's history cut in three, in time order."""

import numpy as np

from streamdetect.errors import InputError
from streamdetect.evaluation.dataset import Dataset, Mask

TRAINING, VALIDATION, TEST = 0.3, 0.4, 0.3


class Parts:
    """Whatever chooses is given `past` alone, so the test part can choose nothing."""

    def __init__(self, dataset: Dataset, labelled: Mask | None = None) -> None:
        """The shares are of the `labelled` rows, so that an unlabelled stretch cannot fill a part."""
        counted = np.ones(len(dataset), bool) if labelled is None else labelled
        before = np.append(0, counted.cumsum())
        first, total = before[dataset.first[:-1]][dataset.sensor], np.diff(before[dataset.first])[dataset.sensor]
        share = np.where(total > 0, (before[:-1] - first + 0.5) / np.maximum(total, 1), 0)
        self.test = share >= TRAINING + VALIDATION
        self.past = dataset.only(~self.test)
        self.validation = share[~self.test] >= TRAINING
        """Rows of `past`."""
        if not self.past.days(self.validation) or not dataset.days(self.test):
            most = f"{total.max()} {'readings' if labelled is None else 'labelled readings'}"
            raise InputError(f"the history is too short to split in three: no sensor has more than {most}")
        self.training = self.past.only(~self.validation)
