"""The solver of the dual: it steers the rounds, shrinks, and chooses the precision."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.svm import rounds
from induce.svm.batch import attempt, find_intercepts
from induce.svm.dual import TALLY, Problems, Solutions, Variables
from induce.svm.points import Points, entry_cost
from induce.svm.workspace import SHARE, Workspace, tiles

# Amounts of work, in the rough nanoseconds of `entry_cost`.
PAUSE = 2e6  # between reports
BATCH = 2e7  # in the kernel matrix of problems that are solved in one call

Report = Callable[[float], bool]  # is told the fraction done, and returns True to stop


class UnboundedError(Exception):
    """The problem has no maximum."""


def solve(problems: Problems, start: Solutions, room: Workspace, report: Report) -> Solutions:
    """Improves `start` in place, and returns it."""
    space, limits, n = room.space, room.limits, len(start.b)
    whole_gram = float(np.diff(problems.ends).max()) ** 2 * space.cost
    if whole_gram < BATCH and space.is_smooth and not _is_unbounded(problems):
        state = room.state(problems, start.beta, start.gradient, space.rough)
        work = 2 * whole_gram + PAUSE
        plan = rounds.Plan(
            rounds.FEWEST_MEMBERS, limits.tol, limits.most_iterations, space.cost, work, math.inf
        )
        attempt(state, problems.ends, start, space.roughness, plan, room.scratch(space.rough))
    for k in np.flatnonzero(~start.converged).tolist():
        at = problems.span(k)
        run = _Run(room, problems.part(k), start.beta[at], start.gradient[at], start.iterations[k])
        start.converged[k] = run.finish(partial(_report_part, report, k, n))
        start.beta[at], start.gradient[at] = run.beta, run.gradient
        start.iterations[k] = run.t.iterations
    find_intercepts(problems, start)
    return start


def _report_part(report: Report, k: int, n: int, done: float) -> bool:
    return report((k + done) / n)


def _is_unbounded(problems: Problems) -> bool:
    return math.isinf(problems.high.max(initial=0)) and math.isinf(problems.low.min(initial=0))


class _Run:
    """One problem on its way. `beta` and `gradient` are as they were when all was last active."""

    def __init__(
        self, room: Workspace, problem: Problems, beta: Floats, gradient: Floats, iterations: int
    ) -> None:
        self.room, self.problem, self.limits = room, problem, room.limits
        self.beta, self.gradient, self.hard = beta, gradient, _is_unbounded(problem)
        self.tally = np.zeros(1, TALLY)
        self.t, self.size = self.tally[0], rounds.FEWEST_MEMBERS
        self.t.iterations = iterations
        self._activate_all(room.space.rough)
        self._refine(not room.space.is_smooth)

    def _activate_all(self, points: Points) -> None:
        state = self.room.state(self.problem, self.beta.copy(), self.gradient.copy(), points)
        self.state = state._replace(tally=self.tally)
        self.active: Ints | None = None  # all
        self.cost, self.restored_at = entry_cost(points), self.t.work
        self.t.members = self.t.hand = 0

    def finish(self, report: Report) -> bool:
        """Returns whether it converged."""
        t, limits, n = self.t, self.limits, len(self.beta)
        most_work = limits.patience + 2000 * n * n * self.cost if limits.max_iter < 0 else math.inf
        widest = done = 0.0
        while True:
            status = self._advance()
            if self._refine(status == rounds.STALLED):
                continue
            if status == rounds.CONVERGED and self.active is not None:
                self._restore()
                continue
            multiple = self._best_multiple() if self.hard else 1
            if status in (rounds.CONVERGED, rounds.STALLED):
                break
            if multiple != 1:  # going there makes an unbounded problem show quickly
                v, p = self.state.variables, self.problem.p
                v.beta[:], v.gradient[:] = v.beta * multiple, p - (p - v.gradient) * multiple
            gap = max(t.top - t.bottom, limits.tol)
            widest = max(widest, gap * 1.001)
            done = max(done, math.log(widest / gap) / math.log(widest / limits.tol))
            if report(done) or t.iterations >= limits.most_iterations or t.work > most_work:
                break
            self._resize()
        self._synchronise()
        return status == rounds.CONVERGED

    def _advance(self) -> int:
        """Some milliseconds of rounds."""
        room, state, t = self.room, self.state, self.t
        until, points = t.work + PAUSE, state.points
        plan = rounds.Plan(
            self.size, self.limits.tol, self.limits.most_iterations, self.cost, until, 2 * SHARE
        )
        while (status := rounds.run_rounds(state, plan, room.scratch(points))) == rounds.UPDATE_DUE:
            room.executor.map(
                lambda at: rounds.update_gradient(state, at.start, at.stop, room.scratch(points)),
                tiles(len(state.variables.beta), t.due),
            )
        return status

    def _refine(self, anyway: bool) -> bool:
        """Go over to float64, if float32 can no longer be trusted."""
        room, problem, v = self.room, self.problem, self.state.variables
        if self.state.points.values.dtype == np.float64:
            return False
        beta = self._whole(v.beta)
        if not anyway:
            errors = beta * room.space.roughness[problem.point]  # they add up as random ones do
            if errors @ errors < self.limits.tol**2:
                return False
        if (fine := room.space.fine(room.executor)) is self.state.points:
            return False
        self.gradient = problem.p - room.sums(fine, problem.point, beta, problem.point)
        self.beta = beta
        self._activate_all(fine)
        return True

    def _whole(self, beta: Floats) -> Floats:
        if self.active is None:
            return beta
        self.latest[self.active] = beta
        return self.latest

    def _resize(self) -> None:
        """Shrink when the idle variables have cost more than restoring them will."""
        v, t, n = self.state.variables, self.t, len(self.beta)
        rises, falls = v.beta < v.high, v.beta > v.low
        free = int(np.count_nonzero(rises & falls))
        # A problem that drags on is zigzagging between sets too small for its free variables.
        size = free if t.iterations > 5 * n else min(free, len(v.beta) // 16)
        size = size // 64 * 64 if len(v.beta) > rounds.MOST_MEMBERS else n
        self.size = min(max(size, rounds.FEWEST_MEMBERS), rounds.MOST_MEMBERS)
        restoring = np.count_nonzero(self._whole(v.beta)) * self.cost
        if not self.limits.shrinking or self.hard or t.row_work < 1.5 * restoring:
            return
        if self.active is not None and t.work - self.restored_at > 8 * restoring * n:
            self._restore()  # or a problem that lacks some support vectors is solved at length
            return
        needed = (rises & (v.gradient >= t.bottom)) | (falls & (v.gradient <= t.top))
        if 2 <= np.count_nonzero(needed) < 0.6 * len(needed):
            self._shrink(np.flatnonzero(needed).astype(np.int32))

    def _shrink(self, kept: Ints) -> None:
        v, old = self.state.variables, self.state.cache
        if self.active is None:
            self.beta, self.gradient, self.latest = v.beta, v.gradient, v.beta.copy()
        self.active = kept if self.active is None else self.active[kept]
        variables = Variables._make(array[kept] for array in v)
        cache = self.room.cache(len(kept), old.rows.dtype, len(self.beta))
        old.owner[:] = -1
        used = rounds.compact_cache(old, variables, kept, len(v.beta))
        cache.owner[:used] = old.owner[:used]
        self.t.hand, self.t.members = used % max(len(cache.owner), 1), 0
        self.state = self.state._replace(variables=variables, cache=cache)

    def _synchronise(self) -> None:
        """Bring `beta` and `gradient` up to date."""
        v, point = self.state.variables, self.problem.point
        if self.active is None:
            self.beta, self.gradient = v.beta, v.gradient
            return
        beta, idle = self._whole(v.beta), np.ones(len(point), np.bool_)
        idle[self.active] = False
        self.gradient[idle] -= self.room.sums(
            self.state.points, point, beta - self.beta, point[idle]
        )
        self.beta, self.gradient[self.active] = beta, v.gradient

    def _restore(self) -> None:
        self._synchronise()
        self._activate_all(self.state.points)

    def _best_multiple(self) -> float:
        """Of beta, where there is no box."""
        v, p = self.state.variables, self.problem.p
        with np.errstate(all="ignore"):
            if not (pull := p @ v.beta):
                return 1
            curvature, radius = v.beta @ (p - v.gradient), abs(self.state.working.diagonal).max()
            if not curvature > 1e-12 * pull**2 * radius:  # a margin under a millionth of the radius
                raise UnboundedError
        return float(pull / curvature)
