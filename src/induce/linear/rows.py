"""What kernels do with one row. Nothing else in this package tells dense data from sparse.

`row_dot`, `add_row` and `add_moments` need a matrix that has been through `by_rows`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from induce.core.arrays import Floats, Ints
from induce.core.kernel import compiled_as, inner, reordered, signed, unsigned
from induce.core.matrix import DOUBLES, SINGLES, SPARSE, Matrix, as_matrix
from induce.core.vector import Reals, add_scaled, dot, multiply_add

WORK = 1 << 24  # entries that a kernel may read before it returns to Python
ROW_COST = 16  # what it takes to get to a row, in entries
AHEAD = 6  # how many visits early a row is fetched from memory


def dense(X: Matrix) -> Reals:
    """A dense matrix as a 2-D array, without copying."""
    flat = X.doubles if X.layout == DOUBLES else X.singles
    return flat.reshape((X.n_rows, X.n_columns), order="C" if X.column_step == 1 else "F")


def lies_by_columns(X: Matrix) -> bool:
    return X.column_step > 1 and X.n_columns > 1


def by_rows(X: Matrix) -> Matrix:
    """X, with the entries of each row side by side in memory."""
    return as_matrix(np.ascontiguousarray(dense(X))) if lies_by_columns(X) else X


def n_entries(X: Matrix) -> int:
    return int(X.indptr[-1]) if X.layout == SPARSE else X.n_rows * X.n_columns


def row_work(X: Matrix) -> int:
    """What it takes to read an average row, in entries."""
    return n_entries(X) // max(X.n_rows, 1) + ROW_COST


@inner
def stored(X: Matrix, i: int) -> tuple[int, int]:
    """Where row i begins, and how many entries it has."""
    if X.layout == SPARSE:
        return X.indptr[unsigned(i)], X.indptr[unsigned(i + 1)] - X.indptr[unsigned(i)]
    return i * X.row_step, X.n_columns


@inner
def entry(X: Matrix, start: int, k: int) -> tuple[int, float]:
    """The column and the value of entry k in the row that begins at `start`."""
    if X.layout == SPARSE:
        return signed(X.indices[unsigned(start + k)]), X.doubles[unsigned(start + k)]
    at = unsigned(start + k * X.column_step)
    return k, X.doubles[at] if X.layout == DOUBLES else np.float64(X.singles[at])


@inner
def row_dot(X: Matrix, i: int, w: Floats) -> float:
    start, length = stored(X, i)
    if X.layout == DOUBLES:
        return dot(X.doubles[start : start + length], w)
    if X.layout == SINGLES:
        return dot(X.singles[start : start + length], w)
    even = odd = 0.0  # two sums, so that neither waits for the other
    at, end, one = unsigned(start), unsigned(start + length), unsigned(1)
    while at + one < end:
        even = multiply_add(X.doubles[at], w[unsigned(X.indices[at])], even)
        odd = multiply_add(X.doubles[at + one], w[unsigned(X.indices[at + one])], odd)
        at += one + one
    if at < end:
        even = multiply_add(X.doubles[at], w[unsigned(X.indices[at])], even)
    return even + odd


@inner
def add_row(w: Floats, scale: float, X: Matrix, i: int) -> None:
    """w += scale * X[i], rounded alike in every layout."""
    start, length = stored(X, i)
    if X.layout == DOUBLES:
        add_scaled(w, scale, X.doubles[start : start + length])
    elif X.layout == SINGLES:
        add_scaled(w, scale, X.singles[start : start + length])
    else:
        for at in range(unsigned(start), unsigned(start + length)):
            j = unsigned(X.indices[at])
            w[j] = multiply_add(scale, X.doubles[at], w[j])


@reordered
def _add_powers(sums: Floats, squares: Floats, scale: float, x: Reals) -> float:
    norm = 0.0
    for j in range(len(x)):
        value = np.float64(x[j])
        sums[j] += scale * value
        squares[j] += scale * value * value
        norm += value * value
    return norm


@inner
def add_moments(sums: Floats, squares: Floats, scale: float, X: Matrix, i: int) -> float:
    """sums += scale * X[i], and squares += scale * X[i]^2. Returns the row's squared length."""
    start, length = stored(X, i)
    if X.layout == DOUBLES:
        return _add_powers(sums, squares, scale, X.doubles[start : start + length])
    if X.layout == SINGLES:
        return _add_powers(sums, squares, scale, X.singles[start : start + length])
    norm = 0.0
    for at in range(unsigned(start), unsigned(start + length)):
        j, value = unsigned(X.indices[at]), X.doubles[at]
        sums[j] += scale * value
        squares[j] += scale * value * value
        norm += value * value
    return norm


@inner
def score(X: Matrix, constant: float, i: int, w: Floats) -> float:
    """w . x, where x is row i with `constant` appended."""
    return row_dot(X, i, w) + constant * w[unsigned(X.n_columns)]


@inner
def move(w: Floats, scale: float, X: Matrix, constant: float, i: int) -> None:
    """w += scale * x, where x is row i with `constant` appended."""
    add_row(w, scale, X, i)
    w[unsigned(X.n_columns)] += scale * constant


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


@inner
def fetch_ahead(X: Matrix, order: Ints, at: int, end: int) -> int:
    """Start loading a row that `order` visits soon after `at`, and return its number."""
    i = signed(order[unsigned(min(at + AHEAD, end - 1))])
    if X.layout == SPARSE:
        prefetch(X.indptr, order[unsigned(min(at + 2 * AHEAD, end - 1))])
    start, length = stored(X, i)
    for k in range(0, min(length, 128) + 15, 16):  # the processor sees the pattern after that
        if X.layout == SINGLES:
            prefetch(X.singles, start + k)
        else:
            prefetch(X.doubles, start + k)
            prefetch(X.doubles, start + k + 8)
        if X.layout == SPARSE:
            prefetch(X.indices, start + k)
    return i


def first_draw(seed: int) -> int:
    """A state for `shuffle`. Neighbouring seeds give unrelated ones."""
    return (int(seed) + 1) * 0x9E3779B97F4A7C15 >> 32 & 0xFFFFFFFF


@inner
def shuffle(order: Ints, length: int, draw: int) -> int:
    """Fisher and Yates's shuffle of order[:length], by a 32-bit congruential generator."""
    for at in range(1, length):
        draw = (draw * 1664525 + 1013904223) & 0xFFFFFFFF
        other = unsigned(draw * (at + 1) >> 32)
        order[at], order[other] = order[other], order[at]
    return draw
