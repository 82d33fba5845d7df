"""Arithmetic that LLVM turns into vector instructions, in the precision of its arguments."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from induce.core.kernel import compiled_as, inner, reordered

Reals = NDArray[Any]  # float32 or float64
PLACES = 1024


def emit_multiply_add(builder: Any, *terms: Any) -> Any:
    """For LLVM's numbers, and for its vectors of them."""
    real = terms[0].type
    vector = isinstance(real, ir.VectorType)
    suffix = f"v{real.count}{real.element.intrinsic_name}" if vector else real.intrinsic_name
    kind = ir.FunctionType(real, [real] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.{suffix}")
    return builder.call(function, terms)


def _build_multiply_add(_: Any, x: Any, y: Any, z: Any) -> Any:
    return z(z, z, z), lambda _, builder, __, terms: emit_multiply_add(builder, *terms)


@compiled_as(_build_multiply_add)
def multiply_add(x: Any, y: Any, z: Any) -> Any:
    """x * y + z in the type of z, as one instruction if the machine has one."""
    return type(z)(x) * type(z)(y) + z


def _build_like(_: Any, array: Any, value: Any) -> Any:
    return array.dtype(array, array.dtype), lambda _, __, ___, arguments: arguments[1]


@compiled_as(_build_like)
def like(array: Reals, value: Any) -> Any:
    """`value` in the array's type. Numba would do float32 arithmetic with 0.5 in float64."""
    return array.dtype.type(value)


def _build_part(_: Any, array: Any, start: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.data, view.nitems = builder.gep(view.data, [arguments[1]]), arguments[2]
        view.shape = builder.insert_value(view.shape, arguments[2], 0)
        return view._getvalue()

    return array(array, types.int64, types.int64), generate


@compiled_as(_build_part)
def part(array: Reals, start: int, length: int) -> Reals:
    """A slice of a contiguous vector. Numba's own clips both ends, which a short row feels."""
    return array[start : start + length]


def _build_add_pair(_: Any, array: Any, at: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pair, whole = ir.VectorType(ir.DoubleType(), 2), ir.IntType(32)
        data = context.make_array(array)(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(data, [arguments[1]]), pair.as_pointer())
        terms = builder.insert_element(pair(None), arguments[2], whole(0))
        terms = builder.insert_element(terms, arguments[3], whole(1))
        builder.store(builder.fadd(builder.load(place, align=8), terms), place, align=8)

    return types.none(array, types.int64, types.float64, types.float64), generate


@compiled_as(_build_add_pair)
def add_pair(array: Reals, at: int, one: float, other: float) -> None:
    """Add to two neighbours in a float64 vector, as one instruction."""
    array[at] += one
    array[at + 1] += other


def _build_prefetch(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # read, keep near, data

    return types.none(array, types.int64), generate


@compiled_as(_build_prefetch)
def prefetch(array: Any, at: int) -> None:
    """A hint that array[at] will soon be read. It is harmless out of bounds."""


def _build_word_of(_: Any, x: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(64))

    return types.uint64(types.float64), generate


@compiled_as(_build_word_of)
def word_of(x: float) -> np.uint64:
    return np.float64(x).view(np.uint64)


def _build_ranked(_: Any, x: Any, place: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        whole = ir.IntType(32)
        bits = builder.bitcast(arguments[0], whole)
        bits = builder.xor(bits, builder.lshr(builder.ashr(bits, whole(31)), whole(1)))
        return builder.or_(builder.and_(bits, whole(-PLACES)), arguments[1])

    return types.int32(types.float32, types.int32), generate


@compiled_as(_build_ranked)
def ranked(x: float, place: int) -> Any:
    """An int32 in the order of x, to four digits, whose lowest bits are `place`, below PLACES.

    LLVM vectorises a maximum of these, as it does not a search for the place of a maximum.
    """
    with np.errstate(over="ignore"):
        bits = int(np.float32(x).view(np.int32))
    return (bits ^ 0x7FFFFFFF if bits < 0 else bits) & -PLACES | place


def emit_polynomial(builder: Any, terms: list[Any], x: Any) -> Any:
    """By Estrin's pairs of terms, which wait on each other less than Horner's do."""
    while len(terms) > 1:
        pairs = zip(terms[1::2], terms[::2], strict=False)
        odd_one = terms[len(terms) // 2 * 2 :]
        terms = [emit_multiply_add(builder, high, x, low) for high, low in pairs] + odd_one
        x = builder.fmul(x, x)
    return terms[0]


def emit_exp2(builder: Any, power: Any, whole: Any, width: int) -> Any:
    """Split the power into a whole exponent and a fraction, and take a polynomial of the fraction.

    `whole` is the integer type of the power's shape, and `width` the bits in one number.
    """
    mantissa, degree, floor = (23, 6, -60) if width == 32 else (52, 11, -400)
    series = np.polynomial.Chebyshev.interpolate(np.exp2, degree, [-0.5, 0.5])
    terms = [1.0, *series.convert(kind=np.polynomial.Polynomial).coef[1:].tolist()]
    if width == 64:  # the conversion above is too rough for sixteen digits
        terms = [math.log(2) ** k / math.factorial(k) for k in range(degree + 2)]
    real = power.type
    power = builder.select(builder.fcmp_ordered(">", power, real(floor)), power, real(floor))
    power = builder.select(builder.fcmp_ordered("<", power, real(0)), power, real(0))
    shift = real(1.5 * 2**mantissa)  # adding it leaves the nearest integer in the low bits
    shifted = builder.fadd(power, shift)
    fraction = builder.fsub(power, builder.fsub(shifted, shift))
    if width == 64:
        total = emit_polynomial(builder, list(map(real, terms)), fraction)
    else:
        total = real(terms[-1])
        for term in reversed(terms[:-1]):
            total = emit_multiply_add(builder, total, fraction, real(term))
    exponent = builder.shl(builder.bitcast(shifted, whole), whole(mantissa))
    return builder.bitcast(builder.add(builder.bitcast(total, whole), exponent), real)


def _build_exp2(_: Any, x: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return emit_exp2(builder, arguments[0], ir.IntType(x.bitwidth), x.bitwidth)

    return x(x), generate


@compiled_as(_build_exp2)
def exp2(x: Any) -> Any:
    """2 ** x for x <= 0, to the last digit or so. It stops falling far below any that matters."""
    return type(x)(2.0 ** min(float(x), 0.0))


@reordered
def dot(a: Reals, b: Reals) -> float:
    """In float64."""
    total = 0.0
    for j in range(len(a)):
        total += np.float64(a[j]) * b[j]
    return total


@inner
def add_scaled(total: Reals, scale: float, x: Reals) -> None:
    """total += scale * x, over the length of x."""
    for j in range(len(x)):
        total[j] = multiply_add(scale, x[j], total[j])


@inner
def copy(source: Reals, to: Reals, length: int) -> None:
    for j in range(length):
        to[j] = source[j]
