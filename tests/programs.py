import os
import shutil

import pytest


def program(*names):
    """The first that is installed. Without one the test is skipped, or in CI it fails."""
    places = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
    if path := next(filter(None, (shutil.which(name, path=places) for name in names)), None):
        return path
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{names[0]} is not installed")
