"""The smallest ball in any dimension, by pivoting on the farthest point.

This is Goldfarb and Idnani's dual method, on the problem: maximise the weighted variance of the
points, over convex weights. Every ball on the way is the smallest around its own support, and each
is larger than the last. A point in the support's affine hull is no special case: it displaces a
vertex, so ties never give a singular system.
"""

import math

from induce.core.arrays import Floats, Longs
from induce.core.kernel import inner, kernel
from induce.geometry.simplex import (
    Simplex,
    admit,
    dismiss,
    project,
    shift,
    square_to,
    squared_radius,
)

NOISE = 4e-15  # in a squared distance between points whose coordinates are below 1


@kernel
def limit_of(s: Simplex, points: Floats, slack: float) -> float:
    """The squared distance beyond which a point is outside the ball."""
    return squared_radius(s, points) * (1 + slack) + NOISE


@kernel
def pivot(s: Simplex, points: Floats, sample: Longs, slack: float, most: int) -> int:
    """Grow the ball until it holds the sample, or for `most` pivots. Returns how many it took."""
    for pivots in range(most):
        farthest, reach = -1, limit_of(s, points, slack)
        for p in sample:
            square = square_to(s, points, p)
            if square > reach:
                farthest, reach = p, square
        if farthest < 0:
            return pivots
        _take_in(s, points, farthest, reach - squared_radius(s, points))
    return most


@inner
def _take_in(s: Simplex, points: Floats, p: int, excess: float) -> None:
    """Hand weight to p until it is on the boundary. A vertex that runs out of weight leaves."""
    weight = 0.0
    while True:
        squared_height = project(s, points, p)
        step, spent = excess / (2 * squared_height) if squared_height > 0 else math.inf, -1
        for i in range(s.size[0] if s.size[0] > 1 else 0):
            if s.shares[i] > 0 and s.weights[i] / s.shares[i] < step:
                step, spent = max(s.weights[i] / s.shares[i], 0.0), i
        shift(s, step)
        weight += step
        if spent < 0:
            admit(s, p, squared_height, weight)
            return
        excess = max(excess - 2 * step * squared_height, 0.0)
        dismiss(s, spent)
