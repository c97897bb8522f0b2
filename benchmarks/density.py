"""`KernelDensity.log_pdf` beside SciPy's `gaussian_kde`, on the same points with the same kernel. Takes seconds."""

import argparse
from functools import partial

import numpy as np
from scipy.stats import gaussian_kde

from benchmarks.timing import cpu_seconds, show
from streamdetect.density import KernelDensity

BANDWIDTH = 0.3
SHAPES = ((100, 1), (2_000, 1), (10_000, 1), (2_000, 3))  # points, features


def main(queries: int) -> None:
    rng = np.random.default_rng(0)
    for count, features in SHAPES:
        points, at = rng.standard_t(8, (count, features)), rng.standard_t(8, (queries, features))
        # SciPy shapes its kernel by the covariance, which is made the identity here.
        points = points @ np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(points.T)))).T
        model, peer = KernelDensity(BANDWIDTH).fit(points), gaussian_kde(points.T, BANDWIDTH)
        np.testing.assert_allclose(model.log_pdf(at[:100]), peer.logpdf(at[:100].T), atol=1e-5)
        ours = cpu_seconds(partial(model.log_pdf, at), 3)
        logs, plain = (cpu_seconds(partial(method, at.T), 3) for method in (peer.logpdf, peer.pdf))
        show(
            f"log_pdf, {count:,} points in {features}D",
            f"{queries / ours:,.0f} rows/s",
            f"{logs / ours:.1f}x SciPy's logpdf, {plain / ours:.1f}x its pdf",
            "3x",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=3_000)
    main(parser.parse_args().queries)
