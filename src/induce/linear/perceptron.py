"""The perceptron: passes of Rosenblatt's rule, when to stop them, and which weights to keep."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from induce.core.arrays import Floats, Ints, Longs
from induce.core.blocks import Executor, spans
from induce.core.classifier import not_finite
from induce.core.matrix import Matrix
from induce.core.state import State, array_of, require
from induce.core.steps import Steps
from induce.linear.classes import Classes
from induce.linear.design import BLOCK, Design
from induce.linear.evidence import PerceptronEvidence
from induce.linear.hyperplanes import Hyperplanes
from induce.linear.options import VARIANTS, PerceptronOptions
from induce.linear.rosenblatt import AVERAGED, CURSOR, PLAIN, PLANE, POCKET, Group, Rule, learn
from induce.linear.rows import WORK, first_draw, row_work
from induce.linear.visits import by_value, hold_out, repeated

_ABREAST = 8  # hyperplanes that share a thread, and each fetch of a row
_STRETCH = 1 << 14  # entries that stay in the cache while they take turns
_EARLY_TOL = 1e-3  # for `early_stopping` without a `tol`


def fit_perceptron(
    X: Matrix,
    y: Ints,
    n_classes: int,
    weights: Floats,
    options: PerceptronOptions,
    steps: Steps,
    executor: Executor,
) -> tuple[Hyperplanes, PerceptronEvidence]:
    classes = Classes(np.bincount(y, weights, n_classes) > 0)
    design = Design(X, float(options.fit_intercept), executor, weights)
    return Training(design, y, classes, weights, options).run(steps)


@dataclass(frozen=True)
class Memory:
    """What is carried from one batch of rows to the next, beside the model."""

    draw: int
    last: Floats  # (n_planes, width) the weights that the rule moves; no rows if the model has them
    seen: Longs  # (len(last),) rows

    def to_state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        last = array_of(state, "last", np.float64, None, None)
        seen, draw = array_of(state, "seen", np.int64, len(last)), int(state["draw"])
        require(np.isfinite(last).all() and (seen >= 0).all(), "the memory is out of range")
        require(0 <= draw < 2**32, "the random state is out of range")
        return cls(draw, last, seen)


class Training:
    """Passes over one set of rows. A row of weight 2 is visited twice in each."""

    def __init__(
        self,
        design: Design,
        y: Ints,
        classes: Classes,
        weights: Floats,
        options: PerceptronOptions,
        start: Hyperplanes | None = None,
        memory: Memory | None = None,
    ) -> None:
        self.design, self.classes, self.options = design, classes, options
        self.y, self.variant = np.array(y, np.int32), VARIANTS.index(options.variant)
        rows = np.arange(len(y), dtype=np.int32)
        rows = by_value(design.X, self.y, design.executor) if options.shuffle else rows
        self.visits, self.shares = repeated(rows, weights)
        self.weights, self.held_out, self.tol = weights, None, options.tol
        if options.early_stopping:
            self.visits, held = hold_out(self.visits, y, options.validation_fraction, options.seed)
            self.weights, self.held_out = self._weights_of(self.visits), self._weights_of(held)
            self.tol = _EARLY_TOL if options.tol is None else options.tol
        self.rows = slice(None) if self.weights.all() else self.weights > 0
        self.radius = math.sqrt(design.norms[self.rows].max(initial=0))
        self.rounding = 4 * design.width * math.ulp(1) * self.radius  # of a score, if |w| is 1
        self.at = 0  # how far the pass under way has got
        self._begin(start, memory)

    def _weights_of(self, visits: Ints) -> Floats:
        counts = np.bincount(visits, minlength=len(self.y)).astype(np.float64)
        return counts * self.shares if len(self.shares) else counts

    def _begin(self, start: Hyperplanes | None, memory: Memory | None) -> None:
        self.W = model = self.classes.weights_of(start, self.design)
        self.planes = planes = np.zeros(len(model), PLANE)
        self.draw = memory.draw if memory else first_draw(self.options.seed)
        self.extra = np.zeros(
            model.shape if self.variant or self.options.penalty else (len(model), 0)
        )
        if self.variant != PLAIN and memory and memory.last.shape == model.shape:
            self.W, planes["seen"] = memory.last.copy(), memory.seen
            if self.variant == AVERAGED:
                self.extra = (self.W - model) * memory.seen[:, None]
        planes["positive"], planes["learning"], planes["scale"] = self.classes.positives, True, 1
        planes["rise"] = self.options.eta0 * self.classes.own_emphasis
        planes["fall"] = -self.options.eta0 * self.classes.rest_emphasis
        if start:
            planes["doubt"] = self.rounding * _lengths(self.W)
        self.from_zero = not (start and self.W.any())
        self.best = [-math.inf] * len(planes)  # merit, by which `tol` is judged
        self.idle = [0] * len(planes)  # passes since it last rose by `tol`
        if self.variant == POCKET:
            self.pocket = model.copy()
            self.fewest = [self._errors(k, w, self.weights) for k, w in enumerate(model)]

    def run(self, steps: Steps) -> tuple[Hyperplanes, PerceptronEvidence]:
        X, planes, n = self.design.X, self.planes, len(self.visits)
        judged = self.tol is not None or self.variant == POCKET
        task = partial(learn, X, self.y, self.shares, self._rule(judged, steps.snapshots))
        total, work = int(self.options.max_iter) * n, row_work(X)
        alone = steps.snapshots or (n if judged else total) * work * len(planes) < BLOCK
        abreast = max(1, len(planes) if alone else min(-(-len(planes) // 2), _ABREAST))
        groups = [self._group(part) for part in spans(len(planes), abreast)]
        at_once, done = WORK // (work * min(abreast, _ABREAST)) + 1, 0
        while n and (groups := [group for group in groups if group.planes["learning"].any()]):
            passes, mistakes = planes["passes"].tolist(), planes["mistakes"].tolist()
            self.design.executor.map(partial(task, visits=min(at_once, total - done)), groups)
            self.at = max(int(group.cursor["at"][0]) for group in groups)
            done = int(planes["passes"].max()) * n + self.at
            for k in np.flatnonzero(planes["passes"] > passes).tolist() if judged else ():
                self._judge(k)
            if not steps.snapshots or planes["mistakes"].tolist() != mistakes:
                snapshot = self._hyperplanes(self._last().copy()) if steps.snapshots else None
                if steps.report("learning", done / total, snapshot):
                    break
            if done >= total:
                break
        return self._finish(steps)

    def _rule(self, judged: bool, snapshots: bool) -> Rule:
        l1, l2 = (float(self.options.eta0) * strength for strength in self.options.strengths)
        return Rule(
            self.design.constant,
            self.variant,
            decay=max(1 - l2, 0.0),
            toll=l1,
            rounding=self.rounding * self.radius,
            shuffled=bool(self.options.shuffle),
            stretch=1 if snapshots else _STRETCH // row_work(self.design.X) + 1,
            pause_at_passes=judged,
            pause_at_mistakes=snapshots,
        )

    def _group(self, part: slice) -> Group:
        arrays = self.planes[part], self.W[part], self.extra[part]
        return Group(*arrays, self.visits.copy(), np.array([(0, self.draw)], CURSOR))

    def _last(self, which: slice = slice(None)) -> Floats:
        if not self.options.penalty:
            return self.W[which]
        W = self.W[which].copy()
        W[:, :-1] *= self.planes["scale"][which, None]
        return W

    def _seen(self) -> Longs:
        seen: Longs = self.planes["seen"] + self.at * self.planes["learning"]
        return seen

    def _kept(self, which: slice = slice(None)) -> Floats:
        if self.variant == AVERAGED:  # Freund and Schapire (1999)
            return self.W[which] - self.extra[which] / np.maximum(self._seen()[which, None], 1)
        return self.pocket[which] if self.variant == POCKET else self._last(which)

    def _margins(self, k: int, w: Floats) -> Floats:
        return self.design.margins(w, self.classes.signs(self.y, k))

    def _errors(self, k: int, w: Floats, weights: Floats) -> float:
        wrong = weights * (self._margins(k, w) <= 0)
        return float(self.classes.emphasised(wrong, self.y, k).sum())

    def _ratchet(self, k: int, w: Floats) -> None:
        """Weights go into the pocket only if they make fewer errors than those in it."""
        if (errors := self._errors(k, w, self.weights)) < self.fewest[k]:
            self.pocket[k], self.fewest[k] = w, errors

    def _judge(self, k: int) -> None:
        """After a pass of hyperplane k: fill its pocket, and retire it if it is not improving."""
        if self.variant == POCKET:
            self._ratchet(k, self.extra[k])
        if self.tol is None:
            return
        if self.held_out is not None:
            merit = -self._errors(k, self._kept(slice(k, k + 1))[0], self.held_out)
            merit /= self.held_out.sum()
        else:
            merit = -self.planes["loss"][k] / len(self.visits)
            if self.options.penalty:
                (l1, l2), coef = self.options.strengths, self._last(slice(k, k + 1))[0, :-1]
                merit -= l1 * np.abs(coef).sum() + l2 * np.square(coef).sum() / 2
        self.idle[k] = self.idle[k] + 1 if merit < self.best[k] + self.tol else 0
        self.best[k] = max(self.best[k], merit)
        if self.idle[k] >= self.options.n_iter_no_change:
            self.planes["learning"][k] = False

    def _hyperplanes(self, W: Floats) -> Hyperplanes:
        return self.classes.hyperplanes(W, self.design)

    def _finish(self, steps: Steps) -> tuple[Hyperplanes, PerceptronEvidence]:
        planes = self.planes
        if self.variant == POCKET:
            for k, w in enumerate(self.W):
                self._ratchet(k, w)
        W = self._kept()
        lengths = _lengths(W).tolist()
        if not math.isfinite(sum(lengths)):
            raise not_finite()

        def margin_of(k: int) -> float:
            least = self._margins(k, W[k])[self.rows].min(initial=math.inf)
            return float(least) / lengths[k] if lengths[k] else 0.0

        margins = self.design.each_class(margin_of, len(W), passes=1)
        margin, bound = min(margins, default=0.0) + 0.0, None
        if margin > 0 and self._novikoff_applies():
            bound = sum((self.radius / each) * (self.radius / each) for each in margins)
        return self._hyperplanes(W), PerceptronEvidence(
            converged=bool(planes["converged"].all()),
            passes=int((planes["passes"] + (self.at > 0) * planes["learning"]).max(initial=0)),
            mistakes=int(planes["mistakes"].sum()),
            margin=margin,
            radius=self.radius,
            mistake_bound=bound,
            stalled=not (planes["learning"] | planes["converged"]).all(),
            stopped_by=steps.stopped,
        )

    def _novikoff_applies(self) -> bool:
        """The theorem is about equal steps from zero."""
        even = not len(self.shares) or np.ptp(self.shares[self.rows]) == 0
        even = even and np.array_equal(self.planes["rise"], -self.planes["fall"])
        return bool(even and self.from_zero and not self.options.penalty)

    def memory(self) -> Memory:
        apart = slice(0 if self.variant == PLAIN else None)
        return Memory(first_draw(self.draw), self.W[apart].copy(), self._seen()[apart])


def _lengths(W: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("kj,kj->k", W, W))
    return lengths
