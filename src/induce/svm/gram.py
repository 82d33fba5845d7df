"""Blocks of the kernel matrix. Everything else in this package sees the data only through these."""

from typing import NamedTuple, Self

import numpy as np

from induce.core.arrays import Ints
from induce.core.blas import products
from induce.core.kernel import inner, kernel, unsigned
from induce.core.vector import Reals, copy, dot, exp2, like, multiply_add
from induce.svm.points import POLY, RBF, SIGMOID, KernelFunction, Points

SIDE = 256  # of the largest block: its values, and its points if they are narrow, stay in cache
GATHERED = 1 << 19  # values of dense points, or of a sparse panel, that are copied at a time


class Scratch(NamedTuple):
    """Room for one thread's blocks."""

    block: Reals
    left: Reals
    right: Reals
    halves: Reals
    line_of: Ints  # for each column of sparse points, its line in the panel; 0 if none

    @classmethod
    def of(cls, points: Points) -> Self:
        """`points` are those that blocks will have as columns."""
        left = right = lines = 0
        if len(points.indptr):
            longest = int(np.diff(points.indptr).max(initial=0))
            lines, right = points.width, max(GATHERED, longest + 1)
        elif len(points.halves):
            left = right = max(min(SIDE * points.width, GATHERED), points.width)
        sizes = SIDE * SIDE, left, right, SIDE
        reals = (np.empty(size, points.values.dtype) for size in sizes)
        return cls._make([*reals, np.zeros(lines, np.int32)])


@kernel
def fill_block(
    f: KernelFunction, A: Points, rows: Ints, B: Points, columns: Ints, s: Scratch
) -> None:
    """s.block[r * len(columns) + c] = K(A[rows[r]], B[columns[c]]), up to SIDE of each."""
    n = len(columns)
    if not len(A.halves):
        for r in range(len(rows)):
            given, out = A.values[rows[r] * A.width :], s.block[r * n :]
            for c in range(n):
                out[c] = given[unsigned(columns[c])]
        return
    if len(A.indptr):
        _sparse_products(A, rows, B, columns, s)
    else:
        _dense_products(A, rows, B, columns, s)
    for c in range(n):
        s.halves[c] = B.halves[unsigned(columns[c])]
    for r in range(len(rows)):
        _apply(f, A.halves[rows[r]], s.halves, s.block[r * n : (r + 1) * n])


@kernel
def fill_stripe(
    f: KernelFunction,
    points: Points,
    every: Ints,
    start: int,
    first: int,
    stop: int,
    gram: Reals,
    s: Scratch,
) -> None:
    """Rows first..stop of a block's width of the kernel matrix, and their mirror image."""
    n, columns = len(every), every[start : start + SIDE]
    for r in range(first, stop, SIDE):
        rows = every[r : r + SIDE]
        fill_block(f, points, rows, points, columns, s)
        for m in range(len(rows)):
            copy(s.block[m * len(columns) :], gram[(r + m) * n + start :], len(columns))
        for line in range(0, len(rows) if r > start else 0, 16):  # a cache line at a time
            for c in range(len(columns)):
                for m in range(line, min(line + 16, len(rows))):
                    gram[unsigned((start + c) * n + r + m)] = s.block[
                        unsigned(m * len(columns) + c)
                    ]


@inner
def _apply(f: KernelFunction, half: float, halves: Reals, row: Reals) -> None:
    """From products to kernel values."""
    one, coef0 = like(row, 1), like(row, f.coef0)
    if f.kind == RBF:
        for c in range(len(row)):
            row[c] = exp2(row[c] - (half + halves[c]))
    elif f.kind == SIGMOID:
        for c in range(len(row)):
            x = row[c] + coef0
            small = exp2(like(row, -2.8853900817779268) * abs(x))  # e ** -2|x|
            row[c] = np.copysign((one - small) / (one + small), x)
    elif f.kind == POLY:
        for c in range(len(row)):
            halves[c], row[c] = row[c] + coef0, one
        degree = f.degree
        while degree:
            for c in range(len(row)):
                row[c] *= halves[c] if degree & 1 else one
                halves[c] *= halves[c]
            degree >>= 1


