"""The KDE's bandwidth, by k-fold cross-validated likelihood over a grid."""

import numpy as np
from numpy.typing import NDArray

from streamdetect.density.bandwidth import cross_validated

FOLDS, SAMPLE, FEWEST_VALUES = 5, 1_000, 100


def best_bandwidth(values: NDArray[np.float64]) -> float | None:
    """None where there are too few values, or too few different ones, for a density."""
    values = values[:: -(-len(values) // SAMPLE)] if len(values) else values
    if (size := len(values)) < FEWEST_VALUES or not (spread := np.ptp(np.quantile(values, (0.16, 0.84))) / 2):
        return None
    # Neighbours in time are alike, so each fold is one stretch.
    [best] = cross_validated(values[:, None], np.full(size, 1 / size), np.array([spread]), -(-size // FOLDS))
    return float(f"{best:.3g}")
