"""`streamdetect record`: the input topic as a recording."""

from pathlib import Path
from typing import Annotated

import typer

from streamdetect.cli.options import Config, Overrides, check_outputs
from streamdetect.cli.publish import report_rejected
from streamdetect.cli.terminal import say


def command(
    file: Annotated[Path, typer.Argument(help="The recording to write: .jsonl, .jsonl.gz, .csv or .parquet.")],
    config: Config = None,
    overrides: Overrides = None,
    follow: Annotated[bool, typer.Option("--follow", help="Go on with new messages until interrupted.")] = False,
) -> None:
    """Save what the input topic holds as a recording that `replay` reads. The group is not disturbed."""
    from streamdetect.kafka import streams
    from streamdetect.kafka.input.recording import Recorder
    from streamdetect.kafka.topics import connect
    from streamdetect.settings import load_settings

    check_outputs([config], [file])
    settings = load_settings(config, overrides=overrides or ())
    recorder = Recorder(file, settings, following=follow)
    with connect(settings) as topics:
        topics.require(topics.input, "input_topic")
        recorder.save(streams.follow(topics, topics.input, from_start=True, until_end=not follow))
    say(f"Recorded {recorder.readings:,} readings in {file}.")
    report_rejected(recorder.rejected)
