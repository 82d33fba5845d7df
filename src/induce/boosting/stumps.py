"""Exact decision stumps."""

import math
from collections.abc import Sequence

import numpy as np

from induce.boosting.bins import Bins, Histograms, stretch, value_at
from induce.boosting.forest import NODE, Forest, Sapling
from induce.boosting.reweighting import DISCRETE, NEWTON, Voting
from induce.boosting.split import LEAST_SHARE, Search, find_split, new_search, write_test
from induce.boosting.standing import Standing
from induce.boosting.weak import Guess
from induce.core.arrays import Floats, Ints, Records
from induce.core.blocks import Executor
from induce.core.classifier import Examples
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.steps import Steps
from induce.trees.columns import SortedColumns

LEFT, RIGHT = 1, 2  # a stump's leaves
MOST_DRIFT = 1e4  # roundings of the total weight that a histogram may be out by


class Binned:
    """What stumps and deeper trees over histograms share."""

    def __init__(
        self, columns: SortedColumns, examples: Examples, voting: Voting, exact: bool, fine: bool
    ) -> None:
        self.voting, self.y = voting, examples.y[columns.rows]
        self.n_classes = 2 if voting.way == NEWTON else voting.n_classes
        self.histograms = Histograms(
            columns,
            self.y,
            examples.weights[columns.rows],
            self.n_classes,
            exact,
            fine,
        )

    def enlist(self, guess: Guess, score: int, say: float, votes: Floats) -> Sapling:
        return Sapling(guess.rule, votes, score)

    def committee(self, members: Sequence[Sapling]) -> Forest:
        return Forest.of(members, self.voting.per_round)


class Stumps(Binned):
    """AdaBoost scales the weights of a class on one side of a stump all alike. Its histogram is
    therefore scaled for the larger side, and corrected from the cases of the smaller alone."""

    def __init__(self, columns: SortedColumns, examples: Examples, voting: Voting) -> None:
        # LogitBoost gives a case two weights, which loosens the bound on a bin.
        super().__init__(columns, examples, voting, exact=True, fine=voting.way == NEWTON)
        n, size = len(self.y), self.histograms.size
        self.rooms = [
            (np.empty(size), new_search(self.y, self.y[:0], self.n_classes), np.empty(n, np.int32))
            for _ in range(voting.per_round)
        ]
        self.smaller, self.scale = np.empty(n + 1, np.int32), np.empty(self.n_classes)
        self.votes: Floats | None = None  # of the last stump
        self.drift, self.side, self.n_smaller = 0.0, LEFT, 0

    def learn(self, standing: Standing, score: int, steps: Steps, executor: Executor) -> Guess:
        h, weights = self.histograms, standing.cases.weights[score]
        histogram, search, leaves = self.rooms[score]
        if standing.proportional and self.votes is not None:
            self.drift *= _rescale(histogram, self.votes, self.side, self.scale)
        else:
            self.drift = math.inf
        if self.drift < MOST_DRIFT * standing.total:
            self.drift += standing.total
            h.add(histogram, self.smaller[: self.n_smaller], weights, self.scale, executor)
        else:
            self.drift = standing.total
            h.fill(histogram, weights, executor)
        nodes, totals = np.zeros(3, NODE), np.zeros((3, self.n_classes))
        smaller = self.smaller if standing.proportional else self.smaller[:0]
        side, self.n_smaller = _stump(
            h.bins, histogram, weights, search, nodes, totals, leaves, h.everyone, smaller
        )
        self.side = side
        if not side:
            nodes, totals = nodes[:1], totals[:1]
        doubt = standing.total / (self.voting.cases * self.n_classes)  # one case in all
        return Guess(nodes, leaves, totals, totals, doubt)

    def enlist(self, guess: Guess, score: int, say: float, votes: Floats) -> Sapling:
        self.votes = votes if self.side else None
        if self.voting.way == DISCRETE:
            guess.rule["credit"][0] = say
        return Sapling(guess.rule, votes, score)


