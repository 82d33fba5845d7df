"""A user's file as bytes or text, and the options that say how to read it."""

import gzip
import io
import os
import sys
import zlib
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Literal, TypedDict

from induce.core.errors import InputError, shown
from induce.core.files import PathLike

MOST_BYTES = 1 << 32  # after decompression

Purpose = Literal["train", "test", "predict"]


class Reading(TypedDict, total=False):
    """Overrides for what is otherwise worked out from the file. None leaves it to that."""

    encoding: str | None
    separator: str | None
    header: bool | None
    header_row: int | None
    sheet: str | None
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None


def check_reading(reading: Reading) -> None:
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    for name in "encoding", "separator", "sheet":
        if not isinstance(given := reading.get(name), str | None):
            raise InputError(f"{name} must be text, not {given!r}.")
    if not isinstance(reading.get("header"), bool | None):
        raise InputError("header must be True or False. header_row takes a row's number.")
    if (row := reading.get("header_row")) is not None:
        if not isinstance(row, Integral) or row < 1:
            raise InputError(f"header_row must be a row's number, from 1 up, not {row!r}.")
        if reading.get("header") is False:
            raise InputError("--header-row and --no-header contradict each other. Drop one.")
    for name, choices in [("decimal", (".", ",")), ("date_order", ("dmy", "mdy", "ymd"))]:
        if reading.get(name) not in (None, *choices):
            raise InputError(f"{name} must be {' or '.join(map(repr, choices))}.")


@dataclass(frozen=True)
class Source:
    name: str  # for messages
    path: Path | None
    data: bytes
    reading: Reading
    purpose: Purpose = "train"

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix if self.path else ""

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {problem}")

    def text(self) -> str:
        """With each kind of line end as "\\n"."""
        encoding = self.reading.get("encoding")
        try:
            return io.TextIOWrapper(io.BytesIO(self.data), encoding or "utf-8-sig").read()
        except LookupError:
            raise InputError(f"There is no encoding {shown(encoding)}.") from None
        except UnicodeError as error:
            raise self.error(
                f"this is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
                "as in --encoding cp1252 or --encoding utf-16.",
                self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1,
            ) from None


def open_source(path: PathLike, reading: Reading, purpose: Purpose = "train") -> Source:
    """A file that must not be empty."""
    source = read_source(path, reading, purpose)
    if not source.data or source.data.isspace():
        raise source.error("the file is empty.")
    return source


def read_source(path: PathLike, reading: Reading, purpose: Purpose = "train") -> Source:
    """The path "-" is standard input."""
    name = os.fspath(path)
    if name == "-":
        name, place, data = "standard input", None, sys.stdin.buffer.read()
    else:
        place = Path(path)
        _check_size(name, place.stat().st_size)
        data = place.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(name, data)
    return Source(name, place, data, reading, purpose)


def _gunzip(name: str, packed: bytes) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
            while unpacked.write(file.read(1 << 24)):
                _check_size(name, unpacked.tell())
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip data is damaged ({error}). Copy it again.") from None
    return unpacked.getvalue()


def _check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{name}: it holds over {MOST_BYTES >> 30} GiB, the limit. Use a sample.")
