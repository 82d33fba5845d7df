"""Compressors from libraries, and the user's own.

Each runs at its library's defaults while a pair fits its window. Past that the window is widened
or the pair refused, since a compressor that has forgotten x finds every y unrelated to it.
"""

import bz2
import gzip
import heapq
import lzma
import math
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from induce.compression.corpus import Compressor, Tile
from induce.compression.jobs import Job, runs
from induce.core.arrays import Floats, Longs
from induce.core.blocks import Threads, spans
from induce.core.errors import InputError

_BLOCK = 1 << 17  # bytes to compress
_CALL = 512  # a call costs about as much as so many bytes
_TILE = 1 << 9  # items a side
_WORTH_COPYING = 2048  # bytes of x, from which it pays to copy deflate's state
_WORTH_PROCESSES = 1 << 23  # bytes to compress
_PPMD_GROWTH = 64  # the most bytes of model that a byte of input adds, with room to spare
_BZIP2 = 900_000 - 19  # bytes in a block


_own = threading.local()  # a compressor is quicker to reuse than to make, but not to share


def _xz(data: bytes) -> bytes:
    if len(data) <= 8 << 20:
        return lzma.compress(data)
    return lzma.compress(data, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": len(data)}])


def _zstd(data: bytes) -> bytes:
    import zstandard

    if len(data) <= 2 << 20:
        if not hasattr(_own, "zstd"):
            _own.zstd = zstandard.ZstdCompressor()
        return bytes(_own.zstd.compress(data))
    wide = zstandard.ZstdCompressionParameters.from_level(
        3, window_log=len(data).bit_length(), enable_ldm=True
    )
    return zstandard.ZstdCompressor(compression_params=wide).compress(data)


def _ppmd(data: bytes) -> bytes:
    import pyppmd

    return pyppmd.compress(data, mem_size=max(16 << 20, _PPMD_GROWTH * len(data)))


def _bzip2_span(data: bytes) -> int:
    """Its first pass writes a run of 4 to 255 equal bytes as 5, and the block must hold those."""
    if len(data) > _BZIP2:
        return len(data)
    changes = np.flatnonzero(np.diff(np.frombuffer(data, np.uint8)))
    whole, rest = np.divmod(np.diff(changes, prepend=-1, append=len(data) - 1), 255)
    return max(len(data), int((5 * whole + np.where(rest < 4, rest, 5)).sum()))


class Library(NamedTuple):
    name: str
    compress: Callable[[bytes], Any]
    window: float = math.inf  # the most bytes of a pair
    stream: Callable[[], Any] | None = None  # a compressor whose state can be copied
    holds_gil: bool = False
    span: Callable[[bytes], int] = len  # how much of the window an item takes

    def bits(self, data: bytes) -> float:
        result = self.compress(data)
        if isinstance(result, bytes | bytearray | memoryview):
            return 8.0 * len(result)
        if isinstance(result, Real) and 0 <= float(result) < math.inf:
            return 8.0 * float(result)
        raise InputError(
            f"The compressor must return the compressed bytes or their number, not {result!r:.60}."
        )


_DEFLATE = (32 << 10) - 262  # zlib keeps the rest of its window for looking ahead

LIBRARIES = {
    library.name: library
    for library in [
        Library("gzip", gzip.compress, _DEFLATE, partial(zlib.compressobj, 9, wbits=31)),
        Library("zlib", zlib.compress, _DEFLATE, zlib.compressobj),
        Library("bzip2", bz2.compress, _BZIP2, span=_bzip2_span),
        Library("xz", _xz, 1 << 28),
        Library("zstd", _zstd, (1 << 30) - 1),
        Library("ppmd", _ppmd, 60 << 20, holds_gil=True),
    ]
}

Row = tuple[bytes, Sequence[bytes]]  # an x, and the ys to follow it


def _joint_bits(library: Library, rows: Sequence[Row]) -> list[float]:
    bits = []
    for x, ys in rows:
        if library.stream and len(x) >= _WORTH_COPYING and len(ys) > 1:
            head = len((after_x := library.stream()).compress(x))
            for y in ys:
                stream = after_x.copy()
                bits.append(8.0 * (head + len(stream.compress(y)) + len(stream.flush())))
        else:
            bits += [library.bits(x + y) for y in ys]
    return bits


@dataclass(frozen=True)
class Compressed:
    library: Library
    items: Sequence[bytes]
    sizes: Longs
    bits: Floats

    @classmethod
    def of(cls, items: Sequence[bytes], compressor: Compressor, job: Job) -> Self:
        library = Library("", compressor) if callable(compressor) else LIBRARIES[compressor]
        sizes = np.fromiter(map(len, items), np.int64, len(items))
        self = cls(library, items, sizes, np.empty(0))
        return replace(self, bits=self._rows([(b"", slice(None))], self, job))

    @cached_property
    def _widest(self) -> list[int]:
        """How much of the window the two items take that take most, the greater first."""
        return heapq.nlargest(2, map(self.library.span, self.items))

    def _check_window(self, size: int) -> None:
        if size > self.library.window:
            raise InputError(
                f"{self.library.name} sees only {self.library.window:,} bytes at a time, and here "
                f"it would need to see {size:,}, so its figures would be wrong. Use the "
                "compressor 'auto', which has no window."
            )

    def _rows(self, rows: Sequence[tuple[bytes, slice]], ys: Self, job: Job) -> Floats:
        """C(xy) for each x and each of its slice of `ys`, end to end."""
        parts: list[Row] = []
        costs = []
        for x, which in rows:
            items, sizes = ys.items[which], ys.sizes[which] + len(x) + _CALL
            for run in runs(sizes, _BLOCK * (4 if self.library.stream else 1)):
                parts.append((x, items[run]))
                costs.append(int(sizes[run].sum()))
        blocks = [parts[run] for run in runs(np.array(costs, np.int64), _BLOCK)]
        mapping = job.map
        if isinstance(threads := job.executor, Threads):
            if not self.library.name and threads.n_jobs is None:  # it may not be thread-safe
                mapping = job.alone().map
            elif self.library.holds_gil and threads.count > 1 and sum(costs) > _WORTH_PROCESSES:
                mapping = partial(job.map_in_processes, threads.count)
        results = mapping(partial(_joint_bits, self.library), blocks)
        return np.array([bits for result in results for bits in result])

    def tiles(self, ys: Self, job: Job) -> Iterator[Tile]:
        self._check_window(self._widest[0] + ys._widest[0])
        places = [
            (a, b) for b in spans(len(self.items), _TILE) for a in spans(len(ys.items), _TILE)
        ]
        for k, (some, xs) in enumerate(places):
            rows = [(x, some) for x in self.items[xs]]
            joint = self._rows(rows, ys, job.part(k / len(places), (k + 1) / len(places)))
            yield Tile(some, xs, joint.reshape(len(rows), -1).T - self.bits[xs])

    def among(self, job: Job, diagonal: bool) -> Floats:
        """Each pair is compressed once, the earlier item first."""
        self._check_window(sum(self._widest) * (len(self.sizes) > 1))
        n, skip = len(self.items), int(not diagonal)
        joint = np.diag(self.bits)
        for band in spans(n, max(1, _TILE**2 // n)):
            firsts = range(band.start, band.stop)
            part = job.part(1 - (1 - band.start / n) ** 2, 1 - (1 - band.stop / n) ** 2)
            bits = self._rows([(self.items[i], slice(i + skip, n)) for i in firsts], self, part)
            for i in firsts:
                row, bits = np.split(bits, [n - i - skip])
                joint[i, i + skip :] = joint[i + skip :, i] = row
        return joint

    def before(self, ys: Self, job: Job) -> Floats:
        self._check_window(self._widest[0] + ys._widest[0])
        joint = self._rows([(x, slice(None)) for x in self.items], ys, job)
        return joint.reshape(len(self.items), len(ys.items))
