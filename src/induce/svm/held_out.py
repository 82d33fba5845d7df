"""Cross-validation inside a fit, to calibrate probabilities and to compare settings."""

import itertools

import numpy as np

from induce.core.arrays import Floats, Ints, totals
from induce.core.blocks import Executor
from induce.core.calibration import FOLDS, fit_slopes
from induce.svm.dual import Problems, Solutions
from induce.svm.pairs import Pairs, margins_of, pair_of_entry
from induce.svm.solver import Report, solve
from induce.svm.space import Space
from induce.svm.workspace import Limits, Workspace

_ROUGH = 0.02  # a tolerance far below the differences between folds
_CERTAIN = 100.0  # log-odds, against a class with no rows


class HeldOut:
    """With `warm`, the folds' solutions are kept, and each C begins from the one before."""

    def __init__(
        self, pairs: Pairs, space: Space, limits: Limits, folds: Ints, warm: bool = False
    ) -> None:
        self.pairs, self.space, self.folds, self.warm = pairs, space, folds, warm
        self.limits = limits._replace(tol=max(limits.tol, _ROUGH))
        self._last: dict[tuple[int, int], tuple[float, Solutions]] = {}

    def margins(self, C: float, report: Report, executor: Executor) -> Floats:
        """(n_classes - 1, n_points): by how much a point's class beats each other class."""
        pairs = self.pairs
        margins = np.empty((pairs.n_classes - 1, len(pairs.labels)))

        def learn(job: tuple[slice, int], room: Workspace, report: Report) -> None:
            batch, key = pairs.batch(job[0]), (job[0].start, job[1])
            out = self.folds[batch.member] == job[1]
            problems = batch.with_cost(C, out)
            start = Solutions.at_zero(problems)
            if key in self._last:
                before, last = self._last[key]
                start = _seeded(problems, last, C / before)
            solved = solve(problems, start, room, report)
            if self.warm:
                self._last[key] = C, solved
            margins[batch.row[out], batch.member[out]] = margins_of(problems, solved)[out]

        jobs = list(itertools.product(pairs.batches(self.space), range(FOLDS)))
        pairs.each(learn, jobs, self.space, self.limits, report, executor)
        return margins


def pair_slopes(pairs: Pairs, margins: Floats) -> Floats:
    """By pair, from decision values to log-odds."""
    rivals = len(margins)
    cases = totals(pairs.labels, pairs.weights)[pairs.labels]
    group = pair_of_entry(pairs.n_classes)[:, pairs.labels].ravel()
    arguments = np.tile(pairs.weights, rivals), np.tile(cases, rivals), group, len(pairs.sizes)
    slopes = fit_slopes(-margins.reshape(1, -1), *arguments)
    return np.where(pairs.sizes.all(axis=1), slopes, _CERTAIN)


def _seeded(problems: Problems, last: Solutions, growth: float) -> Solutions:
    """Where most multipliers were at the bound, they follow it (DeCoste and Wagstaff, 2000)."""
    owner, grown = problems.owners(), growth * last.beta
    bound = problems.low + problems.high
    bounded = abs(grown) >= abs(bound) * (1 - 1e-12)
    lean = np.bincount(owner, np.where(bounded, 1, -1) * (grown != 0), len(last.b))
    follows = (lean > 0)[owner] | (growth < 1)
    beta = np.where(follows, np.where(bounded, bound, grown), last.beta)
    gradient = np.where(follows, problems.p - growth * (problems.p - last.gradient), last.gradient)
    return Solutions.at(problems, beta, gradient)
