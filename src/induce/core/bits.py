"""Sets of rows as arrays of 64-bit words."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import overload

from induce.core.arrays import Flags, Longs
from induce.core.kernel import inner, signed


def pack(flags: Flags) -> Longs:
    words = np.zeros(-(-len(flags) // 64), np.int64)
    packed = np.packbits(flags, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words


def unpack(words: Longs, n: int) -> Flags:
    return np.unpackbits(words.view(np.uint8), count=n, bitorder="little").view(np.bool_)


def _lowest(word: int) -> int:
    return (int(word) & -int(word)).bit_length() - 1


def _compiled_lowest(word: Any) -> Callable[[Any], Any]:
    return lambda word: trailing_zeros(word)


overload(_lowest, strict=False)(_compiled_lowest)


@inner
def pop_lowest(word: int) -> tuple[int, int]:
    """The place of the lowest bit that is set, and the word without it."""
    place = _lowest(word)
    return place, word ^ (signed(1) << place)
