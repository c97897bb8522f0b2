"""`streamdetect simulate`: a seeded recording to try things on."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from streamdetect.cli.options import check_outputs
from streamdetect.errors import ConfigError
from streamdetect.files import replacing

Seed = Annotated[int, typer.Option(min=0, help="Another seed gives other noise, and faults at other times.")]


def command(
    file: Annotated[Path, typer.Argument(help="A .csv or .parquet file to write; `-` is CSV on standard output.")],
    weeks: Annotated[int, typer.Option(min=1, max=520, help="How many weeks to write.")] = 3,
    after: Annotated[int, typer.Option(min=0, max=520, help="Continue a recording of this many weeks.")] = 0,
    seed: Seed = 0,
) -> None:
    """Write a labelled recording of a small plant: two healthy weeks, then a fault of every kind each week."""
    from streamdetect.simulate import simulate

    piped, form = str(file) == "-", file.suffix.lower()
    if not piped and form not in (".csv", ".parquet"):
        raise ConfigError(f"{file}: the name must end in .csv or .parquet")
    check_outputs([], [] if piped else [file])
    plant = simulate(weeks, seed, after)
    with nullcontext(sys.stdout.buffer) if piped else replacing(file) as stream:
        if form == ".parquet":
            plant.readings.write_parquet(stream)
        else:
            plant.readings.write_csv(stream, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    typer.echo(f"Wrote {len(plant.readings):,} readings with {len(plant.faults)} faults.", err=True)
