"""The perceptron: passes of Rosenblatt's rule, when to stop them, and which weights to keep."""

import math

import numpy as np

from induce.core.arrays import Flags, Floats, Ints
from induce.core.blocks import Executor, spans
from induce.core.classifier import not_finite
from induce.core.errors import InputError
from induce.core.matrix import Matrix
from induce.core.steps import Steps
from induce.linear.design import BLOCK, Design, signs_of
from induce.linear.evidence import PerceptronEvidence
from induce.linear.hyperplanes import Hyperplanes, assemble, positive_classes
from induce.linear.memory import Memory
from induce.linear.options import PerceptronOptions
from induce.linear.rosenblatt import AVERAGED, CURSOR, PLANE, POCKET, Group, Rule, learn
from induce.linear.rows import WORK, first_draw, row_work

_VARIANTS = ["plain", "averaged", "pocket"]
_ABREAST = 8  # hyperplanes that share a thread, and each fetch of a row
_MOST_REPEATS = 16  # visits to the average row in a pass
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
    present = np.bincount(y, weights, n_classes) > 0
    memory = Memory.of(np.zeros((len(positive_classes(present)), X.n_columns + 1)), options)
    return Training(X, y, present, weights, options, memory, executor).run(steps)


class Training:
    """Passes over one set of rows, which bring `memory` up to date.

    A row of weight 2 is visited twice in each pass. `emphasis` scales each class's steps instead.
    """

    def __init__(
        self,
        X: Matrix,
        y: Ints,
        present: Flags,
        weights: Floats,
        options: PerceptronOptions,
        memory: Memory,
        executor: Executor,
        emphasis: Floats | None = None,
    ) -> None:
        self.options, self.memory, self.executor, self.present = options, memory, executor, present
        self.design = Design(X, float(options.fit_intercept), weights, executor)
        memory.moments = memory.moments.joined(self.design.moments)
        self.spreads = memory.moments.spreads()
        self.y, self.positives = np.array(y, np.int32), positive_classes(present)
        if emphasis is not None:
            weights = weights * (emphasis[y] > 0)
        self.held_out = _hold_out(y, weights, options) if options.early_stopping else None
        self.weights = weights if self.held_out is None else weights - self.held_out
        self.order, shares = _visits(self.weights)
        self.rates = options.eta0 * (shares if emphasis is None else shares * emphasis[y])
        self.from_zero = not memory.W.any()

        self.planes = np.zeros(len(self.positives), PLANE)
        self.planes["positive"], self.planes["seen"] = self.positives, memory.seen
        self.planes["learning"] = self.planes["scale"] = 1
        self.variant = _VARIANTS.index(options.variant)
        self.extra = memory.kept if self.variant == AVERAGED else np.zeros(memory.W.shape)
        self.tol = _EARLY_TOL if options.tol is None and options.early_stopping else options.tol
        self.best = [-math.inf] * len(self.planes)  # merit, by which `tol` is judged
        self.idle = [0] * len(self.planes)  # passes since it last rose by `tol`
        if self.variant == POCKET:
            self.pocket = memory.kept
            self.fewest = [self._errors(k, w, self.weights) for k, w in enumerate(self.pocket)]

    def run(self, steps: Steps) -> tuple[Hyperplanes, PerceptronEvidence]:
        options, X, planes, n = self.options, self.design.X, self.planes, len(self.order)
        l1, l2 = (float(options.eta0) * strength for strength in options.strengths)
        judged = self.tol is not None or self.variant == POCKET
        pauses = judged, steps.snapshots
        rule = Rule(
            self.design.constant, self.variant, max(1 - l2, 0.0), l1, bool(options.shuffle), *pauses
        )
        total = int(options.max_iter) * n
        alone = steps.snapshots or (n if judged else total) * row_work(X) * len(planes) < BLOCK
        groups = self._groups(len(planes) if alone else min(-(-len(planes) // 2), _ABREAST))
        at_once, done = WORK // (row_work(X) * min(len(planes) + 1, _ABREAST)) + 1, 0
        while n and (groups := [group for group in groups if group.planes["learning"].any()]):
            visits, mistakes = min(at_once, total - done), planes["mistakes"].sum()
            before = planes["passes"].tolist()
            self.executor.map(lambda g, v=visits: learn(X, self.y, self.rates, rule, g, v), groups)  # type: ignore[misc]
            self.at = max(int(group.cursor["at"][0]) for group in groups)
            done = int(planes["passes"].max()) * n + self.at
            for k in np.flatnonzero(planes["passes"] > before).tolist() if judged else ():
                self._judge(k)
            if steps.snapshots and planes["mistakes"].sum() == mistakes:
                stop = done >= total
            else:
                snapshot = self._hyperplanes(self._last()) if steps.snapshots else None
                stop = steps.report("learning", done / total, snapshot) or done >= total
            if stop:
                break
        return self._finish(steps)

    at = 0  # how far the pass under way has got

    def _groups(self, size: int) -> list[Group]:
        groups = []
        for part in spans(len(self.planes), size):
            cursor = np.array([(0, self.memory.draw)], CURSOR)
            arrays = self.planes[part], self.memory.W[part], self.extra[part]
            groups.append(Group(*arrays, self.order.copy(), cursor))
        return groups

    def _last(self, which: slice = slice(None)) -> Floats:
        W = self.memory.W[which].copy()
        if self.options.penalty:
            W[:, :-1] *= self.planes["scale"][which, None]
        return W

    def _seen(self) -> Floats:
        return self.planes["seen"] + float(self.at) * self.planes["learning"]  # type: ignore[no-any-return]

    def _kept(self, which: slice = slice(None)) -> Floats:
        if self.variant == POCKET:
            return self.pocket[which]
        if self.variant == AVERAGED:  # Freund and Schapire (1999)
            return self.memory.W[which] - self.extra[which] / np.maximum(
                self._seen()[which, None], 1
            )
        return self._last(which)

    def _margins(self, k: int, w: Floats) -> Floats:
        return self.design.margins(w, signs_of(self.y, self.positives[k]))

    def _errors(self, k: int, w: Floats, weights: Floats) -> float:
        return float((weights * (self._margins(k, w) <= 0)).sum())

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
            merit = -self.planes["loss"][k] / len(self.order)
            if self.options.penalty:
                (l1, l2), coef = self.options.strengths, self._last(slice(k, k + 1))[0, :-1]
                merit -= l1 * np.abs(coef).sum() + l2 * np.square(coef).sum() / 2
        self.idle[k] = self.idle[k] + 1 if merit < self.best[k] + self.tol else 0
        self.best[k] = max(self.best[k], merit)
        if self.idle[k] >= self.options.n_iter_no_change:
            self.planes["learning"][k] = False

    def _hyperplanes(self, W: Floats) -> Hyperplanes:
        return assemble(W, self.design.constant, self.present, self.spreads)

    def _finish(self, steps: Steps) -> tuple[Hyperplanes, PerceptronEvidence]:
        planes, memory = self.planes, self.memory
        if self.variant == POCKET:
            for k, w in enumerate(memory.W):
                self._ratchet(k, w)
        W = self._kept()
        memory.W, memory.seen, memory.draw = self._last(), self._seen(), first_draw(memory.draw)
        with np.errstate(all="ignore"):
            lengths = np.sqrt(np.square(W).sum(axis=1))
        if not np.isfinite(lengths).all():
            raise not_finite()
        rows = slice(None) if self.weights.all() else self.weights > 0
        radius = math.sqrt(self.design.norms[rows].max(initial=0))
        margins = [
            float(self._margins(k, w)[rows].min(initial=math.inf) / length) if length else 0.0
            for k, (w, length) in enumerate(zip(W, lengths, strict=True))
        ]
        margin, bound = min(margins, default=0.0) + 0.0, None
        if margin > 0 and self.from_zero and not self.options.penalty:
            rates = self.rates[rows]
            if rates.min() == rates.max():
                bound = sum((radius / each) * (radius / each) for each in margins)
        return self._hyperplanes(W), PerceptronEvidence(
            converged=bool(planes["converged"].all()),
            passes=int((planes["passes"] + (self.at > 0) * planes["learning"]).max(initial=0)),
            mistakes=int(planes["mistakes"].sum()),
            margin=margin,
            radius=radius,
            mistake_bound=bound,
            stalled=bool((~planes["learning"] & ~planes["converged"]).any()),
            stopped_by=steps.stopped,
        )


def _visits(weights: Floats) -> tuple[Ints, Floats]:
    """The rows of a pass, each as often as its weight, and the share of a step at each visit.

    Weights too large for that are served by fewer visits, with longer steps.
    """
    rows = np.arange(len(weights), dtype=np.int32)
    if weights.max() <= 1:
        return rows if weights.all() else rows[weights > 0], weights.astype(np.float64)
    room = max(_MOST_REPEATS * np.count_nonzero(weights), 1 << 16)
    repeats = np.ceil(weights / max(1, weights.sum() / room))
    return rows.repeat(repeats.astype(np.int64)), weights / np.maximum(repeats, 1)


def _hold_out(y: Ints, weights: Floats, options: PerceptronOptions) -> Floats:
    """The weights of a random share of each class's rows, and zero for the others."""
    rows = np.random.default_rng(options.seed).permutation(np.flatnonzero(weights))
    held_out = np.zeros(len(y))
    for label in np.unique(y[rows]):
        own = rows[y[rows] == label]
        chosen = own[: min(math.ceil(options.validation_fraction * len(own)), len(own) - 1)]
        held_out[chosen] = weights[chosen]
    if not held_out.any():
        raise InputError("early_stopping needs rows to hold out, but no class has more than one.")
    return held_out
