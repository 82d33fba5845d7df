"""From components to clusters: those with no valley of density between them are one.

Every peak and pass of two Gaussians lies on their ridgeline (Ray and Lindsay, 2005), so the whole
mixture's density is followed along the ridgelines of neighbours. Groups are then joined from the
highest pass down, unless the pass lies well below the lower of their peaks (persistence: Chazal,
Guibas, Oudot and Skraba, 2013). A broad, low component thus cannot chain two peaks together.

Gaussians side by side on a plateau have ripples between them that the rows do not. So a dip is
taken to be no deeper than the two components' own rows show it, along their discriminant.

Categories have no space between them, so their ridgeline runs through distributions q, and a
component p counts exp(-KL(q, p)) there. For Gaussians of one covariance that is the density.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Floats, Longs
from induce.core.blocks import Executor
from induce.core.matrix import as_matrix
from induce.mixture.categoricals import Categoricals
from induce.mixture.family import Mixture
from induce.mixture.gaussians import (
    AnyGaussians,
    Correlated,
    Gaussians,
    Independent,
    Restraint,
    gaussians,
)
from induce.mixture.numbers import Numbers
from induce.mixture.room import fresh
from induce.mixture.rows import Rows
from induce.mixture.scoring import likeliest, log_joints
from induce.mixture.survey import Survey

BACKGROUND = -1  # for a component that lies under several clusters
SHALLOW = 0.6  # a pass above this share of the lower peak is no valley
_CERTAINTY = 1.6  # standard errors, by which a valley must be deeper than chance would make it
_NEAR_PEAK = 0.4  # the share of a group's rows that its peak is measured by
_NEIGHBOURS, _IN_VIEW = 6, 10
_TUBE = 0.75  # the share of two components' rows that a tube between them holds
_FAINT = 0.1  # a background is lower than this share of any peak that it lies under
_BINS, _WINDOW = 24, 5  # from one mean to the other, and in one count
_DOUBT = 0.4  # standard errors, for each e-fold in the number of places where a dip could be
_PLACES = np.linspace(0, 1, 25)


class Pass(NamedTuple):
    height: float  # a log density
    top: float  # the highest point of a ridgeline with no dip
    a: int
    b: int


def clusters_of(mixture: Mixture, survey: Survey, executor: Executor) -> Longs:
    """Each component's cluster, or BACKGROUND."""
    k = len(mixture)
    if k == 1:
        return np.zeros(1, np.int64)
    terrain = _Terrain(mixture, survey, executor)
    passes, peaks = [], np.empty(k)
    for a, b in terrain.neighbours():
        heights = terrain.along(a, b)
        peaks[a], peaks[b] = heights[0], heights[-1]
        dips = (_rim(heights) - heights).max() > 1e-9
        passes.append(Pass(heights.min(), -math.inf if dips else heights.max(), a, b))

    def as_rows_show(one: Pass, among: Flags) -> Pass:
        ratio = terrain.dip_in_rows(one.a, one.b, among) if one.top == -math.inf else 0
        shown = min(peaks[one.a], peaks[one.b]) + math.log(ratio) if ratio else -math.inf
        return one._replace(height=max(one.height, shown))

    # The second look is between the groups of the first, with all their rows to go by.
    clusters, sizes = np.arange(k), mixture.weights * survey.rows.total
    for least in 2, 3:
        for i, one in enumerate(passes):
            among = np.isin(clusters, ends := clusters[[one.a, one.b]])
            if ends[0] != ends[1] and among.sum() >= least:
                passes[i] = as_rows_show(one, among)
        clusters = _joined(passes, peaks.copy(), sizes.copy())
    return np.where(terrain.background(clusters), BACKGROUND, clusters)


def _joined(passes: list[Pass], peaks: Floats, sizes: Floats) -> Longs:
    group = np.arange(len(peaks))
    for height, top, *ends in sorted(passes, reverse=True):
        a, b = group[ends]
        depth, size = min(peaks[a], peaks[b]) - height, min(sizes[a], sizes[b])
        if a != b and not _is_valley(depth, size, len(group)):
            group[group == b] = a
            peaks[a], sizes[a] = max(peaks[a], peaks[b], top), sizes[a] + sizes[b]
    return np.unique(group, return_inverse=True)[1]


def _rim(heights: Floats) -> Floats:
    """The level to which water would fill each place."""
    return np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])


