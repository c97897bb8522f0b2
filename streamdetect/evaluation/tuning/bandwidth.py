"""The KDE's bandwidth, by k-fold cross-validated likelihood over a grid."""

import numpy as np
from numpy.typing import NDArray

from streamdetect.density import KernelDensity

FOLDS, SAMPLE, FEWEST_VALUES = 5, 1_000, 100
GRID = np.geomspace(1 / 64, 2, 15)  # times the data's spread
OUTLIERS = 0.01  # the share of each fold that is left out, or one fault would choose the widest kernel


def best_bandwidth(values: NDArray[np.float64], kernel: str) -> float | None:
    """None where there are too few values, or too few different ones, for a density."""
    values = values[:: -(-len(values) // SAMPLE)] if len(values) else values
    if len(values) < FEWEST_VALUES or not (spread := np.ptp(np.quantile(values, (0.16, 0.84))) / 2):
        return None
    # On repeated values, likelihood grows without end as the kernel narrows.
    grid = np.unique(np.maximum(GRID * spread, np.median(np.diff(np.unique(values))) / 2))
    # Neighbours in time are alike, so each fold is one stretch.
    folds = np.array_split(np.arange(len(values)), FOLDS)

    def likelihood(bandwidth: float) -> float:
        logs = [
            KernelDensity(bandwidth=bandwidth, kernel=kernel)
            .fit(np.delete(values, fold)[:, None])
            .log_pdf(values[fold, None])
            for fold in folds
        ]
        return float(np.sort(np.concatenate(logs))[int(OUTLIERS * len(values)) :].mean())

    return float(f"{max(grid[::-1].tolist(), key=likelihood):.3g}")
