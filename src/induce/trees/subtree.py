"""Growing a subtree on one thread, depth first, on a stack that stays in cache."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Ints, Longs, Records, record, with_room
from induce.core.kernel import kernel
from induce.trees.columns import keep, place_of
from induce.trees.divide import PART, Sides, Training, count_classes, divide, take_side
from induce.trees.gain import TEST, Criterion, Tallies, best_test, find_tests, new_tallies
from induce.trees.nodes import new_root

FRAME = record(node=int, depth=int, cut=int, first_case=int, last_case=int, start=int, end=int)


@dataclass
class Pending:
    """A node whose test is chosen and whose cases are still to divide."""

    node: int
    depth: int
    column: int
    cut: int
    rows: Ints
    cases: Longs
    blocks: list[Ints]  # its stream

    @property
    def size(self) -> int:
        return sum(len(block) for block in self.blocks)


class Stack(NamedTuple):
    """Pending nodes. The larger side of a division overwrites it; the smaller goes on top."""

    frames: Records
    rows: Ints
    cases: Longs
    stream: Ints
    nodes: Records


class Scratch(NamedTuple):
    sides: Sides
    renumbering: Ints
    by_class: Longs
    new_label: Ints
    parts: Records
    tests: Records


def new_scratch(n_cases: int, n_classes: int, n_columns: int) -> Scratch:
    by_case = np.empty(n_cases, np.int8), np.empty(n_cases, np.int32)
    by_class = np.empty(n_classes, np.int64), np.empty(n_classes, np.int32)
    return Scratch(*by_case, *by_class, np.empty(2, PART), np.empty(n_columns, TEST))


def grow_subtree(
    c: Criterion, data: Training, root: Pending, n_classes: int, budget: int
) -> Iterator[Records]:
    """Yields the nodes so far after each `budget` entries of work. Node 0 stands for `root`."""
    n, size = len(root.rows), root.size
    s = Stack(
        np.empty(64, FRAME),
        np.empty(3 * n, np.int32),
        np.empty(3 * n, np.int64),
        np.empty(3 * size, np.int32),
        new_root(n // 4 + 64),
    )
    s.rows[:n], s.cases[:n] = root.rows, root.cases
    np.concatenate(root.blocks, out=s.stream[:size])
    root.blocks.clear()
    s.frames[0] = (0, root.depth, root.cut, 0, n, 0, size)
    s.nodes["column"][0] = root.column
    scratch = new_scratch(n, n_classes, len(c.n_categories))
    tallies = new_tallies(n, n_classes)
    top = n_nodes = 1
    while True:
        top, n_nodes = _grow(c, data, s, scratch, tallies, top, n_nodes, budget)
        yield s.nodes[:n_nodes]
        if not top:
            return
        cases, entries = s.frames[top - 1]["last_case"] + n, s.frames[top - 1]["end"] + size
        needs = top + 1, cases, cases, entries, n_nodes + 2
        s = Stack._make(map(with_room, s, needs))


@kernel
def _grow(
    c: Criterion,
    data: Training,
    s: Stack,
    w: Scratch,
    t: Tallies,
    top: int,
    n_nodes: int,
    budget: int,
) -> tuple[int, int]:
    """Divide pending nodes until none is left, the budget is spent, or an array is too short."""
    while top and budget > 0 and top < len(s.frames) and n_nodes + 2 <= len(s.nodes):
        f = s.frames[top - 1]
        node, depth, first_case, start = f.node, f.depth, f.first_case, f.start
        rows, cases = s.rows[first_case : f.last_case], s.cases[first_case : f.last_case]
        stream = s.stream[start : f.end]
        if f.last_case + len(rows) > len(s.rows) or f.end + len(stream) > len(s.stream):
            break
        budget -= len(stream) + len(rows)
        tested = stream[place_of(stream, s.nodes[node].column) :]
        n_nodes = divide(
            c, data, s.nodes, n_nodes, node, f.cut, tested, rows, cases, w.sides, w.parts
        )
        smaller_pending = False
        for larger in range(2):
            part, frame = w.parts[larger], s.frames[top - larger]
            lo = first_case if larger else first_case + len(rows)
            at = start if larger else start + len(stream)
            out = s.rows[lo:], s.cases[lo:], w.renumbering
            n = take_side(part.side, part.share, w.sides, rows, cases, *out)
            whole = part.node != node
            pending = not whole
            n_classes = count_classes(c, s.cases[lo : lo + n], w.by_class, w.new_label)
            if pending or (n_classes and depth + 1 < c.max_depth):
                end = at + keep(stream, w.renumbering, n, c.fewest if whole else 1, s.stream[at:])
                frame.node, frame.depth = part.node, depth + whole
                frame.first_case, frame.last_case = lo, lo + n
                frame.start, frame.end = at, end
                if whole:
                    here = s.stream[at:end], s.cases[lo : lo + n], w.by_class[:n_classes]
                    best = best_test(c, w.tests[: find_tests(c, *here, t, w.tests)])
                    pending = best >= 0
                    if pending:
                        s.nodes[part.node].column = w.tests[best].column
                        frame.cut = w.tests[best].cut
            if not larger:
                smaller_pending = pending
            elif pending:
                top += smaller_pending
            elif smaller_pending:
                s.frames[top - 1] = s.frames[top]
            else:
                top -= 1
    return top, n_nodes
