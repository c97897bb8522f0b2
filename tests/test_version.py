import re
import subprocess
import sys
from pathlib import Path


def test_the_version_is_the_newest_in_the_changelog():
    newest = re.findall(r"^## (\S+)", (Path(__file__).parents[1] / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[0]
    done = subprocess.run([sys.executable, "-m", "streamdetect", "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"streamdetect {newest}\n")
