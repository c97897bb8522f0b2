"""The HTML file: the page's own code, Plotly, and the data in blocks that are unpacked only when looked at."""

import base64
import gzip
import os
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader

from streamdetect.files import replacing

MOST_BYTES = 19_000_000
OWN_BYTES = 100_000  # the markup, the style and the scripts, with room to spare


def markup(title: str, source: str, blocks: Mapping[str, str] | None = None) -> str:
    """The page, with the script called `source` as its way to the data."""
    templates = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True)
    return templates.get_template("page.html").render(title=title, source=source, blocks=blocks or {}, plotly=_plotly())


def write(
    path: str | os.PathLike[str], title: str, overview: Mapping[str, Any], charts: Iterable[Mapping[str, Any]]
) -> None:
    """Write the overview, and the sensors' charts until the file is full."""
    blocks, room = dict[str, str](), MOST_BYTES - OWN_BYTES - len(_plotly()) - len(_packed(overview))
    for chart in charts:
        block = _packed(chart)
        if (room := room - len(block)) < 0:
            break
        blocks[f"sensor-{chart['place']}"] = block
    if len(blocks) < sum(bool(sensor["judged"]) for sensor in overview["sensors"]):
        advice = "To chart another, give just its file or, if that has a sensor column, --sensor NAME."
        notes = [*overview["notes"], f"Only {len(blocks):,} of the worst sensors have charts. {advice}"]
        overview = {**overview, "notes": notes}
    with replacing(path) as file:
        file.write(markup(title, "embedded", blocks | {"overview": _packed(overview)}).encode())


def _plotly() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")


def _packed(data: Mapping[str, Any]) -> str:
    # In base 64, no name in the data can end the element that holds it.
    return base64.b64encode(gzip.compress(msgspec.json.encode(data), compresslevel=4, mtime=0)).decode()
