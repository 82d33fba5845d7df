"""The points that Clarkson's outer algorithm has kept, and the ball found for them so far."""

import math

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.matrix import Matrix, rows_of
from induce.geometry.distances import scale_for
from induce.geometry.points import LARGEST, Names, check_values
from induce.geometry.simplex import empty_simplex, start_at

_GRID = 2.0**-40


class Kept:
    """`points` are moved to the first of them, and scaled so that the largest coordinate nears 1.

    So the solvers lose no digits to a distant origin, and their tolerances are relative.
    """

    def __init__(self, X: Matrix, names: Names) -> None:
        self.X, self.names = X, names
        self.rows: Longs = np.empty(0, np.int64)
        self.values: Floats = np.empty((0, X.n_columns))
        self.scale = 0.0
        self.simplex = empty_simplex(X.n_rows, X.n_columns)

    def add(self, rows: Longs) -> None:
        """A point that is not finite violates every ball, so all such end up here."""
        values = rows_of(self.X, rows)
        if not abs(values).max() <= LARGEST:
            check_values(self.X, self.names)
        self.rows = np.concatenate([self.rows, rows])
        self.values = np.concatenate([self.values, values])
        self.points: Floats = np.subtract(self.values, self.values[0], order="C")
        scale = scale_for(float(abs(self.points).max()))
        self.points *= scale
        if scale != self.scale:
            self.scale = scale
            start_at(self.simplex, self.points, 0)

    @property
    def vertices(self) -> Longs:
        return self.simplex.vertices[: self.simplex.size[0]]

    def center(self) -> Floats:
        """In the user's coordinates. A rounder one is taken if it is as good, as 3 for 2.99..."""
        found = self.simplex.center
        both = np.array([np.rint(found / _GRID) * _GRID, found])
        reaches = np.square(self.points[self.vertices, None] - both).sum(axis=2).max(axis=0)
        center: Floats = self.values[0] + both[reaches.argmin()] / self.scale
        return center

    def support(self) -> tuple[Longs, Floats]:
        """Places among the kept points, in the order of their rows, and their convex weights."""
        vertices = self.vertices
        order = self.rows[vertices].argsort()
        order = order[self.simplex.weights[order] > 0]
        weights = self.simplex.weights[order]
        return vertices[order], weights / weights.sum()

    def lower_bound(self) -> float:
        """The root of the support's weighted variance. No smaller ball holds the support."""
        places, weights = self.support()
        points = self.points[places]
        mean = (points * weights[:, None]).sum(axis=0)
        return math.sqrt((np.square(points - mean).sum(axis=1) * weights).sum()) / self.scale
