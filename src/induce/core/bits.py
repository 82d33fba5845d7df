"""Sets of rows as arrays of 64-bit words."""

from typing import Any

import numpy as np
from llvmlite import ir

from induce.core.arrays import Flags, Longs
from induce.core.kernel import compiled_as, inner, signed


def pack(flags: Flags) -> Longs:
    words = np.zeros(-(-len(flags) // 64), np.int64)
    packed = np.packbits(flags, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words


def unpack(words: Longs, n: int) -> Flags:
    return np.unpackbits(words.view(np.uint8), count=n, bitorder="little").view(np.bool_)


def _build_lowest(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, words: builder.cttz(words[0], ir.IntType(1)(0))


@compiled_as(_build_lowest)
def _lowest(word: int) -> int:
    return (int(word) & -int(word)).bit_length() - 1


@inner
def pop_lowest(word: int) -> tuple[int, int]:
    """The place of the lowest bit that is set, and the word without it."""
    place = _lowest(word)
    return place, word ^ (signed(1) << place)
