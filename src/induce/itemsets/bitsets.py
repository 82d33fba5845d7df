"""A database as a bitset of rows for each item, where counting is an AND and a popcount.

Rows have weights, which popcounts would miss. So each word has a power of two as its weight, and
a row has a bit for each one in its weight's binary digits. The exponents come before the bitsets.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from induce.core.arrays import Ints, Longs, Records
from induce.core.bits import pop_lowest
from induce.core.kernel import compiled_as, inner, kernel, signed, unsigned
from induce.itemsets.rows import HEAD, items_at

LANES = 4  # words; a bitset's width is a multiple of it
DIGITS = 32  # of a weight


def _build_intersect(_: Any, words: Any, *places: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        vector = ir.VectorType(word, LANES)
        data = context.make_array(words)(context, builder, arguments[0]).data
        exponents, width, one, other, out = cgutils.unpack_tuple(builder, arguments[1])

        def call(name: str, result: Any, value: Any) -> Any:
            kind, name = ir.FunctionType(result, [vector]), f"llvm.{name}.v{LANES}i64"
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range_slice(builder, word(0), width, word(LANES)) as (k, _):
            shifts, a, b, both = (
                builder.bitcast(builder.gep(data, [builder.add(at, k)]), vector.as_pointer())
                for at in (exponents, one, other, out)
            )
            bits = builder.and_(builder.load(a, align=8), builder.load(b, align=8))
            builder.store(bits, both, align=8)
            counts = builder.shl(call("ctpop", vector, bits), builder.load(shifts, align=8))
            builder.store(builder.add(builder.load(total), counts), total)
        return call("vector.reduce.add", word, builder.load(total))

    return types.int64(words, types.StarArgTuple([types.int64] * 5)), generate


@compiled_as(_build_intersect)
def intersect(words: Longs, exponents: int, width: int, one: int, other: int, out: int) -> int:
    """AND the bitsets at `one` and `other` into that at `out`. Returns its weight."""
    both = words[out : out + width] = words[one : one + width] & words[other : other + width]
    shifts = words[exponents : exponents + width].tolist()
    return sum((w % 2**64).bit_count() << e for w, e in zip(both.tolist(), shifts, strict=True))


@inner
def is_within(words: Longs, width: int, one: int, other: int) -> bool:
    for k in range(0, width, LANES):
        outside = 0
        for lane in range(LANES):
            outside |= words[unsigned(one + k + lane)] & ~words[unsigned(other + k + lane)]
        if outside:
            return False
    return True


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
            words[unsigned(start + k)] = digit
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
    return top
