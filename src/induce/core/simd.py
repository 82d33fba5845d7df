"""Eight float64 numbers as one value in a kernel, for sums that must stay in registers.

LLVM vectorises a loop, but will not tile one. With the compiler off, the value is a NumPy array.
Arrays are C-contiguous, and an index names the first of eight neighbours along the last axis.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from induce.core.arrays import Floats
from induce.core.kernel import compiled_as
from induce.core.vector import emit_exp2, emit_multiply_add, emit_polynomial

LANES = 8
Lanes = Any
Index = tuple[int, ...]

_REALS, _WORDS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
_PLACES = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _REALS))


def padded(length: int, unit: int = LANES) -> int:
    return -(-length // unit) * unit


def _vector(builder: Any, value: Any) -> Any:
    if value.type == _REALS:
        return value
    first = builder.insert_element(_REALS(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _PLACES(None))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """An operator between two such values, or between one and a float."""
    pairs = [(_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)]
    type_callable(operation)(lambda _: lambda a, b: _LANES if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(operation, *pair)(
            lambda _, builder, __, terms: getattr(builder, instruction)(
                *(_vector(builder, term) for term in terms)
            )
        )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _lanewise(emit: Callable[..., Any], *kinds: Any, result: Any = _LANES) -> Any:
    """The signature and the code of a function whose arguments may be floats too."""
    signature = result(*(kind if kind == _LANES else types.float64 for kind in kinds))
    return signature, lambda _, builder, __, terms: emit(
        builder, *(_vector(builder, term) for term in terms)
    )


def _addressed(emit: Callable[..., Any], result: Any, array: Any, index: Any, *more: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        places = cgutils.unpack_tuple(builder, arguments[1])
        address = cgutils.get_item_pointer(context, builder, array, view, places)
        return emit(builder, address, *arguments[2:])

    if array.layout != "C" or array.dtype != types.float64:
        return None
    return result(array, types.UniTuple(types.int64, array.ndim), *more), generate


def _emit_load(builder: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, _REALS.as_pointer()), align=8)


def _emit_store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, _REALS.as_pointer()), align=8)


def _emit_increase(builder: Any, address: Any, value: Any) -> None:
    _emit_store(builder, address, builder.fadd(_emit_load(builder, address), value))


def _emit_spread(builder: Any, address: Any) -> Any:
    return _vector(builder, builder.load(address))


def _eight(index: Index) -> Any:
    """Unlike a slice, it fails out of bounds."""
    return *index[:-1], index[-1] + np.arange(LANES)


@compiled_as(lambda _, array, index: _addressed(_emit_load, _LANES, array, index))
def load(array: Floats, index: Index) -> Lanes:
    return array[_eight(index)]


@compiled_as(lambda _, array, index: _addressed(_emit_spread, _LANES, array, index))
def spread(array: Floats, index: Index) -> Lanes:
    """One element, in every lane."""
    return np.full(LANES, array[index])


@compiled_as(lambda _, array, index, x: _addressed(_emit_store, types.none, array, index, x))
def store(array: Floats, index: Index, x: Lanes) -> None:
    array[_eight(index)] = x


@compiled_as(lambda _, array, index, x: _addressed(_emit_increase, types.none, array, index, x))
def increase(array: Floats, index: Index, x: Lanes) -> None:
    array[_eight(index)] += x


@compiled_as(lambda _, x: _lanewise(lambda _, x: x, x))
def every(x: float) -> Lanes:
    return np.full(LANES, float(x))


@compiled_as(lambda _, x, y, z: _lanewise(emit_multiply_add, x, y, z))
def fused(x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    """x * y + z."""
    return x * y + z


def _emit_if_above(builder: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), then, otherwise)


@compiled_as(lambda _, x, y, then, otherwise: _lanewise(_emit_if_above, x, y, then, otherwise))
def if_above(x: Lanes, y: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(x > y, then, otherwise)


def _emit_any_above(builder: Any, x: Any, y: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", x, y), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@compiled_as(lambda _, x, y: _lanewise(_emit_any_above, x, y, result=types.boolean))
def any_above(x: Lanes, y: Lanes) -> bool:
    return bool((x > y).any())


def _emit_if_known(builder: Any, x: Any, then: Any) -> Any:
    return builder.select(builder.fcmp_ordered("ord", x, x), then, _REALS(None))


@compiled_as(lambda _, x, then: _lanewise(_emit_if_known, x, then))
def if_known(x: Lanes, then: Lanes) -> Lanes:
    """0 where x is NaN."""
    return np.where(np.isnan(x), 0.0, then)


def _emit_total(builder: Any, x: Any) -> Any:
    for step in 4, 2, 1:
        x = builder.fadd(x, builder.shuffle_vector(x, x, _PLACES([i ^ step for i in range(LANES)])))
    return builder.extract_element(x, ir.IntType(32)(0))


@compiled_as(lambda _, x: _lanewise(_emit_total, x, result=types.float64))
def total(x: Lanes) -> float:
    return float(x.sum())


def _emit_exp(builder: Any, x: Any) -> Any:
    power = emit_exp2(builder, builder.fmul(x, _REALS(1 / math.log(2))), _WORDS, 64)
    return _emit_if_above(builder, x, _REALS(-270.0), power, _REALS(None))


@compiled_as(lambda _, x: _lanewise(_emit_exp, x))
def exp(x: Lanes) -> Lanes:
    """For x <= 0. It is 0 below 1e-117, so that no product is subnormal."""
    return np.where(x > -270, np.exp(x), 0.0)


def _emit_log(builder: Any, x: Any) -> Any:
    """x is 2^e m with m near 1, and log m = 2 atanh((m - 1) / (m + 1))."""
    one, root_half, shift = np.array([1, math.sqrt(0.5), 2**52]).view(np.int64).tolist()
    moved = builder.add(builder.bitcast(x, _WORDS), _WORDS(one - root_half))
    biased = builder.bitcast(builder.or_(builder.lshr(moved, _WORDS(52)), _WORDS(shift)), _REALS)
    exponent = builder.fsub(biased, _REALS(2.0**52 + 1023))
    bits = builder.add(builder.and_(moved, _WORDS(2**52 - 1)), _WORDS(root_half))
    m = builder.bitcast(bits, _REALS)
    s = builder.fdiv(builder.fsub(m, _REALS(1.0)), builder.fadd(m, _REALS(1.0)))
    terms = [_REALS(2 / odd) for odd in range(1, 21, 2)]
    series = builder.fmul(s, emit_polynomial(builder, terms, builder.fmul(s, s)))
    return emit_multiply_add(builder, exponent, _REALS(math.log(2)), series)


@compiled_as(lambda _, x: _lanewise(_emit_log, x))
def log(x: Lanes) -> Lanes:
    """For finite x above 0, and not subnormal."""
    return np.log(x)


def _build_transpose(_: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        def addresses(kind: Any, array: Any, index: Any) -> list[Any]:
            view = context.make_array(kind)(context, builder, array)
            *outer, row, column = cgutils.unpack_tuple(builder, index)
            places = ([*outer, builder.add(row, row.type(i)), column] for i in range(LANES))
            return [cgutils.get_item_pointer(context, builder, kind, view, p) for p in places]

        rows = [_emit_load(builder, address) for address in addresses(source, *arguments[:2])]
        for step in 1, 2, 4:
            low = [j - step + LANES if j & step else j for j in range(LANES)]
            for i in (i for i in range(LANES) if not i & step):
                rows[i], rows[i + step] = [
                    builder.shuffle_vector(rows[i], rows[i + step], _PLACES([j + by for j in low]))
                    for by in (0, step)
                ]
        for address, row in zip(addresses(target, *arguments[2:]), rows, strict=True):
            _emit_store(builder, address, row)

    at, to = (types.UniTuple(types.int64, array.ndim) for array in (source, target))
    return types.none(source, at, target, to), generate


@compiled_as(_build_transpose)
def transpose(source: Floats, at: Index, target: Floats, to: Index) -> None:
    """Copy a square of eight by eight, in the last two axes, with its rows as columns."""
    square = [load(source, (*at[:-2], at[-2] + i, at[-1])) for i in range(LANES)]
    for i, row in enumerate(np.transpose(square)):
        store(target, (*to[:-2], to[-2] + i, to[-1]), row)
