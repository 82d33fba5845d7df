"""What a distance needs of a compressor: items that are prepared once, and their code lengths."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple, Protocol, Self

from induce.compression.jobs import Job
from induce.core.arrays import Floats
from induce.core.errors import InputError, shown, suggestion

Item = bytes | bytearray | memoryview | str
# A function gives the compressed bytes, or how many there are.
Compressor = str | Callable[[bytes], bytes | Real]

NAMES = ("auto", "gzip", "zlib", "bzip2", "xz", "zstd", "ppmd")
MOST_BYTES = 1 << 30  # of one item

_ALIASES = {"bz2": "bzip2", "lzma": "xz", "zstandard": "zstd"}


class Tile(NamedTuple):
    ys: slice
    xs: slice
    bits: Floats  # C(y | x), with a row for each y


class Corpus(Protocol):
    @property
    def bits(self) -> Floats:
        """C of each item."""

    def tiles(self, ys: Self, job: Job) -> Iterator[Tile]:
        """Each of `ys` given each of these items, a bounded number of pairs at a time."""

    def among(self, job: Job, diagonal: bool) -> Floats:
        """C(xy) of each pair, symmetric. C(xx) may be left out unless `diagonal` asks for it."""

    def before(self, ys: Self, job: Job) -> Floats:
        """C(xy), with a row for each of these items and a column for each of `ys`."""


def checked(compressor: Compressor) -> Compressor:
    """A function, or one of NAMES."""
    if callable(compressor):
        return compressor
    name = _ALIASES.get(name := str(compressor).lower(), name)
    if name not in NAMES:
        raise InputError(f"There is no compressor {shown(compressor)}. {suggestion(name, NAMES)}")
    return name


def name_of(compressor: Compressor) -> str:
    return name if isinstance(name := checked(compressor), str) else "a function"


def prepare(items: Sequence[bytes], compressor: Compressor, job: Job) -> Corpus:
    if (compressor := checked(compressor)) == "auto":
        from induce.compression.model import Modelled

        return Modelled.of(items, job)
    from induce.compression.libraries import Compressed

    return Compressed.of(items, compressor, job)


def as_bytes(item: Item, name: str) -> bytes:
    """Text is taken as UTF-8."""
    if isinstance(item, str):
        item = item.encode(errors="surrogatepass")
    elif not isinstance(item, bytes | bytearray | memoryview):
        advice = " Read the file first, with read_bytes()." if hasattr(item, "read_bytes") else ""
        raise InputError(f"{name} must be bytes or str, not {type(item).__name__}.{advice}")
    if len(content := bytes(item)) > MOST_BYTES:
        raise InputError(f"{name} holds over {MOST_BYTES >> 30} GiB, the limit. Use a part of it.")
    return content


def all_as_bytes(items: Iterable[Any], name: str) -> list[bytes]:
    if isinstance(items, Item) or not isinstance(items, Iterable):
        raise InputError(f"{name} must be a list of bytes or str, not one {type(items).__name__}.")
    if hasattr(items, "keys") and not hasattr(items, "dtype"):  # it would give its keys
        raise InputError(f"{name} must be a list of bytes or str. Pass the values, or a column.")
    return [as_bytes(item, f"{name}[{i}]") for i, item in enumerate(items)]
