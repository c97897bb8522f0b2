import os

import numpy as np
import pytest

pytest.register_assert_rewrite("tests.detector.plant")


@pytest.fixture
def rng():
    """`SEED` in the environment draws other noise, to tell a fault of the logic from bad luck."""
    return np.random.default_rng(int(os.environ.get("SEED", "0")))
