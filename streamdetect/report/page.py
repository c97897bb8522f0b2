"""The HTML file: the page's own code, Plotly, and the data in blocks that are unpacked only when looked at."""

import base64
import gzip
import os
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader

from streamdetect.files import replacing

MOST_BYTES = 19_000_000
OWN_BYTES = 60_000  # the markup, the style and the scripts, with room to spare


def write(
    path: str | os.PathLike[str],
    title: str,
    figures: Mapping[str, str],
    left_out: Sequence[str],
    overview: Mapping[str, Any],
    charts: Iterable[Mapping[str, Any]],
) -> None:
    """Write the overview, and the sensors' charts until the file is full."""
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    blocks = {"overview": _packed(overview)}
    room = MOST_BYTES - OWN_BYTES - len(plotly) - len(blocks["overview"])
    for chart in charts:
        block = _packed(chart)
        if (room := room - len(block)) < 0:
            break
        blocks[f"sensor-{chart['place']}"] = block
    if (charted := len(blocks) - 1) < sum(bool(sensor["judged"]) for sensor in overview["sensors"]):
        advice = "To chart another, give just its file or, if that has a sensor column, --sensor NAME."
        left_out = [*left_out, f"Only {charted:,} of the worst sensors have charts. {advice}"]
    templates = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True)
    html = templates.get_template("page.html").render(
        title=title, figures=figures, left_out=left_out, blocks=blocks, plotly=plotly
    )
    with replacing(path) as file:
        file.write(html.encode())


def _packed(data: Mapping[str, Any]) -> str:
    # In base 64, no name in the data can end the element that holds it.
    return base64.b64encode(gzip.compress(msgspec.json.encode(data), compresslevel=4, mtime=0)).decode()
