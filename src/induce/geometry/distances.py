"""Passes over the points: how far each is from a centre, and which lie outside a ball.

Differences are multiplied by `scale`, a power of two, so that their squares neither overflow nor
vanish. That changes no digit.
"""

import math
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.blocks import Executor, spans
from induce.core.kernel import inner, kernel, reordered
from induce.core.matrix import DOUBLES, Matrix, as_array
from induce.core.vector import Reals, multiply_add, part, word_of

_CHUNK = 512  # points whose distances stay in the nearest cache
_BLOCK = 1 << 18  # coordinates that are worth a thread's while


class Violators(NamedTuple):
    """The points outside a ball. Squares are of scaled distances from its centre."""

    rows: Longs
    squares: Floats
    reach: float  # the largest square of any point, inside or out; NaN if any is NaN


def scale_for(extent: float) -> float:
    """The power of two that brings `extent` to between 1/2 and 1, or as near as any can."""
    return math.ldexp(1.0, -math.frexp(max(extent, 2.0**-1022))[1])


def violators_of(
    X: Matrix, center: Floats, scale: float, limit: float, executor: Executor
) -> Violators:
    """Those whose square is above `limit`, or is NaN."""

    def scan(span: slice) -> Violators:
        n = span.stop - span.start
        rows, squares, reach = np.empty(n, np.int64), np.empty(n), np.empty(1, np.uint64)
        found = _find_violators(X, span.start, center, scale, limit, rows, squares, reach)
        return Violators(rows[:found].copy(), squares[:found].copy(), reach.view(float).item())

    blocks = executor.map(scan, _blocks(X))
    if len(blocks) == 1:
        return blocks[0]
    rows, squares, reaches = zip(*blocks, strict=True)
    return Violators(np.concatenate(rows), np.concatenate(squares), float(np.max(reaches)))


def distances_from(X: Matrix, center: Floats, executor: Executor) -> Floats:
    """Of finite points, at any scale."""
    array, squares = as_array(X), np.empty(X.n_rows)
    scale = scale_for(max((array.max(axis=0) - center).max(), (center - array.min(axis=0)).max()))
    executor.map(lambda span: _measure(X, span.start, center, scale, squares[span]), _blocks(X))
    return np.sqrt(squares) / scale


def _blocks(X: Matrix) -> list[slice]:
    return spans(X.n_rows, max(_BLOCK // X.n_columns, _CHUNK))


@kernel
def _find_violators(
    X: Matrix,
    first: int,
    center: Floats,
    scale: float,
    limit: float,
    rows: Longs,
    squares: Floats,
    reach: Reals,
) -> int:
    """Among len(rows) points from `first` on. Returns how many, and the bits of the `reach`.

    Squares are in the order of their bits, with NaN last, and a maximum of those is vectorised.
    """
    found, reach[0] = 0, 0
    for start in range(0, len(rows), _CHUNK):
        chunk = part(squares, found, min(_CHUNK, len(rows) - start))
        _measure(X, first + start, center, scale, chunk)
        largest = np.uint64(0)
        for i in range(len(chunk)):
            largest = max(largest, word_of(chunk[i]))
        reach[0] = max(reach[0], largest)
        if largest > word_of(limit):
            for i in range(len(chunk)):
                if not chunk[i] <= limit:
                    rows[found], squares[found] = first + start + i, chunk[i]
                    found += 1
    return found


@kernel
def _measure(X: Matrix, first: int, center: Floats, scale: float, squares: Floats) -> None:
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
    elif d == 2:  # a row too short to fill a vector, so several points are taken at once
        pairs, x, y = part(values, 2 * first, 2 * n), center[0], center[1]
        for i in range(n):
            dx, dy = (pairs[2 * i] - x) * scale, (pairs[2 * i + 1] - y) * scale
            squares[i] = multiply_add(dy, dy, dx * dx)
    else:
        for i in range(n):
            squares[i] = square_between(part(values, (first + i) * d, d), center, scale)


@reordered
def square_between(a: Reals, b: Floats, scale: float) -> float:
    total = 0.0
    for j in range(len(a)):
        difference = multiply_add(a[j] - b[j], scale, np.float64(0))  # a product could be reordered
        total += difference * difference
    return total
