"""Writes configuration.md from the docstrings of the settings' fields."""

import ast
import inspect
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from streamdetect.settings.base import Section
from streamdetect.settings.explaining import as_toml
from streamdetect.settings.model import Settings
from streamdetect.settings.notify import Address
from streamdetect.settings.rules import ChannelRules, Maintenance, SensorRules, SensorTable, TimeWindow

PAGE = Path(__file__).with_name("configuration.md")

INTRODUCTION = """\
<!-- Written by docs/generate_configuration.py from the settings' docstrings. -->

# Configuration

Settings live in one TOML file, given with `--config`. Every one is optional. [`configs/`](../configs) has examples.

```toml
[defaults]
timezone = "Europe/Berlin"

[sensors."pump-*"]
window = { size = "5m", step = "1m" }

[sensors."pump-7".channels.temperature]
direction = "up"
valid_range = [-40, 150]
```

`streamdetect check --config plant.toml` validates a file. With `--sensor pump-7` it prints that sensor's settings and
the table that each came from. An unknown key is an error.

A circle of `drivers` is an error. So is a driver that a sensor never sends in the recordings given to `check`,
`replay`, `evaluate` or `tune`. A worker and `replay --follow` go on, and say so in the log and in the hints.

## Which value wins

`--set input.date_order=dmy`, which `check` does not take, beats the environment, as in
`STREAMDETECT_KAFKA__BOOTSTRAP_SERVERS=kafka:9092`, which beats the file.

In a variable's name, two underscores go one level down, and keys are read in lower case. A list is written as JSON:
`STREAMDETECT_INPUT__SENSOR='["site", "id"]'`. An empty variable counts as unset.

For one sensor, each setting comes from the most specific table that has it, whatever the order in the file:

1. a channel's table, such as `[sensors."pump-*".channels.temperature]`;
2. the sensor's exact name;
3. a pattern, where `*` and `?` are wildcards and more literal characters win;
4. `[defaults]`.

Names are case-sensitive. `replay`, `evaluate` and `tune` warn of tables that match nothing in the recording.

A duration is a number and a unit (`ms`, `s`, `m`, `h`, `d`, `w`), as in `"90s"` or `"1h 30m"`.

## Changing settings

A reload, or a state loaded with other settings, keeps what was learned, except for these:

| A change of | What learns again |
|---|---|
| `window` | The views of windows. |
| `drivers`, `peers` | The channel's curves and seasons. |
| `models`, `timezone`, `seasons`, `cycle`, a `derived` formula | The whole sensor. |
| A channel's `counter`, `transform`, `features` or `wraps_at` | The whole sensor. |

`[kafka]`, `[operations]`, `[notify]` and `[console]` change only at a restart.
"""


def page() -> str:
    sections = {
        f"`[{name}]`": field.annotation
        for name, field in Settings.model_fields.items()
        if field.annotation is not SensorTable and get_origin(field.annotation) is None
    }
    sections |= {
        "Sensors": SensorRules,
        "Channels": ChannelRules,
        "A `window` in event time": TimeWindow,
        "An entry of `maintenance`": Maintenance,
        "An entry of `urls`": Address,
    }
    return "\n".join([INTRODUCTION, *(_section(title, section) for title, section in sections.items())])


def _section(title: str, section: Any) -> str:
    rows = [f"| `{name}` | {_default(section, name)} | {text} |" for name, text in _docstrings(section).items()]
    return "\n".join([f"## {title}\n\n{section.__doc__}\n\n| Key | Default | Meaning |\n|---|---|---|", *rows, ""])


def _docstrings(section: type[Section]) -> dict[str, str]:
    """For each field that the class itself declares, the text below it, and its choices if the row omits some."""
    [declaration] = ast.parse(inspect.getsource(section)).body
    texts = {}
    for statement, following in pairwise([*declaration.body, None]):
        match statement, following:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                text = " ".join(text.split()).replace("|", r"\|")
                choices = _choices(section.model_fields[name].annotation)
                shown = f"{text} {_default(section, name)}".replace('"', "`")
                if not all(f"`{choice}`" in shown for choice in choices):
                    text += f" Choices: {', '.join(f'`{choice}`' for choice in choices)}."
                texts[name] = text
            case ast.AnnAssign(ast.Name(name)), _:
                raise ValueError(f"{section.__name__}.{name} has no docstring")
    return texts


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _default(section: type[Section], name: str) -> str:
    field = section.model_fields[name]
    if field.is_required():
        return "required"
    value = section.model_construct().model_dump(mode="json", include={name})[name]
    return "" if value in (None, [], {}) else f"`{as_toml(value)}`"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
