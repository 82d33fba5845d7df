"""The points that Clarkson's outer algorithm has kept, and the ball found for them so far."""

import math

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.kernel import kernel
from induce.core.matrix import Matrix, value
from induce.geometry.distances import LARGEST, scale_for
from induce.geometry.pivoting import NOISE
from induce.geometry.points import Names, check_values
from induce.geometry.simplex import empty_simplex, start_at

_GRID = 2.0**-30


class Kept:
    """`values` are as given. `points` are the same less the first, scaled so that the largest
    coordinate nears 1: the solvers lose no digits to a distant origin, and tolerances are relative.
    """

    def __init__(self, X: Matrix, names: Names) -> None:
        self.X, self.names = X, names
        self.rows: Longs = np.empty(0, np.int64)
        self.values = self.points = np.empty((0, X.n_columns))
        self.scale = 0.0
        self.simplex = empty_simplex(X.n_rows, X.n_columns)

    def add(self, rows: Longs) -> None:
        """A point that is not finite violates every ball, so all such end up here."""
        self.rows = np.concatenate([self.rows, rows])
        shape = len(self.rows), self.X.n_columns
        self.values, self.points = np.empty(shape), np.empty(shape)
        extent = _gather(self.X, self.rows, self.values, self.points)
        if extent == math.inf:
            check_values(self.X, self.names)
        scale = scale_for(extent)
        self.points *= scale
        if scale != self.scale:
            self.scale = scale
            start_at(self.simplex, self.points, 0)

    @property
    def vertices(self) -> Longs:
        return self.simplex.vertices[: self.simplex.size[0]]

    def center(self) -> Floats:
        """In the user's coordinates. Within its rounding of a short one, 2.99... becomes 3."""
        found = self.simplex.center
        short = np.rint(found / _GRID) * _GRID
        center: Floats = np.where(abs(short - found) < NOISE / 4, short, found) / self.scale
        center += self.values[0]
        return center

    def support(self) -> tuple[Longs, Floats]:
        """Places among the kept points, in the order of their rows, and their convex weights."""
        vertices = self.vertices
        order = self.rows[vertices].argsort()
        order = order[self.simplex.weights[order] > NOISE]  # a tie leaves a vertex with none
        weights = self.simplex.weights[order]
        return vertices[order], weights / weights.sum()

    def lower_bound(self) -> float:
        """The root of the support's weighted variance. No smaller ball holds the support."""
        places, weights = self.support()
        points = self.points[places]
        mean = (points * weights[:, None]).sum(axis=0)
        return math.sqrt((np.square(points - mean).sum(axis=1) * weights).sum()) / self.scale


@kernel
def _gather(X: Matrix, rows: Longs, values: Floats, points: Floats) -> float:
    """Returns the largest coordinate of `points`, or infinity if a value is out of range."""
    extent = 0.0
    for i in range(len(rows)):
        for j in range(X.n_columns):
            x = values[i, j] = value(X, rows[i], j)
            points[i, j] = x - values[0, j]
            extent = max(extent, abs(points[i, j]) if abs(x) <= LARGEST else math.inf)
    return extent
