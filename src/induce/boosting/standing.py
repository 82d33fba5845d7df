"""Where each case stands after the rounds so far: its scores, and the weights that follow."""

import math

import numpy as np

from induce.boosting.reweighting import (
    ADABOOST,
    CHUNK,
    LOGITBOOST,
    MADABOOST,
    Cases,
    add_votes,
    multiply,
    reweigh,
)
from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor, spans

SCORES_PER_BLOCK = 1 << 17
MOST_CHANGE = 20.0  # in the logarithm of a weight, before it is worked out afresh
HEADROOM = 40.0  # the log of how far weights may grow before they are scaled down again


class Standing:
    def __init__(self, rule: int, y: Ints, start: Floats, n_classes: int, pool: Executor) -> None:
        n, n_scores = len(y), 1 if n_classes == 2 else n_classes
        shape = (n_scores, 2 * n) if rule == LOGITBOOST or n_classes == 2 else (1, n)
        start = np.maximum(start / start.sum(), 1e-100)
        self.cases = Cases(y, start, np.zeros((n_scores, n)), np.empty(shape))
        self.rule, self.pool, self.shift = rule, pool, HEADROOM
        self.blocks = spans(n, SCORES_PER_BLOCK // n_scores + 1)
        self.room, self.change = np.zeros((4, CHUNK)), 0.0
        self.reweigh()

    def take(self, leaves: Ints, votes: Floats) -> None:
        """`add` and `reweigh`, for the votes of a stump."""
        c, blocks = self.cases, self.blocks
        self.change += (
            max(abs(votes.item(-1)), abs(votes.item(-2))) if len(votes) == 3 else math.inf
        )
        if self.rule != ADABOOST or len(c.scores) > 1 or self.change > MOST_CHANGE:
            self.add(0, leaves, votes)
            return self.reweigh()
        if len(blocks) == 1:
            self.error, self.total = multiply(c, leaves, votes, 0, len(leaves))
        else:
            sums = self.pool.map(lambda b: multiply(c, leaves, votes, b.start, b.stop), blocks)
            self.error, self.total = map(sum, zip(*sums, strict=True))
        self.bound, self.proportional = self.total * math.exp(min(self.shift, 600)), True
        return None

    def add(self, first: int, leaves: Ints, votes: Floats) -> None:
        scores = self.cases.scores
        if len(self.blocks) == 1:
            add_votes(scores, first, leaves, votes, 0, len(leaves))
        else:
            self.pool.map(
                lambda b: add_votes(scores, first, leaves, votes, b.start, b.stop), self.blocks
            )

    def reweigh(self) -> None:
        """Sets the training `error`, its `bound`, and the `total` of the weights."""
        self.error, self.bound, self.total, peak = self._sums()
        self.change = 0.0
        # Whether a weight has changed by a factor that depends only on its class and its votes.
        self.proportional = self.rule == ADABOOST
        if self.rule != LOGITBOOST and not 1e-40 < peak < 1:
            lowest = float(self.own_scores().min())
            self.shift = HEADROOM - (max(lowest, 0) if self.rule == MADABOOST else lowest)
            self.error, self.bound, self.total, _ = self._sums()
            self.proportional = False

    def _sums(self) -> tuple[float, ...]:
        rule, c, shift = self.rule, self.cases, self.shift
        if len(self.blocks) == 1:
            return reweigh(rule, c, shift, 0, len(c.y), self.room)
        sums = self.pool.map(
            lambda b: reweigh(rule, c, shift, b.start, b.stop, np.zeros_like(self.room)),
            self.blocks,
        )
        return tuple(map(sum, zip(*sums, strict=True)))

    def own_scores(self) -> Floats:
        y, scores = self.cases.y, self.cases.scores
        return (y - 0.5) * scores[0] if len(scores) == 1 else scores[y, np.arange(len(y))]

    def margins(self) -> Floats:
        """By how much each case's own class outscores the best other."""
        y, scores = self.cases.y, self.cases.scores
        if len(scores) == 1:
            return 2 * self.own_scores()
        others = np.arange(len(scores))[:, None] != y
        rival: Floats = scores.max(axis=0, where=others, initial=-np.inf)
        return self.own_scores() - rival
