"""The command line, run in this process so that Numba and Polars load once."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from streamdetect.cli import main


class Printed(NamedTuple):
    out: str
    err: str


def streamdetect(*arguments, status=0):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        patch.object(sys, "argv", ["streamdetect", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as stopped,
    ):
        main()
    printed = Printed(out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    assert stopped.value.code == status, printed.err
    return printed
