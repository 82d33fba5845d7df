"""k-means, as a start for EM: greedy k-means++ seeds (Arthur and Vassilvitskii, 2007), then Lloyd.

A missing value adds nothing to a distance.
"""

import math
from collections.abc import Callable

import numpy as np

from induce.core.arrays import Floats
from induce.core.blocks import Executor
from induce.core.matrix import as_matrix
from induce.mixture.em import as_labelled, expect
from induce.mixture.family import Mixture
from induce.mixture.gaussians import Centroids, Restraint, centres_of, numbers_of
from induce.mixture.numbers import Numbers
from induce.mixture.rows import Rows, draw
from induce.mixture.scoring import log_joints

_TOLERANCE = 1e-4  # of the mean variance, for the centres' squared movement


class Space:
    """Rows of numbers, with Euclidean distances."""

    def __init__(self, rows: Rows, executor: Executor, layout: Numbers | None = None) -> None:
        self.rows, self.executor = rows, executor
        self.layout = layout or Numbers(np.arange(rows.X.n_columns))
        self.mean = np.zeros(rows.X.n_columns)
        everything = as_labelled(np.broadcast_to(0, len(rows)))
        for _ in range(2):  # the second time, about the mean
            statistics = expect(rows, self.around(self.mean[None]), executor, given=everything)
            self.known, first, second = statistics.sums[0][0][:, 0, : len(self.mean)]
            shift = first / np.maximum(self.known, 1e-300)
            self.mean = self.mean + shift
        self.variances = np.maximum(second - first * shift, 0) / np.maximum(self.known, 1e-300)

    def around(self, centres: Floats) -> Mixture:
        """Its likeliest component is the nearest centre."""
        padded, unit = centres_of(self.layout, centres), np.ones(centres.shape)
        family = Centroids(self.layout, "diag", padded, unit, Restraint(unit[0]))
        return Mixture(np.ones(len(centres)), (family,))

    def points(self, some: np.ndarray) -> Floats:
        points = self.rows.take(some)
        return np.where(np.isnan(points), self.mean, points)

    def squared_distances(self, centres: Floats) -> Floats:
        """(centres, rows)"""
        return np.multiply(
            log_joints(self.rows, self.around(centres), self.executor).T, -2, order="C"
        )

    def coreset(self, size: int, random: np.random.RandomState) -> "Space":
        """A weighted sample that stands for the rows (Bachem, Lucic and Krause, 2018).

        Half of it is drawn by distance from the mean, so that a small, far group is not missed.
        """
        if len(self.rows) <= size:
            return self
        weights, (distances,) = self.rows.each_weight(), self.squared_distances(self.mean[None])
        chances = 1 + distances / max(float(np.average(distances, weights=weights)), 1e-300)
        some = draw(weights * chances, (np.arange(size) + random.random_sample(size)) / size)
        rows = Rows(as_matrix(self.rows.take(some)), 1 / chances[some])
        return Space(rows, self.executor, self.layout)

    def seeds(self, k: int, random: np.random.RandomState, stop: Callable[[], bool]) -> Floats:
        """Each is the best of a few rows, drawn by their squared distance from the seeds so far."""
        weights, n_trials = self.rows.each_weight(), 2 + int(math.log(k))
        seeds = [self.points(draw(weights, random.random_sample(1)))]
        (nearest,) = self.squared_distances(seeds[0])
        while len(seeds) < k:
            chances = weights * nearest if (weights * nearest).any() else weights
            if stop():
                seeds += [self.points(draw(chances, random.random_sample(k - len(seeds))))]
                break
            trials = self.points(draw(chances, random.random_sample(n_trials)))
            distances = np.minimum(self.squared_distances(trials), nearest)
            best = int(np.einsum("tr,r->t", distances, weights).argmin())
            seeds, nearest = [*seeds, trials[best : best + 1]], distances[best]
        return np.vstack(seeds)

    def lloyd(self, centres: Floats, max_iter: int, stop: Callable[[], bool]) -> Floats:
        for _ in range(max_iter):
            mixture = self.around(centres)
            moved = mixture.maximised(expect(self.rows, mixture, self.executor, hard=True))
            family = numbers_of(moved)
            movement, centres = np.square(family.means - centres).sum(), family.means
            if stop() or movement <= _TOLERANCE * self.variances.mean():
                break
        return centres
