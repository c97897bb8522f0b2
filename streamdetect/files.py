"""Writing a file so that a failure never leaves half of it in place of a good one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str], *, copying: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, and its mode, only once the block has ended without an error.

    Others get no more access to it than they have to the file that it is `copying`.
    """
    target = Path(path)
    if target.exists() and not target.is_file():  # a pipe or a device cannot be swapped for a file
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    mode = target.stat().st_mode & 0o777 if target.exists() else 0o666
    if copying and copying.is_file():
        mode &= copying.stat().st_mode | 0o700
    try:
        with open(draft, "wb", opener=partial(os.open, mode=mode)) as stream:
            if target.exists():
                draft.chmod(mode)  # the umask is only for new files
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
