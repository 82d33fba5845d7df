"""Items end to end in one array, and the keys by which kernels know their substrings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from induce.core.arrays import Longs
from induce.core.kernel import compiled_as, inner, signed

Bytes = NDArray[np.uint8]
Singles = NDArray[np.float32]

PADDING = 24  # zeros around each item: the context of its first bytes, and room to read words


class Packed(NamedTuple):
    text: Bytes
    starts: Longs  # (n_items,)
    ends: Longs  # (n_items,)

    def part(self, items: slice) -> tuple["Packed", slice]:
        """Some items on their own, and where their text lies in this one."""
        starts, ends = self.starts[items], self.ends[items]
        place = slice(starts[0] - PADDING, ends[-1] + PADDING)
        return Packed(self.text[place], starts - place.start, ends - place.start), place


def pack(items: Sequence[bytes]) -> Packed:
    lengths = np.fromiter(map(len, items), np.int64, len(items))
    ends = (lengths + PADDING).cumsum()
    text = np.frombuffer(bytearray(PADDING).join([b"", *items, b""]), np.uint8)
    return Packed(text, ends - lengths, ends)


def _build_word_at(_: Any, text: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(text)(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())
        return builder.load(place, align=1)

    return types.int64(text, types.int64), generate


@compiled_as(_build_word_at)
def word_at(text: Bytes, at: int) -> int:
    """Eight bytes, the first lowest. Numba runs on little-endian machines alone."""
    return signed(text[at : at + 8].view(np.int64)[0])


_GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)


def _build_scrambled(_: Any, word: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.mul(arguments[0], ir.IntType(64)(_GOLDEN))

    return types.int64(types.int64), generate


@compiled_as(_build_scrambled)
def _scrambled(word: int) -> int:
    """A product that wraps around, whose high bits depend on all of the word's."""
    return signed((int(word) * _GOLDEN + (1 << 63)) % (1 << 64) - (1 << 63))


@inner
def key_at(text: Bytes, at: int, length: int) -> int:
    """Stands for up to 8 bytes exactly, and for up to 24 as a hash."""
    key = word_at(text, at)
    if length <= 8:
        return key << (64 - 8 * length)
    key = _scrambled(key) ^ word_at(text, at + length // 2 - 4)
    return _scrambled(key) ^ word_at(text, at + length - 8)


@inner
def slot_of(key: int, mask: int) -> int:
    return (_scrambled(key ^ (key >> 32)) >> 32) & mask