@kernel
def _rescale(histogram: Floats, votes: Floats, smaller: int, scale: Floats) -> float:
    """Returns the largest factor. `scale` gets the share of a new weight that is still to add."""
    n_classes, largest = len(scale), 0.0
    for k in range(n_classes):
        j, sign = (0, k - 0.5) if n_classes == 2 else (k, 1.0)
        scale[k] = math.exp(min(-sign * votes[LEFT + RIGHT - smaller, j], 200.0))
        largest = max(largest, scale[k])
    if n_classes == 2:
        _scale(histogram, scale, 2)
    else:
        _scale(histogram, scale, n_classes)
    for k in range(n_classes):
        j, sign = (0, k - 0.5) if n_classes == 2 else (k, 1.0)
        scale[k] = 1 - scale[k] * math.exp(min(sign * votes[smaller, j], 200.0))
    return largest if abs(scale[0]) < 1e50 else np.inf


@inner
def _scale(histogram: Floats, scale: Floats, n_classes: int) -> None:
    for one in range(len(histogram) // n_classes):
        for k in range(n_classes):
            histogram[unsigned(one * n_classes + k)] *= scale[k]


@kernel
def _stump(
    b: Bins,
    histogram: Floats,
    weights: Floats,
    s: Search,
    nodes: Records,
    totals: Floats,
    leaves: Ints,
    everyone: Ints,
    smaller: Ints,
) -> tuple[int, int]:
    """Returns the smaller side, or 0 if no test helps, and how many cases it has. They are listed
    in `smaller`, unless that is empty."""
    found, split = find_split(b, histogram, weights, s, 0, 0.0), s.splits[0]
    near, far = (0, 0) if not found else (RIGHT, LEFT) if split.inverse else (LEFT, RIGHT)
    for i in range(len(leaves)):
        leaves[i] = far
    for k in range(len(s.shares)):
        totals[near, k] = s.best_near[k]
        totals[far, k] = max(histogram[k] - s.best_near[k], 0.0) if found else histogram[k]
    if not found:
        return 0, 0
    c = b.columns[split.slot]
    n_near = _mark(b.stream, split.lo, split.hi, leaves, near)
    lo, hi = stretch(b, c.first, c.low)
    gaps = 0.0
    for k in range(len(s.shares) if lo < hi else 0):
        gaps += histogram[c.first * len(s.shares) + k]
    has_gaps = gaps > LEAST_SHARE * s.at_hand[0].weight
    edge = value_at(b, c, split.hi - 1) if split.lo < split.hi else 0.0
    write_test(c, split, edge, _next_value(b, s), has_gaps, nodes[0])
    nodes[0].left, nodes[0].credit = LEFT, split.gain * s.at_hand[0].weight
    n_near += _mark(
        b.stream, lo, hi if nodes[0].gaps_left == signed(near == LEFT) else lo, leaves, near
    )
    side, n = near if 2 * n_near < len(leaves) else far, 0
    for i in range(len(leaves) if len(smaller) else 0):
        case = everyone[i]
        smaller[unsigned(n)] = case
        n += leaves[unsigned(case)] == side
    return side, n


@inner
def _mark(stream: Ints, lo: int, hi: int, leaves: Ints, leaf: int) -> int:
    for at in range(lo, hi):
        leaves[unsigned(stream[unsigned(at)] >> 1)] = leaf
    return hi - lo


@inner
def _next_value(b: Bins, s: Search) -> float:
    """The first value beyond the best cut."""
    split = s.splits[0]
    c = b.columns[split.slot]
    low, high = stretch(b, c.low, c.high), stretch(b, c.high, c.end)
    run, other = (high, low) if split.inverse else (low, high)
    if run[0] < split.hi < run[1]:
        return value_at(b, c, split.hi)
    if run[1] - run[0] + other[1] - other[0] < c.n_known:
        return float(c.common)
    if other[0] < other[1]:
        return value_at(b, c, other[1] - 1)
    return -np.inf if split.inverse else np.inf
