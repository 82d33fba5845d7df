"""The number of components and their shape, by BIC.

A ladder of sizes is started from k-means. The best of each shape is then improved by merging and
splitting components (after Ueda, Nakano, Ghahramani and Hinton, 2000), which undoes what EM cannot:
two components on one group and one over two. The budget counts work, not time.
"""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from induce.core.arrays import Floats, Longs, totals
from induce.core.blocks import Executor
from induce.core.matrix import as_matrix
from induce.core.steps import Steps
from induce.mixture.cuts import cuts_of
from induce.mixture.em import Given, Run, as_given, as_labelled, fitted_to, run_em
from induce.mixture.family import Mixture, Size
from induce.mixture.gaussians import Shape
from induce.mixture.kmeans import Space
from induce.mixture.rows import Rows
from induce.mixture.scoring import likeliest, probabilities
from induce.mixture.survey import Survey

T = TypeVar("T")

BUDGET = 1e10  # cycles, by the families' estimates
STAGE = "choosing the components"

_LADDER, _LEADER = 0.5, 0.75  # of the budget, for climbing; the best shape so far gets more
_OVERHEAD = 200_000  # cycles, for Python's part in an iteration
_TOLERANCE, _ITERATIONS = 3e-4, 40
_USUAL_ITERATIONS = 12
_SETBACKS = 3  # rungs in a row with no better BIC, after which a shape stops climbing
_TRIES = 3  # single moves of each kind that fail, before the search gives up on that kind
_RESTARTS = 4  # when the number of components is given
_MOST_CORRELATED = 1000  # columns, unless the shape was asked for


_BIC = attrgetter("bic")


class Fit(NamedTuple):
    bic: float
    shape: Shape
    mixture: Mixture


class Split(NamedTuple):
    gain: float  # in BIC, on the component's own rows
    component: int
    halves: Mixture


class Move(NamedTuple):
    merges: Sequence[tuple[int, int]] = ()
    splits: Sequence[Split] = ()


