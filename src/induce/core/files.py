"""Writing a file whole or not at all."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from induce.core.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` only once it is complete and on disk."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device cannot be replaced
        with Path(path).open("wb") as file:
            yield file
        return
    _check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: PathLike, *inputs: object) -> None:
    """Before a long job: its result must have a place to go, other than over what it read."""
    output = Path(path)
    if output.is_dir() or not output.resolve().parent.is_dir():
        problem = "it is a folder" if output.is_dir() else "its folder does not exist"
        raise InputError(f"{path}: cannot be written, as {problem}.")
    if output.is_file() and any(_reads(source, output) for source in inputs):
        raise InputError(f"{path}: this file is an input of the job. Write to another name.")
    _check_writable(path)


def _reads(source: object, file: Path) -> bool:
    """The source "-" is standard input, which the shell may have joined to the file."""
    if isinstance(source, str | os.PathLike):
        with suppress(OSError, ValueError):
            place = sys.stdin.fileno() if os.fspath(source) == "-" else source
            return os.path.samestat(os.stat(place), file.stat())  # noqa: PTH116
    return False


def _check_writable(path: PathLike) -> None:
    """Renaming a draft would get round the file's own permissions."""
    file = Path(path)
    if file.is_file() and not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK)):
        raise InputError(f"{path}: this file is read-only. Write to another name.")
