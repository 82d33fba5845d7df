"""How `TableMixture` models each column, decided from a sample of the rows."""

import math
from dataclasses import dataclass

import numpy as np

from induce.core.arrays import Floats, Ints, Longs, totals
from induce.core.matrix import as_matrix
from induce.core.simd import LANES, padded
from induce.mixture.categoricals import Categoricals, Levels
from induce.mixture.family import Family, Mixture, Size
from induce.mixture.gaussians import Restraint, Shape, uncorrelated
from induce.mixture.numbers import Numbers, check_range
from induce.mixture.repeats import copies_in
from induce.mixture.rows import Rows, draw

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 20_000, 2_000, 1 << 20  # in the sample

# Each level costs every component a parameter. In a column with many, the rare ones share a level.
_MANY_LEVELS, _MOST_LEVELS, _COMMON = 20, 256, 50
_EMBEDDED_LEVELS = 16
_TIERS, _TIER, _GROWTH = 12, 0.05, 3.5  # values at most; the share of one; from step to step
_TAIL = 0.01  # of the rows at each end, which are drawn in before a column's scale is measured


def sample_of(rows: Rows, random: np.random.RandomState) -> tuple[Floats, Floats]:
    """Distinct rows and their weights, in an order that neither units nor shuffling changes."""
    size = min(max(MOST_CELLS // rows.X.n_columns, FEWEST_ROWS), MOST_ROWS)
    weights = rows.each_weight()
    if np.count_nonzero(weights) <= size:
        some = np.flatnonzero(weights)
        weights = weights[some]
    else:
        some = draw(weights, (np.arange(size) + random.random_sample(size)) / size)
        weights = np.full(size, min(1.0, rows.total / size))
    check_range(X := rows.take(some), some, np.arange(rows.X.n_columns))
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    places = np.nan_to_num((X - low) / np.where(high > low, high - low, 1), nan=-math.e / 2)
    keys = np.einsum("ij,j->i", places, np.random.default_rng(0).uniform(1, 2, X.shape[1]))
    X, weights = X[order := np.argsort(keys)], weights[order]
    differ = (X[1:] != X[:-1]) & ~(np.isnan(X[1:]) & np.isnan(X[:-1]))
    starts = np.flatnonzero(np.r_[True, differ.any(axis=1)])
    return X[starts], np.add.reduceat(weights, starts)


@dataclass(frozen=True)
class _Measure:
    column: int
    mean: float
    scale: float
    step: float  # between neighbouring values, usually
    grain: float  # the width of the interval that a value stands for
    known: float  # the share of the rows with a value


def _measure(column: int, values: Floats, counts: Floats, total: float) -> _Measure:
    """From a column's distinct values, and their counts.

    A value stands for an interval as wide as the usual step between values; and wide enough that
    the commonest value, spread over it, is no denser than the peak of one Gaussian over the column.
    """
    masses, known = counts / counts.sum(), counts.sum() / total
    low, high = values[draw(masses, np.array([_TAIL, 1 - _TAIL]))]
    drawn_in = values.clip(low, high) if low < high else values
    mean = float((masses * drawn_in).sum())
    scale = math.sqrt((masses * np.square(drawn_in - mean)).sum())
    steps = np.diff(values)
    beside = np.minimum(np.r_[np.inf, steps], np.r_[steps, np.inf])
    usual = beside[order := np.argsort(beside)][draw(masses[order], np.array(0.5 - 1e-9))]
    if len(values) <= min(_TIERS, counts.sum() / _TIERS):
        # Tiers such as 0, 5, 10 and 25 widen as they go, and have no valleys between them.
        for step in np.sort(beside[masses > _TIER]):
            usual = step if usual < step < _GROWTH * usual else usual
    return _Measure(
        column, mean, scale, usual, max(usual, masses.max() * scale * math.tau**0.5), known
    )


def _levels_of(counts: Floats) -> Longs:
    """Each code's level."""
    own = counts > 0
    if own.sum() > _MANY_LEVELS:
        least = max(min(_COMMON, counts.sum() / _COMMON), counts.sum() / _MOST_LEVELS)
        own = counts >= least
    return np.where(own, np.cumsum(own) - 1, own.sum() if counts[~own].any() else -1)


class Survey:
    """A column of two numbers is taken as categories, and one of a single value is left out."""

    def __init__(self, X: Floats, weights: Floats, n_categories: Ints) -> None:
        self.copies = copies_in(X, weights, n_categories)
        weights = weights / self.copies
        self.X, self.rows = X, Rows(as_matrix(X), weights)
        self.measures: list[_Measure] = []
        columns, maps, scales, shares, indicators = [], [], [], [], []
        for j, cells in enumerate(X.T):
            known = cells >= 0 if n_categories[j] else ~np.isnan(cells)
            values, codes = np.unique(cells[known], return_inverse=True)
            if len(values) < 2 or values[-1] - values[0] < 1e-100:
                continue
            counts = totals(codes, weights[known])
            if not n_categories[j] and len(values) > 2:
                self.measures.append(_measure(j, values, counts, self.rows.total))
                continue
            scale = values[0], values[1] - values[0]
            if n_categories[j]:
                scale, codes = (0, 1), cells[known].astype(np.int64)
                counts = totals(codes, weights[known], n_categories[j])
            if (levels := _levels_of(counts)).max() > 0:
                columns.append(j)
                maps.append(levels)
                scales.append(scale)
                shares.append(totals(levels[levels >= 0], counts[levels >= 0]) / counts.sum())
                indicators.append(_indicators(levels[codes], known, shares[-1]))
        self.numbers = Numbers(np.array([m.column for m in self.measures], np.int64))
        self.means, self.scales, self.steps, self.grains, self.known = (
            np.array([getattr(m, name) for m in self.measures])
            for name in ("mean", "scale", "step", "grain", "known")
        )
        gaps = np.isnan(X[:, self.numbers.columns]).sum(axis=1).astype(float)
        self._filling = float(np.mean(gaps**3 + 4 * gaps * len(self.measures)))
        self.categoricals = None
        if columns:
            overall = np.concatenate(shares)[:, None]
            self.categoricals = Categoricals(Levels.of(columns, maps, scales), overall, overall)
        standard = np.nan_to_num((X[:, self.numbers.columns] - self.means) / self.scales)
        self.embedding = np.hstack([standard.clip(-1e9, 1e9), *indicators])  # for k-means

    def size(self, mixture: Mixture, k: int) -> Size:
        """If it had k components. A correlated one solves for every row's missing values."""
        size = mixture.size(k)
        filling = self._filling * padded(k) / LANES if size.factoring else 0
        return size._replace(cycles=size.cycles + filling)

    def start(self, shape: Shape) -> Mixture:
        """One component, near the best."""
        families: list[Family] = [self.categoricals] if self.categoricals else []
        if self.measures:
            # Where a value is missing, EM carries the floor over from the last covariance.
            noise = np.square(self.grains) / 12 * (1 if shape == "diag" else self.known)
            pooling = 1 if shape == "diag" else 1 + len(self.measures) / 8
            restraint = Restraint(noise, pooling, noisy=True)
            variances = np.square(self.scales) + noise
            families.insert(
                0, uncorrelated(self.numbers, shape, self.means[None], variances, restraint)
            )
        return Mixture(np.ones(1), tuple(families))


def _indicators(levels: Longs, known: np.ndarray, shares: Floats) -> Floats:
    """A column for each common level, about its mean. Two levels need only one."""
    common = np.argsort(-shares.round(9), kind="stable")[
        : _EMBEDDED_LEVELS if len(shares) > 2 else 1
    ]
    indicators = np.zeros((len(known), len(common)))
    indicators[known] = (levels[:, None] == common) - shares[common]
    return indicators * (math.sqrt(2) if len(shares) > 2 else 2)