class Search:
    def __init__(
        self,
        survey: Survey,
        shapes: Sequence[Shape],
        sizes: range,
        effort: float,
        random: np.random.RandomState,
        steps: Steps,
        executor: Executor,
    ) -> None:
        self.survey, self.rows, self.sizes = survey, survey.rows, sizes
        self.random, self.steps, self.executor = random, steps, executor
        self.budget, self.spent, self.exhausted = effort * BUDGET, 0.0, False
        self.tried: dict[tuple[Shape, int], float] = {}  # the best BIC
        d = len(survey.measures)
        if len(shapes) > 1 and not 0 < d <= min(_MOST_CORRELATED, len(self.rows) / 2):
            shapes = ["diag"]  # with too few rows, a covariance would win by being singular
        elif len(shapes) > 1 and d == 1:
            shapes = ["tied", "diag"]
        everything = as_labelled(np.zeros(len(self.rows), int))
        self.singles = {shape: survey.start(shape) for shape in shapes}
        for shape in shapes:
            if shape == shapes[0] or self._affords(shape, sizes[0], _LADDER):
                self.singles[shape] = fitted_to(
                    self.rows, self.singles[shape], everything, executor
                )
            else:
                del self.singles[shape]

    def best(self) -> Fit:
        fits = sorted(self._climb(), key=_BIC)
        best = self._improved(fits[0])
        exhausted = self.exhausted
        for fit in fits[1:]:
            if self._affords(fit.shape, len(fit.mixture), 0.8) and self._is_rival(fit, best):
                best = min(best, self._improved(fit), key=_BIC)
        self.exhausted = exhausted
        return best

    def _is_rival(self, fit: Fit, best: Fit) -> bool:
        """One component has all its splits ahead of it, however far behind it is."""
        return len(fit.mixture) == 1 or fit.bic - best.bic < 0.1 * self.rows.total + 30

    def _is_hopeless(self, fit: Fit, best: Fit) -> bool:
        """With many columns, covariances may cost far more than they earn, at any size."""
        n, k = self.rows.total, len(fit.mixture)
        price = (fit.mixture.n_parameters - best.mixture.size(k).n_parameters) * math.log(max(n, 1))
        return price > 4 * n and fit.bic - best.bic > price / 2

    # Work

    def _affords(self, shape: Shape, k: int, share: float = 1.0) -> bool:
        """Whether a usual run stays within this share of the budget."""
        cost = _USUAL_ITERATIONS * _iteration(self.rows, self.survey.size(self.singles[shape], k))
        return self.spent + cost <= share * self.budget and not self.steps.stopped

    def _can_go_on(self, fit: Fit) -> bool:
        affords = self._affords(fit.shape, len(fit.mixture))
        self.exhausted |= not (affords or self.steps.stopped)
        return affords

    def _stop(self, run: Run | None = None) -> bool:
        snapshot = run.mixture if run and self.steps.snapshots else None
        return self.steps.report(STAGE, self.spent / self.budget, snapshot)

    def _run(self, rows: Rows, mixture: Mixture, iterations: int, goal: float = -math.inf) -> Run:
        tol = max(_TOLERANCE, 0.05 / max(rows.total, 1))
        report = self._stop if rows is self.rows else lambda _: self._stop()
        run = run_em(rows, mixture, tol, iterations, self.executor, report, goal=goal)
        size = self.survey.size(mixture, len(mixture))
        self.spent += (1 + len(run.history)) * _iteration(rows, size)
        return run

    def _fit(self, shape: Shape, k: int, given: Given, to_beat: float = math.inf) -> Fit:
        mixture, n = self.singles[shape].taking(np.zeros(k, int)), self.rows.total
        for _ in range(1 + (self.survey.known < 1).any()):
            mixture = fitted_to(self.rows, mixture, given, self.executor)
        run = self._run(self.rows, mixture, _ITERATIONS, (mixture.bic(0, n) - to_beat) / (2 * n))
        alive = np.flatnonzero(run.mixture.weights * n >= min(0.5, n / (2 * len(self.rows))))
        if self.sizes[0] <= len(alive) < k:
            run = self._run(self.rows, run.mixture.taking(alive), _ITERATIONS)
        fit = Fit(run.mixture.bic(run.history[-1] * n, n), shape, run.mixture)
        key = shape, len(fit.mixture)
        self.tried[key] = min(fit.bic, self.tried.get(key, math.inf))
        return fit

    # The ladder

    def _rungs(self) -> list[int]:
        least, most = self.sizes[0], self.sizes[-1]
        if least == most:
            return [least] * (_RESTARTS if least > 1 else 1)
        rungs = {base << power for base in (1, 3) for power in range(most.bit_length())}
        return sorted({least, most} | {k for k in rungs if least < k < most})

    def _climb(self) -> list[Fit]:
        space = Space(Rows(as_matrix(self.survey.embedding), self.rows.weights), self.executor)
        best: dict[Shape, Fit] = {}
        setbacks = dict.fromkeys(self.singles, 0)
        for k in self._rungs():
            labels = None
            for shape in sorted(setbacks, key=lambda s: best[s].bic if s in best else 0):
                leads = bool(best) and min(best.values(), key=_BIC).shape == shape
                if best and not self._affords(shape, k, _LEADER if leads else _LADDER):
                    continue
                labels = self._k_means(space, k) if labels is None else labels
                to_beat = best[shape].bic if shape in best else math.inf
                fit = self._fit(shape, k, as_labelled(labels), to_beat)
                best[shape] = fit if fit.bic < to_beat else best[shape]
                leader = min(best.values(), key=_BIC)
                if len(self.sizes) > 1:  # a gain too slow to catch up with the leader is none
                    gains = (
                        to_beat - fit.bic > (k >= 8) * (fit.bic - leader.bic) / 4
                        and fit.bic < to_beat
                    )
                    setbacks[shape] = 0 if gains else setbacks[shape] + 1
                if self._is_hopeless(fit, leader):
                    del setbacks[shape], best[shape], self.singles[shape]
                elif setbacks[shape] >= _SETBACKS + (k < 8):
                    del setbacks[shape]
        return list(best.values())

    def _k_means(self, space: Space, k: int) -> Longs:
        if k == 1:
            return np.zeros(len(self.rows), np.int64)
        centres = space.lloyd(space.seeds(k, self.random, self._stop), 8, self._stop)
        mixture = space.around(centres)
        self.spent += _USUAL_ITERATIONS * (len(self.rows) * mixture.cycles + k * _OVERHEAD / 4)
        return likeliest(space.rows, mixture, self.executor)

    # Merging and splitting

    def _improved(self, fit: Fit) -> Fit:
        while self._can_go_on(fit):
            better = next((f for f in self._neighbours(fit) if f.bic < fit.bic - 0.5), None)
            if better is None:
                break
            fit = better
        return fit

    def _neighbours(self, fit: Fit) -> Iterator[Fit]:
        shares = probabilities(self.rows, fit.mixture, self.executor)
        for move in self._moves(fit, shares):
            if not self._can_go_on(fit):
                return
            moved = self._moved(shares, move)
            yield self._fit(fit.shape, moved.shape[1], as_given(moved), fit.bic)
        for shape in self.singles:
            if shape != fit.shape and (k := len(fit.mixture)) > 1 and self._affords(shape, k):
                yield self._fit(shape, k, as_given(shares), fit.bic)

    def _moves(self, fit: Fit, shares: Floats) -> Iterator[Move]:
        """Many at once first, which saves rounds when the size is far from the best."""
        k, labels = len(fit.mixture), shares.argmax(axis=1)
        merges, n_likely = self._merges(shares, labels)
        yield from map(Move, _batches(merges, n_likely, k - self.sizes[0]))
        splits = self._splits(fit, labels)
        for batch in _batches(splits, sum(s.gain > 0 for s in splits), self.sizes[-1] - k):
            yield Move(splits=batch)
        for pair in merges[:_TRIES]:
            for split in [s for s in splits if s.component not in pair and s.gain > 0][:2]:
                yield Move([pair], [split])

    def _merges(self, shares: Floats, labels: Longs) -> tuple[list[tuple[int, int]], int]:
        """Disjoint pairs, by the share of the smaller that they contest; and how many stand out."""
        k, each = shares.shape[1], np.arange(len(shares))
        if k == 1:
            return [], 0
        first, weights = shares[each, labels], self.rows.each_weight()
        shares[each, labels] = -1
        runners = shares.argmax(axis=1)
        shares[each, labels] = first
        contested = totals(labels * k + runners, weights * first * shares[each, runners], k * k)
        contested, sizes = contested.reshape(k, k), weights @ shares
        # A component of a few rows is a candidate even if nothing contests them.
        overlap = (contested + contested.T + 0.1) / (np.minimum.outer(sizes, sizes) + 1e-9)
        pairs, taken = [], set()
        for place in np.argsort(-np.triu(overlap, 1), axis=None, kind="stable")[: k * (k - 1) // 2]:
            a, b = divmod(int(place), k)
            if a not in taken and b not in taken:
                pairs.append((a, b))
                taken |= {a, b}
        return pairs, sum(overlap[pair] > 0.06 for pair in pairs)

    def _splits(self, fit: Fit, labels: Longs) -> list[Split]:
        survey, splits = self.survey, []
        noise, n = np.square(survey.grains / survey.scales) / 12, self.rows.total
        for c in np.argsort(-fit.mixture.weights, kind="stable").tolist():
            own = np.flatnonzero(labels == c)
            if len(own) < 2 or not survey.embedding.size or not self._can_go_on(fit):
                continue
            rows = Rows(as_matrix(survey.X[own]), weights := self.rows.each_weight()[own])
            whole = self._run(rows, fit.mixture.taking(np.array([c])), 2)
            twins, runs = whole.mixture.taking(np.zeros(2, int)), []
            self.spent += 10 * _OVERHEAD + 60 * len(own) * survey.embedding.shape[1]
            for cut in cuts_of(survey.embedding[own], weights, noise):
                halves = fitted_to(rows, twins, as_labelled(cut.view(np.int8)), self.executor)
                runs.append(self._run(rows, halves, 6))
            if runs:
                run = max(runs, key=lambda run: run.history[-1])
                before, after = (r.mixture.bic(r.history[-1] * rows.total, n) for r in (whole, run))
                splits.append(Split(before - after, c, run.mixture))
        return sorted(splits, key=lambda split: -split.gain)

    def _moved(self, shares: Floats, move: Move) -> Floats:
        """The responsibilities after a move."""
        gone = {c for pair in move.merges for c in pair} | {s.component for s in move.splits}
        columns = [shares[:, [c for c in range(shares.shape[1]) if c not in gone]]]
        columns += [shares[:, [a]] + shares[:, [b]] for a, b in move.merges]
        for _, c, halves in move.splits:
            columns.append(shares[:, [c]] * probabilities(self.rows, halves, self.executor))
        return np.hstack(columns)


def _iteration(rows: Rows, size: Size) -> float:
    return len(rows) * size.cycles + 40 * size.n_parameters + size.factoring + _OVERHEAD


def _batches(ranked: Sequence[T], n_likely: int, most: int) -> Iterator[Sequence[T]]:
    """The likely ones together, then fewer and fewer, and then the first few alone."""
    n_likely = min(n_likely, most)
    while n_likely > 1:
        yield ranked[:n_likely]
        n_likely //= 3
    yield from ([one] for one in ranked[: _TRIES if most else 0])
