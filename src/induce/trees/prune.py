"""Error-based pruning with subtree raising (Quinlan 1993, chapter 4).

From the leaves up, a subtree gives way to a leaf, or to its own largest branch, when that is
estimated to err no more. The recursion is a stack of actions on ranges of one array of cases:

VISIT    count a node's cases and send them on to its branches
WEIGH    once the branches are pruned, begin a trial of the largest on all the node's cases
TRY      send cases down that branch, adding up the estimates of its leaves
DECIDE   keep the subtree, make it a leaf, or raise the branch and visit it again
RESTORE  take back the unknown cases, of which a branch had a fraction
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Flags, Floats, Ints, Records, record, with_room
from induce.core.kernel import inner, kernel, unsigned
from induce.core.matrix import Matrix
from induce.trees.columns import SortedColumns
from induce.trees.gain import SMALL
from induce.trees.nodes import NONE, Draft, add_node, link
from induce.trees.options import C45Options
from induce.trees.pessimism import (
    Confidence,
    confidence_level,
    pessimistic_errors,
    weight_and_errors,
)
from induce.trees.routing import (
    Cases,
    Groups,
    group_by_category,
    move_to_end,
    new_groups,
    partition,
    rescale,
    total_weight,
)

VISIT, WEIGH, TRY, DECIDE, RESTORE = range(5)
COUNT, COLLAPSE, REPLACE, RAISE = range(4)  # how far to go; each includes those before
FAVOUR = 0.1 + SMALL  # the smaller tree wins unless it is worse by more than this
WORK_PER_STEP = 1 << 22

# The last `n_unknown` of the cases lo..hi take part with `share` of their weight.
ACTION = record(kind=int, node=int, lo=int, hi=int, n_unknown=int, share=float)
PROGRESS = record(
    top=int,
    n_nodes=int,
    branch=int,  # the one on trial
    adding=bool,  # its leaves keep their own cases, and only the others are sent down
    trial=float,  # its estimate so far
    limit=float,  # past this, it has lost
)


class Problem(NamedTuple):
    X: Matrix
    y: Ints
    n_categories: Ints
    has_unknown: Flags
    confidence: Confidence


class Walk(NamedTuple):
    nodes: Records
    counts: Floats
    actions: Records
    progress: Records  # (1,)
    cases: Cases
    groups: Groups
    branch_of: Ints  # by category, plus 1; zero between uses
    tally: Floats  # (n_classes,)


class Pruner:
    def __init__(self, columns: SortedColumns, y: Ints, n_classes: int, o: C45Options) -> None:
        confidence = confidence_level(o.confidence)
        self.problem = Problem(columns.X, y, columns.n_categories, columns.has_unknown, confidence)
        self.n_classes = n_classes
        self.extent = COLLAPSE if not o.prune else RAISE if o.subtree_raising else REPLACE

    def prune(
        self,
        draft: Draft,
        rows: Ints,
        weights: Floats,
        stopped: Callable[[], bool],
        below: bool = False,
    ) -> Draft:
        """Prune the draft, or with `below` only its root's branches. The arguments are used up.

        Branches that were pruned before on the same cases are left as they are.
        """
        return self._walk(draft, Cases(rows, weights), self.extent, stopped, below)

    def tally(self, draft: Draft, rows: Ints, weights: Floats) -> Draft:
        """Fill in the counts and cut nothing."""
        return self._walk(draft, Cases(rows, weights), COUNT, lambda: False, False)

    def _walk(
        self, draft: Draft, cases: Cases, extent: int, stopped: Callable[[], bool], below: bool
    ) -> Draft:
        link(draft.nodes)
        groups = new_groups(len(cases.rows), self.problem.n_categories)
        most = len(groups.size)
        progress, actions = np.zeros(1, PROGRESS), np.empty(2 * most + 256, ACTION)
        actions[0] = (VISIT, 0, 0, len(cases.rows), 0, 1.0)
        progress[0] = (1, len(draft.nodes), NONE, False, 0.0, 0.0)
        scratch = np.zeros(most, np.int32), np.empty(self.n_classes)
        w = Walk(draft.nodes, draft.counts, actions, progress, cases, groups, *scratch)
        top, n_nodes = 1, len(draft.nodes)
        while top:
            w = w._replace(
                nodes=with_room(w.nodes, n_nodes + most),
                counts=with_room(w.counts, n_nodes + most),
                actions=with_room(w.actions, top + 2 * most + 2),
            )
            if stopped():  # raising is the slow part; without it one pass finishes the tree
                extent = min(extent, REPLACE)
            top, n_nodes = _run(self.problem, w, extent, below)
        return Draft(w.nodes[:n_nodes], w.counts[:n_nodes]).tidied()


@kernel
def _run(p: Problem, w: Walk, extent: int, below: bool) -> tuple[int, int]:
    """Act until nothing is left, a step's work is done, or an array may be too short."""
    s, most, work = w.progress[0], len(w.branch_of), 0
    while s.top and work < WORK_PER_STEP:
        if s.top + 2 * most + 2 > len(w.actions) or s.n_nodes + most > len(w.nodes):
            break
        s.top -= 1
        a = w.actions[s.top]
        kind, node, lo, hi, n_unknown = a.kind, a.node, a.lo, a.hi, a.n_unknown
        work += hi - lo + len(w.tally)
        if kind == RESTORE:
            partition(p.X, w.cases, lo, hi, w.nodes[node].column, np.nan)
            rescale(w.cases.weights[lo : lo + n_unknown], 1 / a.share)
        elif kind == WEIGH:
            if node or not below:
                _weigh(p, w, node, lo, hi, extent)
        elif kind == DECIDE:
            _decide(p, w, node, lo, hi)
        else:
            rescale(w.cases.weights[hi - n_unknown : hi], a.share)
            if _visit(p, w, node, lo, hi) if kind == VISIT else _try(p, w, node, lo, hi):
                _send_down(p, w, kind, node, lo, hi)
    return s.top, s.n_nodes