def _is_valley(depth: float, size: float, k: int) -> bool:
    """Whether a fall of `depth` in log density parts off `size` rows, among k components.

    Counts at the peak and the pass are Poisson, so their roots differ with variance 1/2. The more
    components, the more chances of a false valley; but a very deep one is a wide, empty gap.
    """
    ratio = math.exp(-max(depth, 0))
    z_squared = (1 - math.sqrt(ratio)) ** 2 * 2 * _NEAR_PEAK * size
    is_clear = z_squared * max(1, depth / 3) > 2 * math.log(k)
    return ratio < SHALLOW and z_squared > _CERTAINTY**2 and is_clear


class _Terrain:
    def __init__(self, mixture: Mixture, survey: Survey, executor: Executor) -> None:
        self.mixture, self.survey, self.executor = mixture, survey, executor
        self.labels = likeliest(survey.rows, mixture, executor)
        self.numbers: AnyGaussians | None = None
        self.categories: Categoricals | None = None
        for family in mixture.families:
            if isinstance(family, Categoricals):
                self.categories, self.logs = family, np.log(family.probabilities)
                self.levels = family.layout.pack(survey.rows.X, slice(0, len(survey.rows)), fresh)
            elif isinstance(family, Gaussians):
                # With the floor, half a step: then the gaps between whole numbers are no valleys.
                self.numbers = _blurred(family, np.square(survey.steps) / 6)
                self.precisions = self.numbers.precisions
                values = survey.X[:, family.layout.columns]
                self.values = np.where(np.isnan(values), family.means[self.labels], values)
        self.distances, self.divergences = self._distances(), np.zeros((len(mixture),) * 2)
        if self.categories:
            crossed = self.logs.T @ self.categories.probabilities
            self.divergences = crossed.diagonal() - crossed  # [c, other] is KL(other, c)

    def _precision(self, c: int) -> Floats:
        assert self.numbers
        own: Floats = self.precisions if self.numbers.shape == "tied" else self.precisions[c]
        return own

    def _distances(self) -> Floats:
        """[c, other] is the Mahalanobis distance of the other's mean, under c."""
        squares = np.zeros((len(self.mixture),) * 2)
        for c in range(len(squares) if self.numbers else 0):
            assert self.numbers
            apart, precision = self.numbers.means - self.numbers.means[c], self._precision(c)
            pulls = apart @ precision if precision.ndim == 2 else apart * precision
            squares[c] = (pulls * apart).sum(axis=1)
        return np.sqrt(np.maximum(squares, 1e-18))

    def background(self, clusters: Longs) -> Flags:
        """The faint components that reach under the peak of another cluster than their own."""
        if not self.numbers:
            return np.zeros(len(clusters), bool)
        heights = self.mixture.log_weights + self.numbers.log_peaks
        tops = np.lexsort((heights, clusters))[np.bincount(clusters).cumsum() - 1]
        faint = heights[:, None] < heights[tops] + math.log(_FAINT)
        reach = np.square(self.distances[:, tops]) + 2 * self.divergences[:, tops]
        own = clusters[:, None] == np.arange(len(tops))
        under = faint & ~own & (reach < self.numbers.d + 4)
        return np.asarray(faint[own] & under.any(axis=1))

    def neighbours(self) -> list[tuple[int, int]]:
        """Each component's nearest, by about the squared distance in standard deviations.

        Broad components are near to all, and crowd out the narrow ones through which the highest
        passes run. So each also looks to those that are nearest by its own covariance alone.
        """
        mutual = 2 / (1 / self.distances + 1 / self.distances.T)
        pairs: set[tuple[int, int]] = set()
        for distances, most in (mutual, _NEIGHBOURS), (self.distances, _IN_VIEW):
            squares = np.square(distances) + self.divergences + self.divergences.T
            np.fill_diagonal(squares, np.inf)
            nearest = np.argsort(squares, axis=1, kind="stable")[:, :-1][:, :most].tolist()
            pairs |= {(min(a, b), max(a, b)) for a, own in enumerate(nearest) for b in own}
        return sorted(pairs)

    def along(self, a: int, b: int) -> Floats:
        """The log density from one component to the other."""
        joint = np.tile(self.mixture.log_weights, (len(_PLACES), 1))
        if self.numbers:
            points = Rows(as_matrix(self._ridgeline(a, b)), again=False)
            joint = log_joints(
                points, replace(self.mixture, families=(self.numbers,)), self.executor
            )
        if self.categories:
            layout = self.categories.layout
            logs = np.outer(self.logs[:, a], 1 - _PLACES) + np.outer(self.logs[:, b], _PLACES)
            logs -= np.log(layout.by_column(np.exp(logs)))[layout.column_of]
            between = np.exp(logs)
            joint += between.T @ self.logs - (between * logs).sum(axis=0)[:, None]
        return np.asarray(np.logaddexp.reduce(joint, axis=1))

    def dip_in_rows(self, a: int, b: int, among: Flags) -> float:
        """The count at the emptiest place between the two, as a share of that on its lower side.

        It counts the rows of the components `among` that are in a tube from one to the other.
        """
        own = np.flatnonzero(among[self.labels])
        labels, weights = self.labels[own], self.survey.rows.each_weight()[own]
        scores, ends = np.zeros(len(own)), np.zeros(2)
        if self.numbers:
            means = self.numbers.means - self.numbers.means[a]
            spreads = self.numbers.taking(np.array([a, b])).spreads.mean(axis=0)
            cells = self.values[own] - self.numbers.means[a]
            axis = np.linalg.solve(spreads, means[b]) if spreads.ndim == 2 else means[b] / spreads
            scores, ends = cells @ axis, means[[a, b]] @ axis
            if among.sum() > 2 and (theirs := (labels == a) | (labels == b)).any():
                pulls = cells @ np.linalg.inv(spreads) if spreads.ndim == 2 else cells / spreads
                aside = np.einsum("ij,ij->i", pulls, cells) - np.square(scores) / (ends[1] + 1e-300)
                weights = weights * (aside <= np.quantile(aside[theirs], _TUBE) + 1e-9)
        if self.categories:
            odds = self.logs[:, b] - self.logs[:, a]
            layout, levels = self.categories.layout, self.levels[own]
            usual = layout.by_column(self.categories.probabilities * odds[:, None]).T
            each = np.where(levels == layout.n_levels, usual[labels], np.r_[odds, 0][levels])
            scores, ends = scores + each.sum(axis=1), ends + usual[[a, b]].sum(axis=1)
        places = (scores - ends[0]) / max(ends[1] - ends[0], 1e-300)
        edge = (_WINDOW / 2 + 2) / _BINS
        counts, _ = np.histogram(places, _BINS + _WINDOW + 4, (-edge, 1 + edge), weights=weights)
        counts = np.convolve(counts, np.ones(_WINDOW), "valid")
        # The deepest of many places flatters a valley, so each count gives up some of its error.
        doubt, rim = _DOUBT * math.log(len(self.mixture)), _rim(counts)
        low, high = counts + doubt * np.sqrt(counts), rim - doubt * np.sqrt(rim)
        return float(np.min(low[high > 0] / high[high > 0], initial=1)) if (high > 0).any() else 0.0

    def _ridgeline(self, a: int, b: int) -> Floats:
        """Points that are about evenly spaced, however the two differ in width."""
        assert self.numbers
        start, apart = self.numbers.means[a], self.numbers.means[b] - self.numbers.means[a]
        if self.numbers.shape == "tied":
            return np.asarray(start + np.outer(_PLACES, apart))
        one, other = self._precision(a), self._precision(b)
        if not isinstance(self.numbers, Correlated):
            lengths, ratios, back = np.sqrt(one) * apart, other / one, None
        else:  # to axes along which the two are both uncorrelated
            root = self.numbers.roots[a, : len(start), : len(start)]
            factor = np.linalg.inv(root)
            ratios, axes = np.linalg.eigh(factor.T @ other @ factor)
            lengths, back = axes.T @ (root @ apart), factor @ axes
        ratios, squares = np.maximum(ratios, 1e-300), np.square(lengths) + 1e-300
        ratios = ratios * (squares.sum() / (ratios * squares).sum())
        pulls = np.outer(_PLACES, ratios)
        moves = lengths * pulls / (pulls + (1 - _PLACES)[:, None])
        return np.asarray(start + (moves / np.sqrt(one) if back is None else moves @ back.T))


def _blurred(family: Gaussians, blur: Floats) -> AnyGaussians:
    """Over its own columns alone."""
    added = blur if isinstance(family, Independent) else np.diag(blur)
    layout, restraint = Numbers(np.arange(family.d)), Restraint(np.ones(family.d))
    return gaussians(layout, family.shape, family.means, family.covariances + added, restraint)
