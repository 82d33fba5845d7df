"""What is done to each problem of a batch, with no return to Python between them."""

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.kernel import kernel
from induce.svm.dual import Problems, RowCache, Solutions, Variables
from induce.svm.gram import Scratch
from induce.svm.rounds import CONVERGED, Plan, State, run_rounds

_FINER = 2.0**-29  # the rounding of float64, beside that of float32


@kernel
def attempt(
    state: State, ends: Longs, solutions: Solutions, roughness: Floats, plan: Plan, s: Scratch
) -> None:
    """Give each problem some rounds, without shrinking. `state` has the variables of them all.

    A problem has converged only if its kernel values were precise enough to tell.
    """
    every, t = state.variables, state.tally[0]
    for k in range(len(ends) - 1):
        at, n = slice(ends[k], ends[k + 1]), ends[k + 1] - ends[k]
        v = Variables(
            every.point[at], every.low[at], every.high[at], every.beta[at], every.gradient[at],
            every.slot[at], every.round[at],
        )  # fmt: skip
        owner = state.cache.owner[: min(n, len(state.cache.rows) // max(n, 1))]
        for slot in range(len(owner)):
            owner[slot] = -1
        t.iterations = t.members = t.hand = t.work = 0
        cache = RowCache(state.cache.rows, owner)
        status = run_rounds(
            State(state.function, state.points, v, state.working, cache, state.tally), plan, s
        )
        noise = 0.0
        for a in range(n):
            noise += (v.beta[a] * roughness[v.point[a]]) ** 2
        solutions.iterations[k] = t.iterations
        solutions.converged[k] = status == CONVERGED and noise < plan.tol * plan.tol


@kernel
def find_intercepts(problems: Problems, solutions: Solutions) -> None:
    """The gradient of the free variables, or with none the middle of the range left open."""
    for k in range(len(problems.ends) - 1):
        total, free, top, bottom = 0.0, 0, -np.inf, np.inf
        for a in range(problems.ends[k], problems.ends[k + 1]):
            g, beta = solutions.gradient[a], solutions.beta[a]
            rises, falls = beta < problems.high[a], beta > problems.low[a]
            total, free = total + (g if rises & falls else 0.0), free + (rises & falls)
            top, bottom = max(top, g if rises else -np.inf), min(bottom, g if falls else np.inf)
        if top == -np.inf or bottom == np.inf:  # there is one side, or none
            top = bottom = top if top > -np.inf else bottom if bottom < np.inf else 0.0
        solutions.b[k] = total / free if free else (top + bottom) / 2


@kernel
def find_objectives(
    problems: Problems, solutions: Solutions, roughness: Floats, out: Floats
) -> None:
    """Of classifiers. Each row of `out` gets the primal, the dual and the margin.

    Where even float64 has too few digits, nothing has been shown, and the bounds say as much.
    """
    for k in range(len(out)):
        pull = norm = loss = worst = noise = 0.0  # norm is |w|^2
        for a in range(problems.ends[k], problems.ends[k + 1]):
            y, g, beta = problems.p[a], solutions.gradient[a], solutions.beta[a]
            shortfall, cost = max(y * (g - solutions.b[k]), 0.0), problems.high[a] - problems.low[a]
            noise += (beta * roughness[problems.point[a]] * _FINER) ** 2
            pull, norm = pull + y * beta, norm + beta * (y - g)
            loss += cost * shortfall if cost < np.inf else 0.0
            worst = max(worst, shortfall if cost == np.inf else 0.0)
        # A hard margin has no loss: w is scaled up until no row is within the margin.
        out[k, 0] = norm / (2 * (1 - worst) * (1 - worst)) + loss if worst < 1 else np.inf
        out[k, 1] = pull - norm / 2
        out[k, 2] = 1 / np.sqrt(norm) if norm > 0 else np.inf
        if noise > 0.01**2:
            out[k, 0], out[k, 1], solutions.converged[k] = np.inf, min(pull - norm / 2, 0.0), False
