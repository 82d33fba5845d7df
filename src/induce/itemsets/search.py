"""The depth-first search, shared among threads by the children of its root."""

import threading
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from induce.core.arrays import Longs, with_room
from induce.core.blocks import Executor
from induce.core.steps import Steps
from induce.itemsets.baskets import Baskets
from induce.itemsets.bitsets import DIGITS, survey, to_bitsets
from induce.itemsets.budget import Budget
from induce.itemsets.costs import GRADES, prefers_bitsets
from induce.itemsets.database import Database, commonest_first, database_of
from induce.itemsets.descent import ALL, FOUND, MAXIMAL, NODE, STATE, Status, Workspace, descend
from induce.itemsets.evidence import Level
from induce.itemsets.found import Found, Lengths
from induce.itemsets.rows import Sieve, list_occurrences, new_sieve

MOST_BLOCKS = 64
WORK, HEAD_START = 10_000_000, 2_000_000  # nanoseconds in one call, and in the first
_STACKS = "nodes", "columns", "prefixes", "cells", "words"


Worker = tuple[Workspace, Sieve]


class Query(NamedTuple):
    min_count: int
    kind: int
    lengths: Lengths


class Outcome(NamedTuple):
    found: Found
    too_long: bool  # whether the limit on length left anything out
    levels: tuple[Level, ...] = ()


def search(
    baskets: Baskets, query: Query, budget: Budget, executor: Executor, steps: Steps
) -> Outcome:
    """If it is stopped, every subset of an itemset that it has found is found too."""
    items = commonest_first(baskets, query.min_count)
    everywhere = baskets.counts[items] == len(baskets)
    prefix = 2 * np.sort(items[everywhere]).astype(np.int32) + (query.kind == ALL)
    database = database_of(baskets, items[~everywhere], 2 if query.kind == ALL else 1)
    run = _Search(database, prefix, len(baskets), query, budget, steps)
    parts = []
    if query.kind != MAXIMAL or everywhere.all():
        report = len(baskets), len(prefix), len(prefix) * (query.kind == ALL)
        parts.append(budget.spend(Found(np.array([report], FOUND), prefix), query.lengths))
    parts += run.explore(executor)
    too_long = len(prefix) > query.lengths.most or any(w.state["too_long"] for w, _ in run.idle)
    return Outcome(Found.joined(parts), too_long)


@dataclass
class _Search:
    database: Database
    prefix: np.ndarray
    n_baskets: int
    query: Query
    budget: Budget
    steps: Steps
    idle: list[Worker] = field(default_factory=list)
    done: int = 0  # blocks
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        columns, cells, end, _ = self.database
        sizes = np.empty(DIGITS, np.int64)
        width, visits = survey(cells, end, sizes)
        counts = len(columns), self.n_baskets, self.query.min_count
        vertical = prefers_bitsets(columns, *counts, (end, width, visits), np.empty(GRADES))
        self.width = width if vertical else 0
        self.words: Longs = np.empty(self.width * (1 + len(columns)), np.int64)
        if vertical:
            to_bitsets(cells, end, sizes, width, columns, self.words, 0)
        else:
            list_occurrences(cells, end, columns)

    def explore(self, executor: Executor) -> list[Found]:
        """The start is made on this thread, since most small searches end there."""
        start = self._workspace()
        start[0].nodes[0].stop = n = len(self.database.columns)
        start, found, finished = self._advance(start, HEAD_START)
        if finished:
            self.idle.append(start)
            return [found]
        root = start[0].nodes[0]
        root.stop = first = int(root.child)
        volumes = self.database.columns["volume"][first:]
        work = np.cumsum([0, *(volumes + volumes.sum() / n + 1)])
        cuts = first + np.unique(work.searchsorted(np.linspace(0, work[-1], MOST_BLOCKS)))
        blocks, parts = [start, *pairwise(cuts.tolist())], [found]
        for more, finished in executor.map(partial(self._finish, len(blocks)), blocks):
            parts += more
            if not finished:
                break
        return parts

    def _finish(self, n_blocks: int, block: Any) -> tuple[list[Found], bool]:
        """What is under a run of the root's children, or in a search that has begun; and whether
        that is all."""
        if not isinstance(block[0], Workspace):
            with self.lock:
                children, block = block, self.idle.pop() if self.idle else None
            block = block or self._workspace()
            block[0].nodes[0].child, block[0].nodes[0].stop = children
        parts, finished = [], False
        while not (finished or self.steps.report("counting itemsets", self.done / n_blocks)):
            block, found, finished = self._advance(block, WORK)
            parts.append(found)
        self.done += 1
        self.idle.append(block)
        return parts, finished

    def _advance(self, worker: Worker, work: int) -> tuple[Worker, Found, bool]:
        w, sieve = worker
        state = w.state[0]
        while (status := descend(w, sieve, work)) == Status.NEEDS_ROOM:
            w = w._replace(**{s: with_room(getattr(w, s), state[s]) for s in _STACKS})
        reports = w.found[: state["n_found"]].view(np.int32).copy().view(FOUND)
        found = Found(reports, w.written[: state["n_written"]].copy())
        state["n_found"] = state["n_written"] = 0
        return (w, sieve), self.budget.spend(found, self.query.lengths), status == Status.DONE

    def _workspace(self) -> Worker:
        columns, cells, end, keys = self.database
        n, length = len(columns), len(self.prefix)
        w = Workspace(
            np.zeros(1, STATE),
            np.zeros(32, NODE),
            with_room(columns, 8 * n + 1),
            with_room(self.prefix, 4 * (n + length) + 64),
            np.empty(64, np.int32),
            with_room(self.words, 4 * len(self.words) + (1 << 14)),
            np.empty(1 << 15, FOUND),
            np.empty((1 << 19) + n + length, np.int32),
            cells,
            np.zeros(n, np.int32),
            np.empty(n, np.int32),
            np.empty(DIGITS, np.int64),
            np.empty(GRADES),
        )
        state, root = w.state[0], w.nodes[0]
        state.kind, state.min_count = self.query.kind, self.query.min_count
        state.max_length = self.query.lengths.most
        root.n_active = root.n_columns = n
        root.length, root.n_optional = length, length * (self.query.kind == ALL)
        root.width, root.words_top = self.width, len(self.words)
        return w, new_sieve(n, keys, end)