@inner
def _dense_products(A: Points, rows: Ints, B: Points, columns: Ints, s: Scratch) -> None:
    d, n = A.width, len(columns)
    most = len(s.left) // d
    if n <= 2:  # BLAS would copy every row to use it once
        for at in range(len(rows) * n):
            a, b = rows[at // n] * d, columns[at % n] * d
            s.block[at] = dot(A.values[a : a + d], B.values[b : b + d])
        return
    if _is_a_range(rows) and _is_a_range(columns):
        products(A.values[rows[0] * d :], B.values[columns[0] * d :], s.block, (len(rows), n, d, n))
        return
    for c in range(0, n, most):
        some_columns = columns[c : c + most]
        _copy_points(B, some_columns, s.right)
        for r in range(0, len(rows), most):
            some_rows = rows[r : r + most]
            _copy_points(A, some_rows, s.left)
            products(
                s.left, s.right, s.block[r * n + c :], (len(some_rows), len(some_columns), d, n)
            )


@inner
def _is_a_range(which: Ints) -> bool:
    gaps = 0
    for k in range(len(which)):
        gaps |= which[k] - which[0] - k
    return not gaps


@inner
def _copy_points(points: Points, which: Ints, to: Reals) -> None:
    for k in range(len(which)):
        copy(points.values[which[k] * points.width :], to[k * points.width :], points.width)


@inner
def _sparse_products(A: Points, rows: Ints, B: Points, columns: Ints, s: Scratch) -> None:
    """Lay a strip of B's points out as a dense panel, with a line for each column that they use.

    A row of products is then a sum of the panel's lines, which is vector work.
    """
    n, start = len(columns), 0
    while start < n:
        stop, lines = _name_lines(B, columns, start, s)
        width = stop - start
        panel = s.right[: lines * width]
        for k in range(len(panel)):
            panel[k] = 0
        for c in range(width):
            for k in range(B.indptr[columns[start + c]], B.indptr[columns[start + c] + 1]):
                line = s.line_of[unsigned(B.indices[unsigned(k)])]
                panel[unsigned(line * width + c)] = B.values[unsigned(k)]
        for r in range(len(rows)):
            _add_lines(A, rows[r], s.line_of, panel, s.block[r * n + start : r * n + stop])
        for c in range(start, stop):
            for k in range(B.indptr[columns[c]], B.indptr[columns[c] + 1]):
                s.line_of[unsigned(B.indices[unsigned(k)])] = 0
        start = stop


@inner
def _name_lines(B: Points, columns: Ints, start: int, s: Scratch) -> tuple[int, int]:
    """Take points while their panel has room. Line 0 is all zeros."""
    stop, lines = start, 1
    while stop < len(columns):
        first, end = B.indptr[columns[stop]], B.indptr[columns[stop] + 1]
        if min(lines + end - first, B.width + 1) * (stop - start + 1) > len(s.right):
            break
        for k in range(first, end):
            if not s.line_of[unsigned(B.indices[unsigned(k)])]:
                s.line_of[unsigned(B.indices[unsigned(k)])] = lines
                lines += 1
        stop += 1
    return stop, lines


@inner
def _add_lines(A: Points, i: int, line_of: Ints, panel: Reals, out: Reals) -> None:
    """Four lines at a time, to pass over `out` less often."""
    for c in range(len(out)):
        out[c] = 0
    k, end = A.indptr[i], A.indptr[i + 1]
    while k < end:
        k, x0, at0 = _next_line(A, k, end, line_of, len(out))
        k, x1, at1 = _next_line(A, k, end, line_of, len(out))
        k, x2, at2 = _next_line(A, k, end, line_of, len(out))
        k, x3, at3 = _next_line(A, k, end, line_of, len(out))
        for c in range(len(out)):
            total = multiply_add(x0, panel[unsigned(at0 + c)], out[c])
            total = multiply_add(x1, panel[unsigned(at1 + c)], total)
            total = multiply_add(x2, panel[unsigned(at2 + c)], total)
            out[c] = multiply_add(x3, panel[unsigned(at3 + c)], total)


@inner
def _next_line(A: Points, k: int, end: int, line_of: Ints, width: int) -> tuple[int, float, int]:
    while k < end:
        line = line_of[unsigned(A.indices[unsigned(k)])]
        k += 1
        if line:
            return k, A.values[unsigned(k - 1)], line * width
    return k, like(A.values, 0), 0
