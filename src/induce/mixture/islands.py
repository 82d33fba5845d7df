"""Groups too small for the sample to vouch for, judged on all the rows.

A component is an island if a moat around its own rows is nearly empty. One that only covers a
stretch of some tail has rows on either side.
"""

import math

import numpy as np
from scipy.special import chdtri

from induce.core.arrays import Floats, Longs
from induce.core.blocks import check_cancelled
from induce.mixture.family import Mixture
from induce.mixture.gaussians import AnyGaussians, numbers_of
from induce.mixture.rows import Rows
from induce.mixture.survey import Survey
from induce.mixture.valleys import BACKGROUND

_SMALL = 30  # rows of the sample
_FEWEST = 10  # rows of the table
_BEYOND = 0.005  # the share of a Gaussian's rows outside its shore
_MOAT, _VOLUME = (1, 2), 2.5  # its width in standard deviations; what it encloses, in islands
_NEARLY_EMPTY = 0.1  # of the island's rows
_CELLS = 1 << 18  # at a time


def with_islands(clusters: Longs, mixture: Mixture, rows: Rows, survey: Survey) -> Longs:
    """Each component's cluster, once the islands have their own."""
    if not survey.measures:
        return clusters
    numbers, small = numbers_of(mixture), mixture.weights * survey.rows.total < _SMALL
    fewest = _FEWEST * survey.copies
    absorbed = np.isin(clusters, [BACKGROUND, *clusters[~small]])
    shore, clusters = math.sqrt(chdtri(numbers.d, _BEYOND)), clusters.copy()
    outer = shore + float(np.clip(shore * (_VOLUME ** (1 / numbers.d) - 1), *_MOAT))
    for c in np.flatnonzero(small & absorbed & (mixture.weights * rows.total >= fewest)).tolist():
        root = _root(numbers, c, survey.steps)
        ashore = _distances(numbers.means - numbers.means[c], root) < outer
        if not small[ashore].all():
            continue
        inside, moat = _counts(rows, numbers, c, root, shore, outer)
        if inside >= fewest and moat < _NEARLY_EMPTY * inside:
            clusters[ashore & absorbed] = clusters.max() + 1
    own = clusters != BACKGROUND
    clusters[own] = np.unique(clusters[own], return_inverse=True)[1]
    return clusters


def _root(numbers: AnyGaussians, c: int, steps: Floats) -> Floats:
    """Of a precision that is blurred, so that a moat cannot lie between two whole numbers."""
    (spread,), blur = numbers.taking(np.array([c])).spreads, np.square(steps) / 6
    if spread.ndim == 1:
        return np.asarray((spread + blur) ** -0.5)
    return np.linalg.inv(np.linalg.cholesky(spread + np.diag(blur))).T


def _distances(apart: Floats, root: Floats) -> Floats:
    white = apart @ root if root.ndim == 2 else apart * root
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", white, white)))


def _counts(
    rows: Rows, numbers: AnyGaussians, c: int, root: Floats, shore: float, outer: float
) -> Floats:
    """The weight on the island, and in its moat. A row with a gap is in neither."""
    counts, weights, size = np.zeros(2), rows.each_weight(), 1 + _CELLS // rows.X.n_columns
    for start in range(0, len(rows), size):
        check_cancelled()
        some = np.arange(start, min(start + size, len(rows)))
        distances = _distances(rows.take(some)[:, numbers.layout.columns] - numbers.means[c], root)
        on = distances < shore
        counts += weights[some] @ np.c_[on, ~on & (distances < outer)]
    return counts
