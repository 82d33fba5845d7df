"""Least-squares trees for LogitBoost. The mean response in a leaf is a Newton step."""

from typing import NamedTuple

import numpy as np

from induce.boosting.bins import Bins, Cells, accumulate, value_at
from induce.boosting.forest import NODE, goes_left
from induce.boosting.reweighting import Voting
from induce.boosting.split import Search, find_split, new_search, write_test
from induce.boosting.standing import Standing
from induce.boosting.stumps import Binned
from induce.boosting.weak import Guess
from induce.core.arrays import Floats, Ints, Records, record, with_room
from induce.core.blocks import Executor
from induce.core.classifier import Examples
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.matrix import value
from induce.core.steps import Steps
from induce.trees.columns import SortedColumns
from induce.trees.options import C45Options

WORK_PER_STEP = 1 << 24
MOST_EXACT = 20_000  # cases. To open a bin costs a small node as much as it does the root
LEAST_SHARE = 1e-6  # of the root's weight. Histograms got by subtraction are no truer than this

# The histogram of a frame is the one at its place on the stack.
FRAME = record(node=int, depth=int, lo=int, hi=int, counted=bool)


class Growth(NamedTuple):
    nodes: Records
    totals: Floats  # (n_nodes, 2); 0 but for leaves
    frames: Records
    histograms: Floats
    cases: Ints  # those of a node are together
    spare: Ints
    values: Floats


class Limits(NamedTuple):
    max_depth: int
    least: float  # weight in a leaf
    large: int  # cases whose histogram is left to Python, to share among threads


class NewtonTrees(Binned):
    def __init__(
        self, options: C45Options, columns: SortedColumns, examples: Examples, voting: Voting
    ) -> None:
        super().__init__(columns, examples, voting, len(columns.rows) <= MOST_EXACT, fine=False)
        self.options = options

    def learn(self, standing: Standing, score: int, steps: Steps, executor: Executor) -> Guess:
        h, weights, n = self.histograms, standing.cases.weights[score], len(self.y)
        max_depth = min(self.options.max_depth or n, n)
        height = min(max_depth, n.bit_length()) + 2  # the smaller side goes on top
        g = Growth(
            np.empty(64, NODE),
            np.empty((64, 2)),
            np.empty(height, FRAME),
            np.empty((height, h.size)),
            h.everyone.copy(),
            np.empty(n, np.int32),
            np.empty(n),
        )
        search = new_search(self.y, np.zeros(n, np.int32), 2)
        h.fill(g.histograms[0], weights, executor)
        g.frames[0], g.nodes[0], g.totals[0] = (0, 0, 0, n, True), 0, g.histograms[0, :2]
        least = max(self.options.min_cases / self.voting.cases, LEAST_SHARE) * g.totals[0].sum()
        limits, top, n_nodes = Limits(max_depth, least, 2 * h.cases_per_block), 1, 1
        while True:
            top, n_nodes = _grow(
                h.bins, h.cells, weights, h.unscaled, search, g, limits, top, n_nodes
            )
            if not top or steps.report("growing", 0.0):
                break
            g = g._replace(
                nodes=with_room(g.nodes, n_nodes + 2), totals=with_room(g.totals, n_nodes + 2)
            )
            _, _, lo, hi, counted = g.frames[top - 1].item()
            if not counted:
                h.add(g.histograms[top - 1], g.cases[lo:hi], weights, h.unscaled, executor)
        totals = g.totals[:n_nodes]
        return Guess(g.nodes[:n_nodes], search.node_of, totals, totals)


@kernel
def _grow(
    b: Bins,
    cells: Cells,
    weights: Floats,
    unscaled: Floats,
    s: Search,
    g: Growth,
    limits: Limits,
    top: int,
    n_nodes: int,
) -> tuple[int, int]:
    """Split nodes until none is left, a step's work is done, or Python must help."""
    work = 0
    while top:
        f, histogram = g.frames[top - 1], g.histograms[top - 1]
        if not f.counted:  # it has been filled, but is still part of its sibling's
            sibling = g.histograms[top - 2]
            for j in range(len(histogram)):
                sibling[j] -= histogram[j]
            f.counted = True
        if work > WORK_PER_STEP or n_nodes + 2 > len(g.nodes):
            break
        top -= 1
        node, depth, lo, hi = f.node, f.depth + 1, f.lo, f.hi
        work += len(histogram) + 8 * (hi - lo)
        if not _may_split(g.totals[node], limits):
            continue
        if not find_split(b, histogram, weights, s, node, limits.least):
            continue
        middle = lo + _divide(b, s, g, node, n_nodes, g.cases[lo:hi])
        n_nodes += 2
        left, right = g.totals[n_nodes - 2], g.totals[n_nodes - 1]
        if depth == limits.max_depth or not (_may_split(left, limits) or _may_split(right, limits)):
            continue
        for smaller in range(2):
            f, is_left = g.frames[top], (middle - lo < hi - middle) == (smaller == 1)
            f.node, f.depth, f.counted = n_nodes - 1 - is_left, depth, not smaller
            f.lo, f.hi = (lo, middle) if is_left else (middle, hi)
            top += 1
        histogram = g.histograms[top - 1]
        for j in range(len(histogram)):
            histogram[j] = 0.0
        if f.hi - f.lo >= limits.large:
            break
        accumulate(cells, s.y, g.cases[f.lo : f.hi], weights, unscaled, histogram)
    return top, n_nodes


@inner
def _may_split(totals: Floats, limits: Limits) -> bool:
    return bool(totals[0] + totals[1] >= 1.999999 * limits.least)


@inner
def _divide(b: Bins, s: Search, g: Growth, at: int, left: int, cases: Ints) -> int:
    """Make the best split a test, with leaves from `left` on. Returns how many cases go left."""
    split, node = s.splits[0], g.nodes[at]
    c, sign = b.columns[split.slot], -1.0 if split.inverse else 1.0
    edge = sign * value_at(b, c, split.hi - 1) if split.lo < split.hi else 0.0
    near, far, has_gaps = -np.inf, np.inf, False
    for i in range(len(cases)):
        g.values[i] = value(b.X, b.rows[unsigned(cases[i])], c.column)
    for i in range(len(cases)):
        v = sign * g.values[i]
        if signed(v <= near) + signed(v >= far) == 0:  # seldom, so the branch is predictable
            near, far = v if v <= edge else near, v if v > edge else far
            has_gaps |= v != v
    write_test(c, split, sign * near, sign * far, has_gaps, node)
    node.left, node.credit = left - at, split.gain * s.at_hand[0].weight
    for child in range(left, left + 2):
        leaf, is_near = g.nodes[child], (child == left) != split.inverse
        leaf.value, leaf.credit, leaf.column, leaf.left = 0.0, 0.0, 0, 0
        leaf.low, leaf.gaps_left = 0.0, 0
        for k in range(2):
            g.totals[child, k] = s.best_near[k] if is_near else g.totals[at, k] - s.best_near[k]
    g.totals[at, 0] = g.totals[at, 1] = 0.0
    n_left = n_right = 0
    for i in range(len(cases)):
        case, is_left = cases[i], goes_left(node, g.values[i])
        cases[unsigned(n_left)] = g.spare[unsigned(n_right)] = case
        s.node_of[unsigned(case)] = left + 1 - is_left
        n_left, n_right = n_left + is_left, n_right + 1 - is_left
    for i in range(n_right):
        cases[unsigned(n_left + i)] = g.spare[i]
    return n_left
