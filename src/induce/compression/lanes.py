"""Arithmetic on a row of lanes, four at a time.

LLVM's own vector loops check for overlap first and finish with single lanes, which for the few
dozen lanes of a usual panel takes longer than the work.
"""

from typing import Any

from llvmlite import ir
from numba import types

from induce.compression.packing import Singles
from induce.core.arrays import Floats
from induce.core.kernel import compiled_as

ABREAST = 4


def padded(n_lanes: int) -> int:
    return -(-n_lanes // ABREAST) * ABREAST


def _place(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), ABREAST)
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _build_carry(_: Any, ring: Any, to: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        to, source = (_place(context, builder, ring, arguments[0], at) for at in arguments[1:])
        builder.store(builder.load(source, align=8), to, align=8)

    return types.void(ring, types.int64, types.int64), generate


@compiled_as(_build_carry)
def carry(ring: Floats, to: int, source: int) -> None:
    ring[to : to + ABREAST] = ring[source : source + ABREAST]


def _build_add_products(
    _: Any, ring: Any, to: Any, source: Any, weight: Any, shares: Any, at: Any
) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        to, source = (_place(context, builder, ring, arguments[0], at) for at in arguments[1:3])
        wide = ir.VectorType(ir.DoubleType(), ABREAST)
        weights = wide(ir.Undefined)
        for lane in range(ABREAST):
            weights = builder.insert_element(weights, arguments[3], ir.IntType(32)(lane))
        narrow = builder.load(_place(context, builder, shares, *arguments[4:]), align=4)
        terms = builder.fmul(weights, builder.fpext(narrow, wide))
        terms = builder.fmul(terms, builder.load(source, align=8))
        builder.store(builder.fadd(builder.load(to, align=8), terms), to, align=8)

    whole = types.int64
    return types.void(ring, whole, whole, types.float64, shares, whole), generate


@compiled_as(_build_add_products)
def add_products(
    ring: Floats, to: int, source: int, weight: float, shares: Singles, at: int
) -> None:
    """It rounds as a lone lane would, so that an item's figures do not depend on its panel."""
    terms = weight * shares[at : at + ABREAST].astype(float)
    ring[to : to + ABREAST] += terms * ring[source : source + ABREAST]
