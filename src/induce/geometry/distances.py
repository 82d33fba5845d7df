"""Passes over the points: how far each is from a centre, and which lie outside a ball.

A "square" is a squared distance. Differences are first multiplied by `scale`, a power of two, so
that their squares neither overflow nor vanish. That changes no digit.
"""

import math
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.blocks import Executor, spans
from induce.core.kernel import inner, kernel, reordered
from induce.core.matrix import DOUBLES, Matrix, as_array
from induce.core.vector import Reals, multiply_add, part

LARGEST = 1e300  # coordinate, so that every distance is a float64

_CHUNK = 512  # points that are measured together
_GROUP = 16  # points that are passed over together if none is outside
_BLOCK = 1 << 19  # coordinates that are worth a thread's while


class Outside(NamedTuple):
    rows: Longs
    squares: Floats

    def farthest(self, most: int) -> "Outside":
        if len(self.rows) <= most:
            return self
        places = np.sort(self.squares.argpartition(-most)[-most:])
        return Outside(self.rows[places], self.squares[places])


def scale_for(extent: float) -> float:
    """The power of two that brings `extent` to between 1/2 and 1, or as near as any can."""
    return math.ldexp(1.0, -math.frexp(max(extent, 2.0**-1022))[1])


def outside_of(
    X: Matrix, center: Floats, scale: float, limit: float, executor: Executor
) -> Outside:
    """The points whose square is above `limit`, or is NaN."""

    def scan(span: slice) -> Outside:
        rows, squares = np.empty(n := span.stop - span.start, np.int64), np.empty(n)
        found = find_outside(X, span.start, center, scale, limit, rows, squares)
        return Outside(rows[:found].copy(), squares[:found].copy())

    if X.n_rows * X.n_columns <= _BLOCK:
        return scan(slice(0, X.n_rows))
    return Outside(*map(np.concatenate, zip(*executor.map(scan, _blocks(X)), strict=True)))


def distances_from(X: Matrix, center: Floats, executor: Executor) -> Floats:
    """Of finite points, at any scale."""
    array, squares = as_array(X), np.empty(X.n_rows)
    scale = scale_for(max((array.max(axis=0) - center).max(), (center - array.min(axis=0)).max()))
    executor.map(lambda span: measure(X, span.start, center, scale, squares[span]), _blocks(X))
    return np.sqrt(squares) / scale


def _blocks(X: Matrix) -> list[slice]:
    return spans(X.n_rows, max(_BLOCK // X.n_columns, _CHUNK))


@kernel
def find_outside(
    X: Matrix, first: int, center: Floats, scale: float, limit: float, rows: Longs, squares: Floats
) -> int:
    """Among len(rows) points from `first` on. Returns how many it put in `rows` and `squares`."""
    found = 0
    for start in range(0, len(rows), _CHUNK):
        chunk = part(squares, found, min(_CHUNK, len(rows) - start))
        measure(X, first + start, center, scale, chunk)
        for at in range(0, len(chunk), _GROUP):
            if at + _GROUP <= len(chunk) and not _count_outside(part(chunk, at, _GROUP), limit):
                continue
            for i in range(at, min(at + _GROUP, len(chunk))):
                if not chunk[i] <= limit:
                    rows[found], squares[found] = first + start + i, chunk[i]
                    found += 1
    return found


@inner
def _count_outside(squares: Floats, limit: float) -> int:
    count = 0
    for i in range(len(squares)):
        count += not squares[i] <= limit
    return count


@kernel
def measure(X: Matrix, first: int, center: Floats, scale: float, squares: Floats) -> None:
    """The squares of len(squares) points from `first` on."""
    if X.layout == DOUBLES:
        _measure_values(X.doubles, X.column_step, first, center, scale, squares)
    else:
        _measure_values(X.singles, X.column_step, first, center, scale, squares)


@inner
def _measure_values(
    values: Reals, column_step: int, first: int, center: Floats, scale: float, squares: Floats
) -> None:
    n, d = len(squares), len(center)
    if column_step != 1:
        for i in range(n):
            squares[i] = 0.0
        for j in range(d):
            column, middle = part(values, j * column_step + first, n), center[j]
            for i in range(n):
                difference = (column[i] - middle) * scale
                squares[i] = multiply_add(difference, difference, squares[i])
    elif d == 2:  # such a row cannot fill a vector, so several are taken at once
        rows, x, y = part(values, 2 * first, 2 * n), center[0], center[1]
        for i in range(n):
            dx, dy = (rows[2 * i] - x) * scale, (rows[2 * i + 1] - y) * scale
            squares[i] = multiply_add(dy, dy, dx * dx)
    elif d == 3:
        rows, x, y, z = part(values, 3 * first, 3 * n), center[0], center[1], center[2]
        for i in range(n):
            dx, dy = (rows[3 * i] - x) * scale, (rows[3 * i + 1] - y) * scale
            dz = (rows[3 * i + 2] - z) * scale
            squares[i] = multiply_add(dz, dz, multiply_add(dy, dy, dx * dx))
    else:
        for i in range(n):
            squares[i] = square_between(part(values, (first + i) * d, d), center, scale)


@reordered
def square_between(a: Reals, b: Floats, scale: float) -> float:
    total = 0.0
    for j in range(len(a)):
        # A plain product could be reordered, and the scale applied too late.
        difference = multiply_add(a[j] - b[j], scale, np.float64(0))
        total += difference * difference
    return total
