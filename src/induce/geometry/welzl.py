"""Welzl's algorithm, with move-to-front, for a small set in few dimensions.

    welzl(points, boundary):
        ball = the smallest with `boundary` on its surface
        for each point p, in order:
            if p is outside the ball:
                ball = welzl(the points before p, boundary + p), and move p to the front

The expected time is linear in the points, but exponential in the dimension.
"""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.kernel import inner, kernel
from induce.core.vector import copy
from induce.geometry.pivoting import limit_of
from induce.geometry.simplex import (
    Simplex,
    admit,
    project,
    shift,
    square_to,
    squared_radius,
    start_at,
)

MOST_DIMENSIONS = 3  # above this, it falls behind pivoting
_MOST_WEIGHT = 100.0  # that a boundary may need; a flatter one would magnify rounding


class _Stack(NamedTuple):
    """The recursion, by the size of the boundary."""

    at: Longs  # the place in the order that the loop has reached
    centers: Floats  # of the smallest ball through the boundary
    weights: Floats


def welzl(s: Simplex, points: Floats, order: Longs, slack: float) -> bool:
    """Make `s` the smallest ball of the points in `order`, which is changed.

    Returns False, with `s` undefined, if rounding stood in the way.
    """
    room, d = s.axes.shape
    stack = _Stack(np.zeros(room, np.int64), np.empty((room, d)), np.empty((room, room)))
    return _recurse(s, points, order, slack, stack)


@kernel
def _recurse(s: Simplex, points: Floats, order: Longs, slack: float, stack: _Stack) -> bool:
    depth, limit, at = 0, -1.0, stack.at
    start_at(s, points, order[0])
    while depth > 0 or at[0] < len(order):
        if depth > 0 and (at[depth] == at[depth - 1] or depth > len(s.center)):
            depth -= 1
            _move_to_front(order, at[depth])
            at[depth] += 1
        elif square_to(s, points, order[at[depth]]) <= limit:
            at[depth] += 1
        elif _push(s, points, order[at[depth]], depth, stack):
            depth += 1
            at[depth], limit = 0, limit_of(s, points, slack)
        else:
            return False
    least = 0.0
    for i in range(s.size[0]):
        least = min(least, s.weights[i])
    return least >= 0


@inner
def _push(s: Simplex, points: Floats, p: int, depth: int, stack: _Stack) -> bool:
    """The smallest ball through p and the first `depth` vertices, unless they are too flat."""
    if depth == 0:
        start_at(s, points, p)
    else:
        s.size[0] = depth
        copy(stack.centers[depth - 1], s.center, len(s.center))
        copy(stack.weights[depth - 1], s.weights, depth)
        excess = square_to(s, points, p) - squared_radius(s, points)
        squared_height = project(s, points, p)
        if not abs(excess) < 2 * squared_height * _MOST_WEIGHT:
            return False
        weight = excess / (2 * squared_height)
        shift(s, weight)
        admit(s, p, squared_height, weight)
    copy(s.center, stack.centers[depth], len(s.center))
    copy(s.weights, stack.weights[depth], depth + 1)
    return True


@inner
def _move_to_front(order: Longs, place: int) -> None:
    p = order[place]
    for i in range(place, 0, -1):
        order[i] = order[i - 1]
    order[0] = p