@inner
def _push(w: Walk, kind: int, node: int, lo: int, hi: int, n_unknown: int, share: float) -> None:
    a = w.actions[w.progress[0].top]
    a.kind, a.node, a.lo, a.hi = kind, node, lo, hi
    a.n_unknown, a.share = n_unknown, share
    w.progress[0].top += 1


@inner
def _tally(y: Ints, cases: Cases, lo: int, hi: int, counts: Floats) -> None:
    rows, weights = cases.rows[lo:hi], cases.weights[lo:hi]
    for i in range(len(rows)):
        counts[unsigned(y[unsigned(rows[i])])] += weights[i]


@inner
def _as_leaf(cf: Confidence, counts: Floats) -> float:
    weight, errors = weight_and_errors(counts)
    return pessimistic_errors(cf, weight, errors)


@inner
def _visit(p: Problem, w: Walk, at: int, lo: int, hi: int) -> bool:
    """Record a node's cases. Returns whether they need to go further."""
    node, counts = w.nodes[at], w.counts[at]
    for k in range(len(counts)):
        w.tally[k] = 0.0
    _tally(p.y, w.cases, lo, hi, w.tally)
    weight, errors = weight_and_errors(w.tally)
    unchanged = node.n_cases == hi - lo
    for k in range(len(counts)):
        unchanged = unchanged and abs(counts[k] - w.tally[k]) <= 1e-10 * weight
        counts[k] = w.tally[k]
    node.start, node.n_cases, node.weight = lo, hi - lo, weight
    if node.child == NONE:
        node.estimate = pessimistic_errors(p.confidence, weight, errors)
        node.fractional = False
        if node.grown_errors != node.grown_errors:
            node.grown_errors = errors
        return False
    if not unchanged:
        _push(w, WEIGH, at, lo, hi, 0, 1.0)
    return not unchanged


@inner
def _try(p: Problem, w: Walk, at: int, lo: int, hi: int) -> bool:
    """Add a leaf's estimate to the trial. Returns whether the cases need to go further."""
    s = w.progress[0]
    if s.trial > s.limit:  # more cases never lower an estimate
        return False
    if at != NONE and w.nodes[at].child != NONE:
        return True
    adding = s.adding and at != NONE
    for k in range(len(w.tally)):
        w.tally[k] = w.counts[at, k] if adding else 0.0
    _tally(p.y, w.cases, lo, hi, w.tally)
    s.trial += _as_leaf(p.confidence, w.tally) - (w.nodes[at].estimate if adding else 0.0)
    return False


