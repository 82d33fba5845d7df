"""What kernels do with one row. Dense or sparse, it takes the same calls.

`row_dot`, `add_row` and `add_moments` need a matrix that has been through `by_rows`. Nothing
in this package needs a sparse row's columns to be in order.
"""

from typing import Any

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.kernel import inner, kernel, reordered, signed, unsigned
from induce.core.matrix import DOUBLES, SINGLES, SPARSE, Matrix, as_array, as_matrix, n_entries
from induce.core.vector import Reals, add_scaled, dot, multiply_add, part, prefetch

WORK = 1 << 24  # entries that a kernel may read before it returns to Python
ROW_COST = 16  # what it takes to get to a row, in entries
AHEAD = 6  # how many visits early a row is fetched from memory
_FETCHED = 128  # entries of it; the processor sees the pattern after that


def lies_by_columns(X: Matrix) -> bool:
    return X.column_step > 1 and X.n_columns > 1


def by_rows(X: Matrix) -> Matrix:
    """X, with the entries of each row side by side in memory."""
    return as_matrix(np.ascontiguousarray(as_array(X))) if lies_by_columns(X) else X


def repeats_a_column(X: Matrix) -> bool:
    """Whether some row of a sparse matrix has two entries in one column."""
    return _repeats(X, np.full(X.n_columns, -1, np.int32))


@kernel
def _repeats(X: Matrix, last_row: Ints) -> bool:
    found = False
    for i in range(X.n_rows):
        for at in range(*_sparse_row(X, i)):
            j = unsigned(X.indices[at])
            found |= last_row[j] == i
            last_row[j] = i
    return found


def row_work(X: Matrix) -> int:
    """What it takes to read an average row, in entries."""
    return n_entries(X) // max(X.n_rows, 1) + ROW_COST


@inner
def _sparse_row(X: Matrix, i: int) -> tuple[Any, Any]:
    return unsigned(X.indptr[unsigned(i)]), unsigned(X.indptr[unsigned(i + 1)])


@inner
def _add_term(total: float, X: Matrix, at: int, w: Floats) -> float:
    return multiply_add(X.doubles[unsigned(at)], w[unsigned(X.indices[unsigned(at)])], total)  # type: ignore[no-any-return]


@inner
def row_dot(X: Matrix, i: int, w: Floats) -> float:
    if X.layout == DOUBLES:
        return dot(part(X.doubles, i * X.n_columns, X.n_columns), w)
    if X.layout == SINGLES:
        return dot(part(X.singles, i * X.n_columns, X.n_columns), w)
    at, end = X.indptr[unsigned(i)], X.indptr[unsigned(i + 1)]
    a = b = c = d = 0.0  # four sums, so that none waits for another
    while at + 3 < end:
        a, b = _add_term(a, X, at, w), _add_term(b, X, at + 1, w)
        c, d = _add_term(c, X, at + 2, w), _add_term(d, X, at + 3, w)
        at += 4
    while at < end:
        a = _add_term(a, X, at, w)
        at += 1
    return (a + b) + (c + d)


@inner
def add_row(w: Floats, scale: float, X: Matrix, i: int) -> None:
    """w += scale * X[i], rounded alike in every layout."""
    if X.layout == DOUBLES:
        add_scaled(w, scale, part(X.doubles, i * X.n_columns, X.n_columns))
    elif X.layout == SINGLES:
        add_scaled(w, scale, part(X.singles, i * X.n_columns, X.n_columns))
    else:
        for at in range(*_sparse_row(X, i)):
            j = unsigned(X.indices[at])
            w[j] = multiply_add(scale, X.doubles[at], w[j])


@inner
def _add_power(sums: Floats, squares: Floats, scale: float, j: Any, value: float) -> None:
    if scale:
        sums[j] += scale * value
        squares[j] += scale * value * value


@reordered
def _add_powers(sums: Floats, squares: Floats, scale: float, x: Reals) -> float:
    norm = 0.0
    for j in range(len(x)):
        _add_power(sums, squares, scale, unsigned(j), np.float64(x[j]))
        norm += np.float64(x[j]) * x[j]
    return norm


@inner
def add_moments(sums: Floats, squares: Floats, scale: float, X: Matrix, i: int) -> float:
    """sums += scale * X[i], and squares += scale * X[i]^2. Returns the row's squared length."""
    if X.layout == DOUBLES:
        return _add_powers(sums, squares, scale, part(X.doubles, i * X.n_columns, X.n_columns))
    if X.layout == SINGLES:
        return _add_powers(sums, squares, scale, part(X.singles, i * X.n_columns, X.n_columns))
    norm = 0.0
    for at in range(*_sparse_row(X, i)):
        value = float(X.doubles[at])
        _add_power(sums, squares, scale, unsigned(X.indices[at]), value)
        norm += value * value
    return norm


@inner
def score(X: Matrix, constant: float, i: int, w: Floats) -> float:
    """w . x, where x is row i with `constant` appended."""
    return row_dot(X, i, w) + constant * float(w[unsigned(X.n_columns)])


@inner
def move(w: Floats, scale: float, X: Matrix, constant: float, i: int) -> None:
    """w += scale * x, where x is row i with `constant` appended."""
    add_row(w, scale, X, i)
    w[unsigned(X.n_columns)] += scale * constant


@inner
def fetch_ahead(X: Matrix, order: Ints, at: int, end: int) -> int:
    """Start loading a row that `order` visits soon after `at`, and return its number."""
    i = signed(order[unsigned(min(at + AHEAD, end - 1))])
    if X.layout == SPARSE:
        prefetch(X.indptr, order[unsigned(min(at + 2 * AHEAD, end - 1))])
        k = X.indptr[unsigned(i)]
        last = min(X.indptr[unsigned(i + 1)], k + _FETCHED) + 7
        while k < last:
            prefetch(X.doubles, k)
            prefetch(X.doubles, k + 8)
            prefetch(X.indices, k)
            k += 16
    else:
        k = i * X.n_columns
        last = k + min(X.n_columns, _FETCHED) + 7
        while k < last:
            if X.layout == DOUBLES:
                prefetch(X.doubles, k)
                prefetch(X.doubles, k + 8)
            else:
                prefetch(X.singles, k)
            k += 16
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
