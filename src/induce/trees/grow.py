"""Building a tree on every core.

Near the root, threads share each node's columns. Below, each grows and prunes whole subtrees.
"""

import math
import sys
from dataclasses import dataclass

import numpy as np

from induce.core.arrays import Ints, Longs, Records, with_room
from induce.core.blocks import Executor
from induce.core.classifier import Examples
from induce.core.steps import Steps
from induce.trees.columns import SortedColumns, keep, place_of
from induce.trees.divide import PART, Training, count_classes, divide, take_side
from induce.trees.gain import (
    LABEL_BITS,
    SMALL,
    TEST,
    Criterion,
    best_test,
    find_tests,
    new_tallies,
    pack_cases,
)
from induce.trees.nodes import Draft, new_root
from induce.trees.options import C45Options
from induce.trees.prune import Pruner
from induce.trees.subtree import Pending, grow_subtree
from induce.trees.tree import Tree

WORK_PER_STEP = 1 << 22  # entries: some tens of milliseconds
SUBTREE_SIZES = 1 << 15, 1 << 20  # entries: worth a task of its own, and still in cache
MOST_WAITING = 1 << 23  # entries held for subtrees that have not begun


@dataclass
class _Part:
    """One side of a large node, on its way to being pending."""

    pending: Pending
    renumbering: Ints | None  # from the parent's cases; None at the root
    by_class: Longs | None  # None while several categories remain, so that no test is needed


