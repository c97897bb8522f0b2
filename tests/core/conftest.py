from functools import cache

import numba
import pytest

from streamdetect.core.compiling.jit import _OPTIONS


@pytest.fixture(params=["compiled", "uncompiled"], scope="session")
def built(request):
    """Gives a kernel as machine code, and then as plain Python, where every index is checked."""
    return cache(numba.njit(**_OPTIONS)) if request.param == "compiled" else lambda kernel: kernel
