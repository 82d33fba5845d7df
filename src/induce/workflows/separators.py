"""Fitting a kernel machine or hyperplanes to some rows of a table: code, tune, fit, calibrate.

All four see those rows alone, so cross-validation judges the tuning too.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints, totals
from induce.core.blocks import Executor
from induce.core.calibration import FOLDS, fit_slopes, held_out_loss
from induce.core.classifier import class_multipliers
from induce.core.errors import warn
from induce.core.matrix import as_array, as_matrix
from induce.core.sampling import sample
from induce.core.search import ascend
from induce.core.steps import TIME_LIMIT, Steps
from induce.workflows.coded import Coded
from induce.workflows.coding import Coding
from induce.workflows.folds import folds_for
from induce.workflows.learners import Request
from induce.workflows.preparation import Prepared
from induce.workflows.reliance import reliance

MOST_TUNED = 20_000  # rows on which hyperplanes are tuned
LEAST_C, C_STEP, C_STEPS = 2.0**-8, 4.0, 8


class Rows(NamedTuple):
    vectors: Any
    y: Ints
    weights: Floats
    emphasis: Floats  # by class
    folds: Ints  # for tuning

    @property
    def costs(self) -> Floats:
        return self.weights * self.emphasis[self.y]

    def take(self, rows: Any) -> "Rows":
        return Rows(
            self.vectors[rows], self.y[rows], self.weights[rows], self.emphasis, self.folds[rows]
        )

    def right(self, separator: Any, executor: Executor) -> float:
        """The weight of the rows that it predicts."""
        right = separator.predict(as_matrix(self.vectors), executor) == self.y
        return float(right @ self.costs)


class Found(NamedTuple):
    separator: Any
    evidence: Any
    slope: float | None
    chosen: dict[str, float]


Method = Callable[[Rows, Request, Steps, Steps, Executor], Found]


def fit_coded(
    method: Method,
    data: Prepared,
    request: Request,
    some: Ints | None,
    steps: Steps,
    executor: Executor,
) -> tuple[Coded, Any]:
    e = data.examples
    rows = e.rows(some)
    table, y, weights = as_array(e.X)[rows], e.y[rows], e.weights[rows]
    local = getattr(request.options, "kernel", "linear") != "linear"
    coding = Coding.learn(table, weights, data.features, local)
    cases = totals(y, weights, e.n_classes)
    emphasis = class_multipliers(request.class_weight, range(e.n_classes), cases)
    # Related rows stay together here too, or tuning would reward remembering them.
    folds = folds_for(data, rows, FOLDS - bool(data.time), request.seed, executor).fold_of
    coded, tuning = Rows(coding.apply(table), y, weights, emphasis, folds), steps.part(0.5)
    separator, evidence, slope, chosen = method(coded, request, tuning, steps, executor)
    shares = np.zeros(len(data.features))
    if some is None:
        about = coding.sources, len(shares), request.seed, bool(steps.stopped)
        shares = reliance(separator, coded.vectors, *about, executor)
        if hasattr(separator, "support"):
            separator = replace(separator, support=rows[separator.support])
        if tuning.stopped:
            cause = steps.stopped or tuning.stopped
            evidence = replace(evidence, stopped_by=cause)
            warn(f"Tuning and calibration were cut short by {cause}.")
    return Coded(e.n_categories, coding, separator, slope, chosen, shares), evidence


def kernel_machine(
    rows: Rows, request: Request, tuning: Steps, steps: Steps, executor: Executor
) -> Found:
    from induce.svm.training import Training
    from induce.svm.tuning import tune

    def training_on(rows: Rows) -> Training:
        X = as_matrix(rows.vectors)
        return Training(X, rows.y, rows.weights, rows.emphasis, request.options, executor)

    options, training = request.options, training_on(rows)
    tuned = [name for name in request.tuned if name == "C" or options.kernel != "linear"]
    C, gamma = (None if name in tuned else getattr(options, name) for name in ("C", "gamma"))
    choice = tune(training, C, gamma, rows.folds, tuning, executor)
    machine, evidence = training.fit(choice.C, choice.gamma, steps, executor)
    if (
        steps.stopped == TIME_LIMIT
        and not evidence.converged
        and len(choice.rows) < len(rows.y) / 2
    ):
        # Half a solution can be much worse than a whole one for fewer rows, which is quick.
        small, proof = training_on(rows.take(choice.rows)).fit(
            choice.C, choice.gamma, Steps(), executor
        )
        rest = np.delete(np.arange(len(rows.y)), choice.rows)
        others = rows.take(rest[:: 1 + len(rest) // 2000])
        if others.right(small, executor) > others.right(machine, executor):
            warn(f"There was time to finish the SVM only for {len(choice.rows):,} of the rows.")
            machine = replace(small, support=choice.rows[small.support])
            evidence = replace(proof, converged=False, stopped_by=steps.stopped)
    chosen = {name: getattr(choice, name) for name in tuned}
    return Found(replace(machine, slopes=choice.slopes), evidence, None, chosen)


def linear_svm(
    rows: Rows, request: Request, tuning: Steps, steps: Steps, executor: Executor
) -> Found:
    from induce.linear.svm import fit_linear_svm

    def fit(rows: Rows, options: Any, steps: Steps, start: Any) -> tuple[Any, Any]:
        X, n_classes = as_matrix(rows.vectors), len(rows.emphasis)
        return fit_linear_svm(X, rows.y, n_classes, rows.costs, options, steps, executor, start)

    options, trial = request.options, _Trial(rows, fit, request.seed, tuning, executor)
    costs = (
        LEAST_C * C_STEP ** np.arange(C_STEPS) / rows.weights.mean()
        if request.tuned
        else [options.C]
    )
    rough = replace(options, tol=max(options.tol, 0.01))
    best = ascend(lambda step: trial.loss(replace(rough, C=costs[step])), len(costs))
    planes, evidence = fit(rows, replace(options, C=costs[best]), steps, trial.planes[best][0])
    return Found(
        planes,
        evidence,
        trial.slope(best, planes),
        dict.fromkeys(request.tuned, float(costs[best])),
    )


def perceptron(
    rows: Rows, request: Request, tuning: Steps, steps: Steps, executor: Executor
) -> Found:
    from induce.linear.perceptron import fit_perceptron

    def fit(rows: Rows, options: Any, steps: Steps, _: Any) -> tuple[Any, Any]:
        X, n_classes = as_matrix(rows.vectors), len(rows.emphasis)
        return fit_perceptron(X, rows.y, n_classes, rows.costs, options, steps, executor)

    trial = _Trial(rows, fit, request.seed, tuning, executor)
    trial.loss(request.options)
    planes, evidence = fit(rows, request.options, steps, None)
    return Found(planes, evidence, trial.slope(0, planes), {})


class _Trial:
    """Cross-validates hyperplanes on a sample. Each setting begins from the one before."""

    def __init__(
        self,
        rows: Rows,
        fit: Callable[..., tuple[Any, Any]],
        seed: int,
        steps: Steps,
        executor: Executor,
    ) -> None:
        self.rows = rows.take(
            sample(rows.y, MOST_TUNED / len(rows.y), 2 * FOLDS, np.random.default_rng(seed))
        )
        self.fit, self.steps, self.executor = fit, steps, executor
        self.vectors, self.costs = as_matrix(self.rows.vectors), self.rows.costs
        self.planes: list[list[Any]] = []  # by setting and fold
        self.gaps: list[Floats] = []  # by setting: how far each rival outscores a row's own class

    def _scores(self, planes: Any) -> tuple[Floats, float]:
        """Of every class, and their typical size, which differs from fit to fit."""
        scores = planes.scores(self.vectors, self.executor)
        scores = np.column_stack([0 * scores, scores]) if scores.shape[1] == 1 else scores
        return scores, float(np.ptp(scores, axis=1).mean()) or 1.0

    def loss(self, options: Any) -> float:
        if self.gaps and self.steps.stopped:
            return np.inf
        rows, scores = self.rows, np.zeros((len(self.rows.y), len(self.rows.emphasis)))

        def fit(k: int) -> Any:
            out = rows.folds == k
            if out.all() or not out.any():
                return None
            steps = Steps(lambda _: self.steps.report("tuning", len(self.gaps) / C_STEPS))
            planes, _ = self.fit(
                rows.take(~out), options, steps, self.planes[-1][k] if self.planes else None
            )
            found, size = self._scores(planes)
            scores[out] = found[out] / size
            return planes

        self.planes.append(self.executor.map(fit, range(FOLDS)))
        own = np.arange(scores.shape[1]) == rows.y[:, None]
        self.gaps.append(scores[~own].reshape(len(own), -1).T - scores[own])
        return held_out_loss(self.gaps[-1].max(axis=0, keepdims=True), self.costs)

    def slope(self, setting: int, planes: Any) -> float:
        y, gaps = self.rows.y, self.gaps[setting]
        cases = totals(y, self.costs)[y]
        return float(fit_slopes(gaps, self.costs, cases, 0 * y, 1)[0]) / self._scores(planes)[1]
