"""The build for a plain CPU in which every index is checked. As a module, it runs another module in that build."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = {
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_BOUNDSCHECK": "1",
    # Numba's cache ignores whether bounds are checked, so this build has a folder of its own.
    "NUMBA_CACHE_DIR": str(ROOT / ".pytest_cache" / "checked-build"),
}


def run_checked(module, *arguments, **options):
    command = [sys.executable, "-m", f"tests.detector.{module}", *arguments]
    return subprocess.run(command, cwd=ROOT, env=os.environ | BUILD, text=True, check=False, **options)


if __name__ == "__main__":
    sys.exit(run_checked(*sys.argv[1:]).returncode)