class Builder:
    """One run of C4.5, on those of the examples that `columns` holds."""

    def __init__(
        self,
        columns: SortedColumns,
        examples: Examples,
        options: C45Options,
        steps: Steps,
        executor: Executor,
    ) -> None:
        self.columns, self.steps, self.executor = columns, steps, executor
        self.n_classes, y = examples.n_classes, examples.y[columns.rows]
        self.weights = examples.weights[columns.rows]
        self.total = float(self.weights.sum())
        self.cases, scale = pack_cases(y, self.weights)
        few_values = columns.n_categories < 0.3 * self.total - SMALL
        few_values |= columns.n_categories == 0
        self.criterion = Criterion(
            scale,
            float(options.min_cases),
            math.ceil(min((options.min_cases - SMALL) / self.weights.max(), len(self.weights))),
            sys.maxsize if options.max_depth is None else int(options.max_depth),
            examples.declared_classes or int(np.count_nonzero(np.bincount(y))),
            columns.n_categories,
            few_values if few_values.any() else ~few_values,
        )
        self.data = Training(
            columns.X, columns.rows, columns.common, columns.stream, columns.places()
        )
        self.pruner = Pruner(columns, examples.y, self.n_classes, options)
        self.nodes, self.n_nodes = new_root(64), 1
        self.finished = 0.0  # weight that has reached its leaves

    def build(self) -> Tree:
        stack, waiting, held = self._root(), [], 0
        scions: list[tuple[int, Draft]] = []
        small = np.clip(sum(root.size for root in stack) // 4, *SUBTREE_SIZES)
        while stack and not self._report():
            pending = stack.pop()
            if pending.size > small and not self.steps.snapshots:
                stack += self._divide(pending)
            else:
                waiting.append(pending)
                held += pending.size
            if not stack or held > MOST_WAITING:
                waiting.sort(key=lambda pending: -pending.size)
                scions += self.executor.map(self._subtree, waiting)
                waiting, held = [], 0
        draft = self._draft(self.nodes[: self.n_nodes]).grafted(scions)
        draft = self.pruner.prune(
            draft,
            self.columns.rows.copy(),
            self.weights,
            lambda: self.steps.report("pruning", 1.0) if not self.steps.snapshots else False,
        )
        tree = draft.as_tree(self.columns.n_categories)
        if self.steps.snapshots:
            self.steps.report("pruning", 1.0, tree)
        return tree

    def _report(self) -> bool:
        if self.steps.snapshots:  # then every step comes with its tree
            return self.steps.stopped is not None
        return self.steps.report("growing", self.finished / self.total)

    def _draft(self, nodes: Records) -> Draft:
        return Draft(nodes, np.zeros((len(nodes), self.n_classes)))

    def _subtree(self, root: Pending) -> tuple[int, Draft]:
        weights = (root.cases >> LABEL_BITS) * self.criterion.scale.unit
        weight = weights.sum()
        budget = 1 if self.steps.snapshots else WORK_PER_STEP
        for nodes in grow_subtree(self.criterion, self.data, root, self.n_classes, budget):
            if self.steps.snapshots:
                draft = self._draft(nodes.copy())
                draft = self.pruner.tally(draft, root.rows.copy(), weights.copy())
                self.steps.report("growing", 0.0, draft.as_tree(self.columns.n_categories))
            if self._report():
                break
        draft = self.pruner.prune(self._draft(nodes), root.rows, weights, self._report, below=True)
        self.finished += weight
        return root.node, draft

    def _root(self) -> list[Pending]:
        blocks = [self.columns.stream[block] for block in self.columns.blocks]
        root = Pending(0, 0, -1, 0, self.columns.rows.copy(), self.cases, [])
        del self.cases
        by_class = self._classes(root)
        return self._choose_tests(blocks, [_Part(root, None, by_class)]) if len(by_class) else []

    def _classes(self, node: Pending) -> Longs:
        """The weight of each class present, or nothing if the node is a leaf."""
        by_class, new_label = np.empty(self.n_classes, np.int64), np.empty(self.n_classes, np.int32)
        if node.depth >= self.criterion.max_depth:
            return by_class[:0]
        return by_class[: count_classes(self.criterion, node.cases, by_class, new_label)]

    def _divide(self, parent: Pending) -> list[Pending]:
        n, halves = len(parent.rows), np.empty(2, PART)
        sides = np.empty(n, np.int8)
        tested = next(b[at:] for b in parent.blocks if (at := place_of(b, parent.column)) >= 0)
        self.nodes = with_room(self.nodes, self.n_nodes + 2)
        test = parent.node, parent.cut, tested, parent.rows, parent.cases
        self.n_nodes = divide(
            self.criterion, self.data, self.nodes, self.n_nodes, *test, sides, halves
        )
        del test, tested
        parts = []
        for side, node, share in halves[::-1].tolist():
            rows, renumbering = np.empty(n, np.int32), np.empty(n, np.int32)
            cases = np.empty(n, np.int64)
            kept = take_side(
                side, share, sides, parent.rows, parent.cases, rows, cases, renumbering
            )
            rows.resize(kept, refcheck=False)
            cases.resize(kept, refcheck=False)
            whole = node != parent.node
            child = Pending(node, parent.depth + whole, parent.column, 0, rows, cases, [])
            by_class = self._classes(child) if whole else None
            if by_class is None or len(by_class):
                parts.append(_Part(child, renumbering, by_class))
        return self._choose_tests(parent.blocks, parts)

    def _choose_tests(self, blocks: list[Ints], parts: list[_Part]) -> list[Pending]:
        """Give each part its stream, out of `blocks`, which is used up; then its test."""
        c = self.criterion

        def search(b: int) -> list[tuple[Ints, Records]]:
            block, blocks[b] = blocks[b], blocks[b][:0].copy()
            return [self._search_block(block, part) for part in parts]

        found = self.executor.map(search, range(len(blocks)))
        chosen = []
        for part, results in zip(parts, zip(*found, strict=True), strict=False):
            node = part.pending
            node.blocks = [stream for stream, _ in results if len(stream)]
            if part.by_class is not None:
                tests = np.concatenate([tests.view(np.uint8) for _, tests in results]).view(TEST)
                if (best := best_test(c, tests)) < 0:
                    continue
                node.column, node.cut, _, _ = tests[best].item()
                self.nodes["column"][node.node] = node.column
            chosen.append(node)
        return chosen

    def _search_block(self, stream: Ints, part: _Part) -> tuple[Ints, Records]:
        c, cases = self.criterion, part.pending.cases
        if part.renumbering is not None:
            fewest = 1 if part.by_class is None else c.fewest
            parent, stream = stream, np.empty_like(stream)
            stream.resize(
                keep(parent, part.renumbering, len(cases), fewest, stream), refcheck=False
            )
        tests = np.empty(min(len(c.n_categories), len(stream)), TEST)
        if part.by_class is None:
            return stream, tests[:0]
        tallies = new_tallies(len(cases), len(part.by_class))
        return stream, tests[: find_tests(c, stream, cases, part.by_class, tallies, tests)]
