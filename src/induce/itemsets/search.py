"""The depth-first search, shared among threads by the children of its root."""

import threading
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Longs, with_room
from induce.core.blocks import Executor
from induce.core.steps import Steps
from induce.itemsets.baskets import Baskets
from induce.itemsets.bitsets import DIGITS, survey, to_bitsets
from induce.itemsets.budget import Budget
from induce.itemsets.costs import GRADES, cost_of
from induce.itemsets.database import Database, commonest_first, database_of
from induce.itemsets.descent import ALL, FOUND, MAXIMAL, NODE, STATE, Status, Workspace, descend
from induce.itemsets.evidence import Level
from induce.itemsets.found import Found, Lengths
from induce.itemsets.rows import Sieve, list_occurrences, new_sieve

MOST_BLOCKS = 64
BLOCK_COST = 300_000  # nanoseconds; a smaller block is not worth a call
_STACKS = "nodes", "columns", "prefixes", "cells", "words"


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
    for found, finished in executor.map(run.explore, run.blocks()):
        parts += found
        if not finished:
            break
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
    idle: list[tuple[Workspace, Sieve]] = field(default_factory=list)
    done: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        columns, cells, end, _ = self.database
        sizes = np.empty(DIGITS, np.int64)
        width, visits = survey(cells, end, sizes)
        counts = len(columns), self.n_baskets, self.query.min_count
        vertical, self.cost = cost_of(columns, *counts, (end, width, visits), np.empty(GRADES))
        self.width = width if vertical else 0
        self.words: Longs = np.empty(self.width * (1 + len(columns)), np.int64)
        if vertical:
            to_bitsets(cells, end, sizes, width, columns, self.words, 0)
        else:
            list_occurrences(cells, end, columns)

    def blocks(self) -> list[tuple[int, int, float]]:
        """Runs of the root's children, each with its share of the work, as far as one can tell."""
        columns = self.database.columns
        if not len(columns):
            return []
        n = int(min(MOST_BLOCKS, max(self.cost / BLOCK_COST, len(columns) // 4, 1)))
        n = min(n, 12) if self.cost < 12 * BLOCK_COST else n
        work = np.cumsum(columns["volume"] + columns["volume"].mean() + 1)
        cuts = np.unique([0, *work.searchsorted(np.arange(1, n) * work[-1] / n), len(columns)])
        return [(a, b, 1 / (len(cuts) - 1)) for a, b in pairwise(cuts.tolist())]

    def explore(self, block: tuple[int, int, float]) -> tuple[list[Found], bool]:
        """What is under these children, and whether that is all."""
        if self.steps.stopped:
            return [], False
        with self.lock:
            spare = self.idle.pop() if self.idle else None
        w, sieve = spare or self._workspace()
        state, parts = w.state[0], []
        w.nodes[0].child, w.nodes[0].stop, share = block
        while True:
            status = descend(w, sieve)
            if status == Status.NEEDS_ROOM:
                w = w._replace(**{s: with_room(getattr(w, s), state[s]) for s in _STACKS})
                continue
            reports = w.found[: state.n_found].view(np.int32).copy().view(FOUND)
            found = Found(reports, w.written[: state.n_written].copy())
            parts.append(self.budget.spend(found, self.query.lengths))
            state.n_found = state.n_written = 0
            self.done += share * (status == Status.DONE)
            if self.steps.report("counting itemsets", self.done) or status == Status.DONE:
                break
        self.idle.append((w, sieve))
        return parts, status == Status.DONE

    def _workspace(self) -> tuple[Workspace, Sieve]:
        columns, cells, end, keys = self.database
        n, length = len(columns), len(self.prefix)
        w = Workspace(
            np.zeros(1, STATE),
            np.zeros(32, NODE),
            with_room(columns, 4 * n + 1),
            with_room(self.prefix, 4 * (n + length) + 64),
            np.empty(0, np.int32),
            with_room(self.words, 2 * len(self.words) + (1 << 14)),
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