@inner
def _send_down(p: Problem, w: Walk, kind: int, at: int, lo: int, hi: int) -> None:
    """Order the cases by branch, unknown ones last, and push `kind` for each branch.

    The last branch goes first, with the unknown cases; RESTORE hands them to the one before.
    """
    node, g, s = w.nodes[at], w.groups, w.progress[0]
    column, known_end, known = node.column, hi, 0.0
    if p.has_unknown[column]:
        known_end = partition(p.X, w.cases, lo, hi, column, np.inf)
    n_unknown = hi - known_end
    if n_unknown:
        known = total_weight(w.cases.weights[lo:known_end])
    categorical = p.n_categories[column] > 0
    if categorical:
        n_groups = group_by_category(p.X, w.cases, lo, known_end, column, g)
    else:
        n_groups = 2
        g.end[0] = partition(p.X, w.cases, lo, known_end, column, node.threshold)
        g.category[0], g.category[1], g.end[1] = 0, 1, known_end
    _index_branches(w, at, categorical, True)
    for group in range(n_groups):
        end, child = g.end[group], w.branch_of[g.category[group]] - 1
        if end > lo:
            if child == NONE and kind == VISIT:  # raising has brought a new category
                child = s.n_nodes
                s.n_nodes += 1
                add_node(w.nodes, child, at, float(g.category[group]))
                w.nodes[child].sibling, node.child = node.child, child
            share = 1.0
            if n_unknown:
                share = total_weight(w.cases.weights[lo:end]) / known
                _push(w, RESTORE, at, lo, end + n_unknown, n_unknown, share)
            _push(w, kind, child, lo, end + n_unknown, n_unknown, share)
        lo = end
    _index_branches(w, at, categorical, False)


@inner
def _index_branches(w: Walk, at: int, categorical: bool, fill: bool) -> None:
    child = w.nodes[at].child
    while child != NONE:
        key = w.nodes[child].key
        outcome = int(key) if categorical else int(key > w.nodes[at].threshold)
        w.branch_of[outcome] = child + 1 if fill else 0
        child = w.nodes[child].sibling


@inner
def _weigh(p: Problem, w: Walk, at: int, lo: int, hi: int, extent: int) -> None:
    node, s = w.nodes[at], w.progress[0]
    estimate = grown_errors = 0.0
    fractional = p.has_unknown[node.column]
    child = largest = node.child
    while child != NONE:
        branch, best = w.nodes[child], w.nodes[largest]
        estimate += branch.estimate
        grown_errors += branch.grown_errors
        fractional |= branch.fractional
        lead = branch.weight - best.weight
        if lead > SMALL or (lead > -SMALL and branch.key > best.key):
            largest = child
        child = branch.sibling
    branch = w.nodes[largest]
    adding = not (p.has_unknown[node.column] or branch.fractional)
    node.estimate, node.fractional = estimate, fractional
    s.branch, s.trial, s.adding = largest, np.inf, adding
    if node.grown_errors != node.grown_errors:
        node.grown_errors = grown_errors
        _, errors = weight_and_errors(w.counts[at])
        if extent >= COLLAPSE and grown_errors >= errors - 1e-3:  # the test has not even helped
            node.grown_errors = errors
            _cut(p, w, at)
            return
    if extent >= REPLACE:
        _push(w, DECIDE, at, lo, hi, 0, 1.0)
    if extent == RAISE and branch.child != NONE:
        s.trial, s.limit = 0.0, estimate + FAVOUR
        if adding:
            move_to_end(w.cases, branch.start, branch.n_cases, hi)
            s.trial = branch.estimate
        _push(w, TRY, largest, lo, hi - branch.n_cases if adding else hi, 0, 1.0)


@inner
def _decide(p: Problem, w: Walk, at: int, lo: int, hi: int) -> None:
    node, s = w.nodes[at], w.progress[0]
    as_leaf = _as_leaf(p.confidence, w.counts[at])
    if as_leaf < node.estimate + FAVOUR and as_leaf < s.trial + FAVOUR:
        _cut(p, w, at)
    elif s.trial < node.estimate + FAVOUR:
        branch = w.nodes[s.branch]
        _set_parent(w.nodes, node.child, NONE)
        _set_parent(w.nodes, branch.child, at)
        node.column, node.threshold = branch.column, branch.threshold
        node.child, node.n_cases = branch.child, 0
        _push(w, VISIT, at, lo, hi, 0, 1.0)


@inner
def _cut(p: Problem, w: Walk, at: int) -> None:
    node = w.nodes[at]
    _set_parent(w.nodes, node.child, NONE)
    node.child, node.fractional = NONE, False
    node.estimate = _as_leaf(p.confidence, w.counts[at])


@inner
def _set_parent(nodes: Records, child: int, parent: int) -> None:
    while child != NONE:
        nodes[child].parent = parent
        child = nodes[child].sibling
