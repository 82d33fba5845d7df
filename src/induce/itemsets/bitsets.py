"""A database as a bitset of rows for each item, where counting is an AND and a popcount.

Rows have weights, which popcounts would miss. So each word has a power of two as its weight, and
a row has a bit for each one in its weight's binary digits. The exponents, a byte each, come
before the bitsets.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from induce.core.arrays import Ints, Longs, Records
from induce.core.bits import pop_lowest
from induce.core.kernel import compiled_as, inner, kernel, signed, unsigned
from induce.itemsets.rows import HEAD, items_at

LANES = 4  # words; a bitset's width is a multiple of it
STRIDE = 64  # words, between looks at whether a candidate has failed
DIGITS = 32  # of a weight

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANES)


def _vectors(context: Any, builder: Any, words: Any, array: Any) -> Any:
    """Gives the address of the vector at word `at + k`."""
    data = context.make_array(words)(context, builder, array).data
    return lambda at, k: builder.bitcast(
        builder.gep(data, [builder.add(at, k)]), _VECTOR.as_pointer()
    )


def _build_weigh(_: Any, words: Any, *places: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        exponents, start, stop, one, other, flip = cgutils.unpack_tuple(builder, arguments[1])
        place = _vectors(context, builder, words, arguments[0])
        shifts = builder.bitcast(place(exponents, _WORD(0)), cgutils.voidptr_t)
        shift_type, flips = ir.VectorType(ir.IntType(8), LANES), _VECTOR(None)
        for lane in range(LANES):
            flips = builder.insert_element(flips, flip, ir.IntType(32)(lane))

        def call(name: str, result: Any, value: Any) -> Any:
            kind, name = ir.FunctionType(result, [_VECTOR]), f"llvm.{name}.v{LANES}i64"
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])

        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range_slice(builder, start, stop, _WORD(LANES)) as (k, _):
            a, b = (builder.load(place(at, k), align=8) for at in (one, other))
            counts = call("ctpop", _VECTOR, builder.and_(a, builder.xor(b, flips)))
            shift = builder.bitcast(builder.gep(shifts, [k]), shift_type.as_pointer())
            counts = builder.shl(counts, builder.zext(builder.load(shift, align=1), _VECTOR))
            builder.store(builder.add(builder.load(total), counts), total)
        return call("vector.reduce.add", _WORD, builder.load(total))

    return types.int64(words, types.StarArgTuple([types.int64] * 6)), generate


@compiled_as(_build_weigh)
def _weigh(
    words: Longs, exponents: int, start: int, stop: int, one: int, other: int, flip: int
) -> int:
    """The weight of `one & (other ^ flip)`, over words `start` to `stop` of the two bitsets."""
    bits = words[one + start : one + stop] & (words[other + start : other + stop] ^ flip)
    shifts = words[exponents:].view(np.int8)[start:stop]
    return int((np.bitwise_count(bits.view(np.uint64)).astype(np.int64) << shifts).sum())


def _build_intersect(_: Any, words: Any, *places: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        width, one, other, out = cgutils.unpack_tuple(builder, arguments[1])
        place = _vectors(context, builder, words, arguments[0])
        with cgutils.for_range_slice(builder, _WORD(0), width, _WORD(LANES)) as (k, _):
            both = builder.and_(*(builder.load(place(at, k), align=8) for at in (one, other)))
            builder.store(both, place(out, k), align=8)

    return types.none(words, types.StarArgTuple([types.int64] * 4)), generate


@compiled_as(_build_intersect)
def intersect(words: Longs, width: int, one: int, other: int, out: int) -> None:
    words[out : out + width] = words[one : one + width] & words[other : other + width]


@inner
def weight_of_both(words: Longs, exponents: int, width: int, one: int, other: int) -> int:
    return _weigh(words, exponents, 0, width, one, other, 0)


@inner
def weight_lost(words: Longs, exponents: int, width: int, one: int, other: int, most: int) -> int:
    """Of the rows in `one` that `other` lacks: Zaki's diffset. It stops once it is over `most`."""
    lost = start = 0
    while start < width and lost <= most:
        lost += _weigh(words, exponents, start, min(start + STRIDE, width), one, other, -1)
        start += STRIDE
    return lost


@inner
def is_within_any(words: Longs, width: int, one: int, others: Records) -> bool:
    """Whether the bitset is a subset of one of the columns. Two of its words rule out most."""
    first, last = 0, width - 1
    while first < last and not words[unsigned(one + first)]:
        first += 1
    while first < last and not words[unsigned(one + last)]:
        last -= 1
    head, tail = words[unsigned(one + first)], words[unsigned(one + last)]
    for j in range(len(others)):
        other = others[j].at
        if head & ~words[unsigned(other + first)] | tail & ~words[unsigned(other + last)]:
            continue
        k, outside = first & -LANES, 0
        while k < last and not outside:
            for lane in range(k, k + LANES):
                outside |= words[unsigned(one + lane)] & ~words[unsigned(other + lane)]
            k += LANES
        if not outside:
            return True
    return False


@kernel
def survey(rows: Ints, end: int, sizes: Longs) -> tuple[int, float]:
    """The width of the rows' bitsets, and the cells that counting their pairs would visit.

    `sizes` gets the rows that each binary digit takes.
    """
    for digit in range(DIGITS):
        sizes[digit] = 0
    at, visits = 0, 0.0
    while at < end:
        weight, length = signed(rows[unsigned(at)]), signed(rows[unsigned(at + 1)])
        while weight:
            digit, weight = pop_lowest(weight)
            sizes[unsigned(digit)] += 1
        visits += length * (length + 10.0)  # to reach a row is worth ten cells
        at += HEAD + length
    width = 0
    for digit in range(DIGITS):
        width += (sizes[digit] + 63) >> 6
    return max(width + LANES - 1, LANES) & -LANES, visits


@kernel
def to_bitsets(
    rows: Ints, end: int, sizes: Longs, width: int, columns: Records, words: Longs, start: int
) -> int:
    """After `survey`, write the exponents and the bitsets from `start`. Returns their end."""
    top = start + width * (1 + len(columns))
    for k in range(start, top):
        words[unsigned(k)] = 0
    for j in range(len(columns)):
        columns[j].at = start + width * (1 + j)
    used = 0
    for digit in range(DIGITS):  # `sizes` becomes the next free bit of each digit
        stop = used + ((sizes[digit] + 63) >> 6)
        for k in range(used, stop):
            words[unsigned(start + (k >> 3))] |= digit << 8 * (k & 7)
        sizes[digit], used = 64 * used, stop
    at = 0
    while at < end:
        weight, items = signed(rows[unsigned(at)]), items_at(rows, at)
        while weight:
            digit, weight = pop_lowest(weight)
            bit = sizes[unsigned(digit)]
            sizes[unsigned(digit)] = bit + 1
            word, mask = start + width + (bit >> 6), signed(1) << (bit & 63)
            for item in items:
                words[unsigned(word + width * item)] |= mask
        at += HEAD + len(items)
    for j in range(len(columns)):
        columns[j].n_rows = weight_of_both(words, start, width, columns[j].at, columns[j].at)
    return top
