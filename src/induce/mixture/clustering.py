"""Clusters of a table's rows: search on a sample, refine on all rows, and join the components."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from induce.core import settings
from induce.core.arrays import Floats, Ints, Longs
from induce.core.blas import one_blas_thread
from induce.core.blocks import Executor
from induce.core.classifier import category_counts
from induce.core.errors import InputError, plural, warn
from induce.core.features import Feature
from induce.core.matrix import SPARSE, Matrix, as_matrix, rows_of
from induce.core.state import State, array_of, require
from induce.core.steps import Steps
from induce.mixture import scoring
from induce.mixture.categoricals import Categoricals
from induce.mixture.em import Run, as_labelled, fitted_to, run_em
from induce.mixture.evidence import MixtureEvidence
from induce.mixture.family import Mixture
from induce.mixture.gaussians import Gaussians, Shape, check_size
from induce.mixture.islands import with_islands
from induce.mixture.profiles import Profiles
from induce.mixture.rows import Rows
from induce.mixture.search import BUDGET, Search
from induce.mixture.states import mixture_from_state, mixture_to_state
from induce.mixture.survey import Survey, sample_of
from induce.mixture.valleys import BACKGROUND, clusters_of

MOST_COLUMNS, MOST_COMPONENTS, MOST_DENSE_CELLS = 20_000, 1000, 1 << 27

_SHAPES: tuple[Shape, ...] = "diag", "tied", "full"  # a sphere would depend on the units
_REFINING = 0.25  # of the search's budget
_TOLERANCE, _ITERATIONS = 1e-5, 300
_STRAY, _LOWEST = 12, 10  # by which a log density is below all but so many in the sample
_DOUBTFUL = 3.5  # rows of the sample
_STRAY_GROUPS, _STRAY_EFFORT = 12, 0.05
_ROWS_EACH = 3  # on average; in a tiny table, BIC would give every row a component


@dataclass(frozen=True)
class Options:
    n_components: Any = "auto"
    covariance_type: Any = "auto"
    max_components: int = 100
    merge: Any = "auto"
    budget: float = 1.0

    def __post_init__(self) -> None:
        size = settings.Rule(
            f"a whole number from 1 to {MOST_COMPONENTS:,}",
            lambda k: settings.whole(1).holds(k) and k <= MOST_COMPONENTS,
        )
        settings.check(
            self,
            n_components=settings.either(settings.one_of("auto"), size),
            covariance_type=settings.one_of("auto", *_SHAPES),
            max_components=size,
            merge=settings.either(settings.one_of("auto"), settings.FLAG),
            budget=settings.POSITIVE,
        )


@dataclass(frozen=True, eq=False)
class Clustering:
    """A mixture, and the cluster of each component. Clusters are numbered from the largest.

    A background component counts in the density, but has no say in which cluster a row is in.
    """

    mixture: Mixture
    clusters: Longs
    n_categories: Ints  # of each column; 0 for numbers
    profiles: Profiles

    @property
    def n_clusters(self) -> int:
        return len(self.profiles.sizes)

    @property
    def shape(self) -> Shape | None:
        return next((f.shape for f in self.mixture.families if isinstance(f, Gaussians)), None)

    @property
    def used_columns(self) -> list[int]:
        families = [f for f in self.mixture.families if isinstance(f, Gaussians | Categoricals)]
        return sorted(j for family in families for j in family.layout.columns.tolist())

    @cached_property
    def _foreground(self) -> tuple[Mixture, Longs]:
        return _foreground(self.mixture, self.clusters)

    def predict(self, X: Matrix, executor: Executor) -> Longs:
        mixture, clusters = self._foreground
        return scoring.likeliest(Rows(X, again=False), mixture, executor, clusters)

    def predict_proba(self, X: Matrix, executor: Executor) -> Floats:
        mixture, clusters = self._foreground
        return scoring.probabilities(Rows(X, again=False), mixture, executor, clusters)

    def to_state(self) -> State:
        mixture, profiles = mixture_to_state(self.mixture), vars(self.profiles)
        return {"mixture": mixture, "clusters": self.clusters, "profiles": profiles}

    @classmethod
    def from_state(cls, state: State, features: Sequence[Feature]) -> Self:
        mixture = mixture_from_state(state["mixture"], len(features))
        clusters = array_of(state, "clusters", np.int64, len(mixture))
        numbers, n_categories = (
            np.unique(clusters[clusters != BACKGROUND]),
            category_counts(features),
        )
        whole = len(numbers) and np.array_equal(numbers, np.arange(len(numbers)))
        require(whole and mixture.weights[clusters >= 0].any(), "a cluster has no component")
        profiles = Profiles.from_state(state["profiles"], len(numbers), n_categories)
        return cls(mixture, clusters, n_categories, profiles)


class Found(NamedTuple):
    clustering: Clustering
    evidence: MixtureEvidence
    labels: Longs
    chances: Floats  # of each row's own cluster


def find_clusters(
    X: Matrix,
    n_categories: Ints,
    weights: Floats,
    options: Options,
    random: np.random.RandomState,
    steps: Steps,
    executor: Executor,
) -> Found:
    rows = Rows(_dense(X), None if (weights == 1).all() else weights)
    if 2 * rows.total < (n := int(np.count_nonzero(weights))):
        warn(
            f"A weight says how many times a row counts, so these {n:,} rows count as only "
            f"{rows.total:,.6g}, and show fewer clusters. Scale shares to a mean of 1."
        )
    with one_blas_thread():
        survey = Survey(*sample_of(rows, random), n_categories)
        if survey.copies > 1:
            warn(
                "Most rows are repeated, or weighted, more than chance would have it. The clusters "
                f"are chosen as if there were {survey.rows.total:,.0f} rows."
            )
        sampled = rows.total > 1.001 * survey.copies * survey.rows.total
        shapes = _SHAPES if options.covariance_type == "auto" else [options.covariance_type]
        sizes = _sizes(options, survey)
        searching = steps.part(0.8) if not steps.snapshots else steps
        search = Search(survey, shapes, sizes, options.budget, random, searching, executor)
        mixture = search.best().mixture
        if sampled and sizes[0] <= len(mixture) < sizes[-1]:
            mixture = _with_strays(rows, search, mixture, n_categories)
        run = _refined(rows, survey, mixture, options.budget, steps, executor)
        merge = options.n_components == "auto" if options.merge == "auto" else options.merge
        clusters = clusters_of(run.mixture, survey, executor) if merge else np.arange(len(mixture))
        if merge and sampled and not steps.stopped:
            clusters = with_islands(clusters, run.mixture, rows, survey)
    mixture = replace(run.mixture, families=tuple(_reported(f) for f in run.mixture.families))
    densities, chances = np.empty((2, len(rows)))
    foreground, groups = _foreground(mixture, clusters)
    labels = scoring.likeliest(rows, foreground, executor, groups, densities, chances)
    if foreground is not mixture:
        densities = scoring.log_densities(rows, mixture, executor)
    rank = _ranks(labels, groups, foreground, weights)
    clusters, labels = np.where(clusters == BACKGROUND, BACKGROUND, rank[clusters]), rank[labels]
    near = _near(foreground, rank[groups], survey)
    profiles = Profiles.of(rows, labels, len(rank), n_categories, near, executor)
    limit = "the budget" if search.exhausted else None
    if len(sizes) > 1 and len(mixture) == options.max_components:
        limit = f"the limit of {plural(len(mixture), 'component')}"
    evidence = MixtureEvidence.of(
        run._replace(mixture=mixture),
        rows,
        scoring.log_likelihood(rows, densities),
        steps.stopped or searching.stopped,
        tried=tuple((*key, bic) for key, bic in sorted(search.tried.items())),
        searched_rows=survey.rows.total,
        limit=limit,
    )
    return Found(Clustering(mixture, clusters, n_categories, profiles), evidence, labels, chances)


def _foreground(mixture: Mixture, clusters: Longs) -> tuple[Mixture, Longs]:
    own = np.flatnonzero(clusters != BACKGROUND)
    return (mixture, clusters) if len(own) == len(mixture) else (mixture.taking(own), clusters[own])


def _dense(X: Matrix) -> Matrix:
    if X.n_columns > MOST_COLUMNS:
        raise InputError(
            f"There are {X.n_columns:,} columns, and the limit for clustering is "
            f"{MOST_COLUMNS:,}. Choose some, or reduce them first."
        )
    if X.layout == SPARSE and X.n_rows * X.n_columns <= MOST_DENSE_CELLS:
        return as_matrix(rows_of(X, slice(None)).toarray())
    return X


def _sizes(options: Options, survey: Survey) -> range:
    distinct, k = len(survey.X), options.n_components
    varied = bool(survey.measures or survey.categoricals)
    if k != "auto" and 1 < k <= distinct and not varied:
        raise InputError("No column tells the rows apart: each has one value, or none that recurs.")
    if k == "auto":
        most = max(int(survey.rows.total / _ROWS_EACH), 1)
        k = min(options.max_components, distinct, most) if varied else 1
    elif k > distinct:
        raise InputError(
            f"{plural(k, 'cluster')} cannot be made of {plural(distinct, 'distinct row')}. "
            "Ask for fewer."
        )
    elif options.covariance_type != "auto":
        check_size(options.covariance_type, k, len(survey.measures))
    return range(1 if options.n_components == "auto" else k, k + 1)


def _with_strays(rows: Rows, search: Search, mixture: Mixture, n_categories: Ints) -> Mixture:
    """Rows unlike any in the sample get components, or they would drag another out of place."""
    executor, random = search.executor, search.random
    # Not the very lowest, since the sample may hold a few of the strays.
    least = np.sort(scoring.log_densities(search.rows, mixture, executor))[:_LOWEST].max() - _STRAY
    labels = scoring.likeliest(
        rows, mixture, executor, densities=(densities := np.empty(len(rows)))
    )
    # A component of a sampled row or two says little of the rows that it stands for.
    doubtful = mixture.weights * search.rows.total < _DOUBTFUL
    if not (strays := ((densities < least) | doubtful[labels]) & (rows.each_weight() > 0)).any():
        return mixture
    own = Rows(as_matrix(rows.take(np.flatnonzero(strays))), rows.each_weight()[strays])
    survey, groups = Survey(*sample_of(own, random), n_categories), np.zeros(len(own), np.int64)
    if survey.measures:
        most = min(_STRAY_GROUPS, search.sizes[-1] - len(mixture), len(survey.X))
        steps = Steps(lambda step: search.steps.report(step.stage, 1))  # no snapshots of these
        among = Search(survey, ["diag"], range(1, most + 1), _STRAY_EFFORT, random, steps, executor)
        groups = scoring.likeliest(own, among.best().mixture, executor)
    labels[strays] = len(mixture) + groups
    kept, labels = np.unique(labels, return_inverse=True)
    larger = mixture.taking(np.where(kept < len(mixture), kept, 0))
    for _ in range(2):  # the second time, about their own mean
        larger = fitted_to(rows, larger, as_labelled(labels), executor)
    return larger


def _refined(
    rows: Rows, survey: Survey, mixture: Mixture, effort: float, steps: Steps, executor: Executor
) -> Run:
    """On the sample if that is the whole table, since its order is fixed and it has no repeats."""
    rows = survey.rows if survey.rows.total > 0.999_999 * rows.total else rows
    cycles = len(rows) * survey.size(mixture, len(mixture)).cycles
    most = int(min(max(_REFINING * effort * BUDGET / cycles, 2), _ITERATIONS))

    def report(run: Run) -> bool:
        snapshot = run.mixture if steps.snapshots else None
        return steps.report("refining", len(run.history) / most, snapshot)

    return run_em(rows, mixture, _TOLERANCE, most, executor, report)


def _reported(family: Any) -> Any:
    return family.unrestrained() if isinstance(family, Gaussians) else family


def _ranks(labels: Longs, clusters: Longs, mixture: Mixture, weights: Floats) -> Longs:
    """By size. The components' weights settle ties, so that the order of the rows does not."""
    sizes = np.bincount(labels, weights, int(clusters.max()) + 1)
    ties = np.bincount(clusters, mixture.weights)
    return np.argsort(np.lexsort((-ties.round(9), -(sizes / sizes.sum()).round(12))))


def _near(mixture: Mixture, clusters: Longs, survey: Survey) -> Floats:
    """A point in each cluster."""
    near = np.tile(np.nan_to_num(np.fmin.reduce(survey.X)), (int(clusters.max()) + 1, 1))
    for family in mixture.families:
        if isinstance(family, Gaussians):
            by_weight = np.argsort(mixture.weights)
            near[np.ix_(clusters[by_weight], family.layout.columns)] = family.means[by_weight]
    return near
