import os
import subprocess
import sys

from tests.detector.trouble import digest


def test_a_build_for_a_plain_cpu_with_every_index_checked_gives_the_same_bytes(pytestconfig):
    # Numba's cache ignores whether bounds are checked, so this build has a folder of its own.
    build = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(pytestconfig.cache.mkdir("checked-build")),
    }
    command = [sys.executable, "-m", "tests.detector.trouble"]
    assert subprocess.check_output(command, cwd=pytestconfig.rootpath, env=os.environ | build, text=True) == digest()
