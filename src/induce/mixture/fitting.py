"""A Gaussian mixture of a given size: the starts that scikit-learn offers, restarts, sampling."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from induce.core import settings
from induce.core.arrays import Floats, Longs
from induce.core.blocks import Executor, Threads
from induce.core.errors import InputError, plural
from induce.core.steps import Steps
from induce.mixture.em import Run, as_labelled, fitted_to, run_em
from induce.mixture.family import Mixture
from induce.mixture.gaussians import (
    SHAPES,
    Restraint,
    Shape,
    check_size,
    form_of,
    gaussians,
    numbers_of,
    uncorrelated,
)
from induce.mixture.kmeans import Space
from induce.mixture.numbers import LARGEST, Numbers
from induce.mixture.posterior import as_table
from induce.mixture.rows import Rows
from induce.mixture.scoring import likeliest

_CORESET = 1 << 15  # rows; k-means runs on a sample of more
_LLOYD_ITERATIONS = 300


@dataclass(frozen=True)
class Options:
    n_components: int
    covariance_type: Shape
    tol: float
    reg_covar: float
    max_iter: int
    n_init: int
    init_params: str
    weights_init: Any
    means_init: Any
    precisions_init: Any

    def __post_init__(self) -> None:
        settings.check(
            self,
            n_components=settings.whole(1),
            covariance_type=settings.one_of(*SHAPES),
            tol=settings.number("a number from 0 up", lambda tol: tol >= 0),
            reg_covar=settings.NOT_NEGATIVE,
            max_iter=settings.whole(0),
            n_init=settings.whole(1),
            init_params=settings.one_of("kmeans", "k-means++", "random", "random_from_data"),
        )


def fit_gaussians(
    rows: Rows,
    options: Options,
    random: np.random.RandomState,
    steps: Steps,
    executor: Executor,
    watch: Callable[[int, Run], None],
    warm: tuple[Mixture, float] | None = None,
) -> Run:
    """The best of the restarts. `warm` is a mixture to go on from, and its last likelihood."""
    starts = _Starts(rows, options, random, steps, executor)
    n_runs, best = 1 if warm or starts.is_given else options.n_init, None
    for i in range(n_runs):

        def report(run: Run, i: int = i) -> bool:
            watch(i, run)
            fraction = (i + len(run.history) / options.max_iter) / n_runs
            return steps.report("EM", fraction, run.mixture if steps.snapshots else None)

        start, previous = (starts.resumed(warm[0]), warm[1]) if warm else (starts.next(), -math.inf)
        run = run_em(rows, start, options.tol, options.max_iter, executor, report, previous)
        if best is None or run.history[-1:] > best.history[-1:]:
            best = run
        if steps.stopped:
            break
    assert best is not None
    return best


class _Starts:
    def __init__(
        self,
        rows: Rows,
        options: Options,
        random: np.random.RandomState,
        steps: Steps,
        executor: Executor,
    ) -> None:
        self.rows, self.options, self.random, self.executor = rows, options, random, executor
        self.k, self.shape, d = options.n_components, options.covariance_type, rows.X.n_columns
        self.n_weighted = len(rows) if rows.weights is None else int(np.count_nonzero(rows.weights))
        n = max(self.n_weighted, int(rows.total))
        if n < max(self.k, 2):
            raise InputError(
                f"Expected n_samples >= n_components and at least 2, but there are "
                f"{plural(n, 'sample')} for {plural(self.k, 'component')}."
            )
        check_size(self.shape, self.k, d)
        self.stop = lambda: steps.report("k-means", 0)
        self.layout = Numbers(np.arange(d))
        self.restraint = Restraint(np.full(d, float(options.reg_covar)))
        self.weights = _checked(options.weights_init, "weights_init", (self.k,))
        self.means = _checked(options.means_init, "means_init", (self.k, d))
        given = _checked(options.precisions_init, "precisions_init", form_of(self.shape, self.k, d))
        self.covariances = None if given is None else _inverted(given, self.shape)
        if self.weights is not None and (
            self.weights.min() < 0 or abs(self.weights.sum() - 1) > 1e-6
        ):
            raise InputError("weights_init must hold numbers from 0 up that sum to 1.")
        self.is_given = all(p is not None for p in (self.weights, self.means, self.covariances))

    @cached_property
    def space(self) -> Space:
        return Space(self.rows, self.executor, self.layout)

    def _mixture(self, weights: Floats, means: Floats, covariances: Floats) -> Mixture:
        family = gaussians(self.layout, self.shape, means, covariances, self.restraint)
        return Mixture(weights, (family,))

    def resumed(self, mixture: Mixture) -> Mixture:
        old = numbers_of(mixture)
        if old.shape != self.shape or old.means.shape != (self.k, self.rows.X.n_columns):
            raise InputError(
                "warm_start needs the same n_components, covariance_type and columns as before."
            )
        return self._mixture(mixture.weights, old.means, old.covariances)

    def next(self) -> Mixture:
        parts = [self.weights, self.means, self.covariances]
        if not self.is_given:
            family = numbers_of(drawn := self._drawn())
            own = drawn.weights, family.means, family.covariances
            parts = [ours if part is None else part for part, ours in zip(parts, own, strict=True)]
        return self._mixture(*parts)  # type: ignore[arg-type]

    def _around(self, means: Floats, variances: Floats) -> Mixture:
        variances = np.where(variances > 0, variances, 1.0)
        family = uncorrelated(self.layout, self.shape, means, variances, self.restraint)
        return Mixture(np.full(self.k, 1 / self.k), (family,))

    def _drawn(self) -> Mixture:
        rows, space, method = self.rows, self.space, self.options.init_params
        if method == "random":
            start = self._around(np.tile(space.mean, (self.k, 1)), space.variances)
            return fitted_to(rows, start, self._at_random, Threads(1))  # the draws are in order
        if method == "random_from_data":
            chances = None if rows.weights is None else rows.weights / rows.total
            repeat = self.n_weighted < self.k
            seeds = space.points(self.random.choice(len(rows), self.k, repeat, chances))
        else:
            sample = space.coreset(max(_CORESET, 64 * self.k), self.random)
            seeds = sample.seeds(self.k, self.random, self.stop)
        if method != "kmeans":  # so narrow that the first E step gives each row to its nearest
            least = self.options.reg_covar or 1e-6 * space.variances.mean()
            return self._around(seeds, np.full(len(space.mean), least))
        centres = sample.lloyd(seeds, _LLOYD_ITERATIONS, self.stop)
        labels = likeliest(rows, space.around(centres), self.executor)
        start = self._around(centres, space.variances)
        return fitted_to(rows, start, as_labelled(labels), self.executor)

    def _at_random(self, span: slice, table: Floats) -> None:
        shares = self.random.uniform(size=(span.stop - span.start, self.k))
        as_table(shares / shares.sum(axis=1, keepdims=True), table)


def _checked(given: Any, name: str, form: tuple[int, ...]) -> Floats | None:
    if given is None:
        return None
    array = np.array(given, np.float64)
    if array.shape != form:
        raise InputError(f"{name} should have the shape {form}, but has {array.shape}.")
    if not (abs(array) <= (LARGEST if name == "means_init" else np.finfo(float).max)).all():
        raise InputError(f"{name} must hold finite numbers.")
    return array


def _inverted(precisions: Floats, shape: Shape) -> Floats:
    if shape in ("diag", "spherical"):
        if (precisions <= 0).any():
            raise InputError("precisions_init must be above 0.")
        return 1 / precisions
    try:
        if np.allclose(precisions, precisions.swapaxes(-1, -2)):
            return covariances_from(np.linalg.cholesky(precisions), shape)
    except np.linalg.LinAlgError:
        pass
    raise InputError("precisions_init must be symmetric and positive-definite.")


def covariances_from(roots: Any, shape: Shape) -> Floats:
    """Given that each precision is root @ root.T."""
    if shape in ("diag", "spherical"):
        return np.asarray(1 / np.square(roots))
    inverse = np.linalg.inv(roots)
    return np.asarray(inverse.swapaxes(-1, -2) @ inverse)


def sample(
    mixture: Mixture, covariances: Any, n: int, random: np.random.RandomState
) -> tuple[Floats, Longs]:
    """Rows, by component, and the component of each. `covariances` overrule the mixture's."""
    family = numbers_of(mixture)
    form = form_of(family.shape, len(mixture), family.d)
    if (own := _checked(covariances, "covariances_", form)) is not None:
        family = gaussians(family.layout, family.shape, family.means, own, family.restraint)
    counts = random.multinomial(n, mixture.weights / mixture.weights.sum())
    rows = random.standard_normal((n, family.d))
    for c, some in enumerate(np.split(rows, counts.cumsum()[:-1])):
        spread = family.spreads[min(c, len(family.spreads) - 1)]
        some[:] = some @ np.linalg.cholesky(spread).T if spread.ndim == 2 else some * spread**0.5
        some += family.means[c]
    return rows, np.repeat(np.arange(len(mixture)), counts)
