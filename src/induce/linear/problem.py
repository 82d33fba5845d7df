"""A support vector problem, and how near to solved it is.

With x_i a row and the constant, y_i its sign and c_i its cost (C times its weight), it is to

    minimise over w    R(w) + sum c_i loss(1 - y_i w.x_i)

where R is |w|^2 / 2 or |w|_1, and loss(s) is max(0, s) or its square. Row i has the multiplier
c_i alpha_i, and the rows together pull w towards v = sum c_i alpha_i y_i x_i. The dual is to

    maximise over alpha    sum c_i (alpha_i - softness alpha_i^2 / 2) - R*(v),   0 <= alpha <= top

where R*(v) is |v|^2 / 2, or for L1 the constraint |v_j| <= 1. Every solver stops on the gap.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Floats
from induce.core.kernel import inner, kernel, reordered
from induce.linear.design import Design
from induce.linear.options import LinearSVMOptions


class Loss(NamedTuple):
    softness: float
    top: float


HINGE, SQUARED_HINGE = Loss(0.0, 1.0), Loss(0.5, math.inf)


class Outcome(NamedTuple):
    primal: float
    dual: float
    iterations: int
    converged: bool
    support: Flags  # (n_rows,)


class Progress:
    """The bounds that a solver has reached, and whether it should go on."""

    def __init__(self, options: LinearSVMOptions, report: Callable[[float], bool]) -> None:
        self.options, self.report = options, report
        self.primal, self.dual = math.inf, 0.0
        self.iterations = 0

    @property
    def gap(self) -> float:
        return self.primal - self.dual

    @property
    def converged(self) -> bool:
        return bool(self.gap <= self.options.tol * self.primal < math.inf)

    def interrupted(self) -> bool:
        """Reports the share of the iterations, or of the gap's digits, that is behind us."""
        digits = 0.0
        if 0 < self.gap < self.primal and self.options.tol < 1:
            digits = math.log(self.gap / self.primal) / math.log(self.options.tol)
        return self.report(max(digits, self.iterations / max(self.options.max_iter, 1)))

    def finished(self) -> bool:
        if self.converged or self.iterations >= self.options.max_iter:
            return True
        # Even after a stop, each class gets one iteration, so that its scores mean something.
        return self.iterations > 0 and self.interrupted()

    def outcome(self, support: Flags) -> Outcome:
        return Outcome(self.primal, self.dual, self.iterations, self.converged, support)


class Problem:
    """One class against the rest. Solvers change `w` in place, and keep the rest true to it."""

    def __init__(
        self, design: Design, signs: Floats, costs: Floats, w: Floats, progress: Progress
    ) -> None:
        self.design, self.signs, self.costs, self.progress = design, signs, costs, progress
        self.loss = HINGE if progress.options.loss == "hinge" else SQUARED_HINGE
        self.w = w
        self.margins = design.margins(w, signs) if w.any() else np.zeros(design.n)
        self.alpha = np.zeros(design.n)
        self.pull = np.zeros(design.width)  # v

    def measure(self, afresh: bool = False) -> None:
        """Evaluate both objectives; `afresh` if the margins may be out of step with w."""
        if afresh:
            self.margins = self.design.margins(self.w, self.signs)
        loss, linear, square = _sums(self.margins, self.alpha, self.costs, self.loss.softness)
        square *= self.loss.softness
        if self.progress.options.penalty == "l2":
            primal = loss + self.w.dot(self.w) / 2
            dual = linear - (square + self.pull.dot(self.pull)) / 2
        else:
            feasible = 1 / max(1.0, np.abs(self.pull).max())  # times alpha
            primal = loss + np.abs(self.w).sum()
            dual = feasible * linear - feasible**2 * square / 2
        # Multipliers of zero give a bound of zero, however far off the present ones are.
        self.progress.primal, self.progress.dual = float(primal), max(0.0, float(dual))


@inner
def loss_at(slack: float, softness: float) -> float:
    shortfall = slack if slack > 0 else 0.0
    return shortfall * shortfall if softness else shortfall


@reordered
def _add_up(margins: Floats, alpha: Floats, costs: Floats, softness: float) -> tuple[float, ...]:
    loss = linear = square = 0.0
    for i in range(len(margins)):
        loss += costs[i] * loss_at(1 - margins[i], softness)
        linear += costs[i] * alpha[i]
        square += costs[i] * alpha[i] * alpha[i]
    return loss, linear, square


@kernel
def _sums(margins: Floats, alpha: Floats, costs: Floats, softness: float) -> tuple[float, ...]:
    return _add_up(margins, alpha, costs, softness)
