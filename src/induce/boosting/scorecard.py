"""Stumps merged into one step function of each column."""

from typing import NamedTuple

import numpy as np

from induce.boosting.forest import Forest
from induce.boosting.reweighting import on_grid
from induce.core.arrays import Flags, Floats, Ints, Longs
from induce.core.blocks import Executor, spans
from induce.core.explain.data import Points, Scorecard
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.matrix import SPARSE, Matrix, value

ROWS_IN_CACHE = 64
CELLS_PER_BLOCK = 1 << 17


def merge(stumps: Forest, n_categories: Ints, n_scores: int) -> Scorecard:
    """A gap scores 0 in every column, and the base makes up for it."""
    roots, first = stumps.trees.T
    nodes, trees = stumps.nodes[roots], np.arange(len(roots))[:, None]
    is_test, scores = nodes["left"] > 0, first[:, None] + np.arange(stumps.votes.shape[1])
    left, right = np.zeros((2, len(roots), n_scores))
    left[trees, scores] = stumps.votes[roots + nodes["left"]]
    right[trees, scores] = stumps.votes[roots + nodes["left"] + is_test]
    gains, gaps_left, parts = left - right, nodes["gaps_left"] > 0, []
    base = np.where(gaps_left[:, None], left, right).sum(axis=0)
    credits = stumps.credits(len(n_categories))
    for j in sorted(stumps.used_columns, key=lambda j: -credits[j]):
        mine = np.flatnonzero(is_test & (nodes["column"] == j))
        values, gain = nodes["value"][mine], gains[mine]
        edges, reach = np.unique(values[np.isfinite(values)]), values > -np.inf
        points = np.zeros((len(edges) + 1, n_scores))
        np.add.at(points, np.searchsorted(edges, values[reach]), gain[reach])
        points = points if n_categories[j] else points[::-1].cumsum(axis=0)[::-1]
        points = _centred(points - gain[gaps_left[mine]].sum(axis=0))
        matters = (points[:-1] != (points[-1] if n_categories[j] else points[1:])).any(axis=1)
        parts.append(Points(j, edges[matters], points[np.append(matters, True)]))
    return Scorecard(_centred(base), parts)


def _centred(points: Floats) -> Floats:
    return points - on_grid(points.mean(axis=-1, keepdims=True)) if points.shape[-1] > 1 else points


class Card(NamedTuple):
    """For kernels. A column's lines end with two that have no edge: the rest, and gaps."""

    columns: Longs
    categorical: Flags
    starts: Longs
    edges: Floats
    points: Floats
    slot_of: Longs  # by column of X, or -1
    base: Floats


class Scorer:
    def __init__(self, card: Scorecard, n_categories: Ints) -> None:
        columns = np.array([part.feature for part in card.parts], np.int64)
        slot_of, gap = np.full(len(n_categories), -1), 0 * card.base[None]
        slot_of[columns] = np.arange(len(columns))
        self.card = Card(
            columns,
            n_categories[columns] > 0,
            np.cumsum([0, *(len(part.edges) + 2 for part in card.parts)]),
            np.concatenate([[], *(e for part in card.parts for e in (part.edges, [np.inf] * 2))]),
            np.concatenate([gap[:0], *(p for part in card.parts for p in (part.points, gap))]),
            slot_of,
            card.base,
        )

    def scores(self, X: Matrix, executor: Executor) -> Floats:
        card = self.card
        scores = np.empty((X.n_rows, len(card.base)))
        size = CELLS_PER_BLOCK * 4 // (len(card.columns) * (4 + len(card.base) // 2) + 1) + 1

        def score(rows: slice) -> None:
            _score(card, X, rows.start, scores[rows], np.empty(len(card.columns), np.int64))

        executor.map(score, spans(X.n_rows, size))
        return scores


@inner
def _line(card: Card, slot: int, v: float) -> int:
    at, rest = card.starts[slot], card.starts[slot + 1] - 2
    n = rest + 1 - at
    while n > 1:  # as many turns for any value, and no branch on it
        half = n >> 1
        at += half & -signed(card.edges[unsigned(at + half - 1)] < v)
        n -= half
    at = rest if card.categorical[slot] & (card.edges[unsigned(at)] != v) else at
    return int(at if v == v else rest + 1)


@kernel
def _score(card: Card, X: Matrix, first_row: int, scores: Floats, zeros: Longs) -> None:
    n_scores = len(card.base)
    for k in range(n_scores):
        scores[0, k] = card.base[k]
    for slot in range(len(zeros) if X.layout == SPARSE else 0):
        zeros[slot] = _line(card, slot, 0.0)
        for k in range(n_scores):
            scores[0, k] += card.points[zeros[slot], k]
    for i in range(1, len(scores)):
        for k in range(n_scores):
            scores[i, k] = scores[0, k]
    if X.layout == SPARSE:
        for i in range(len(scores)):
            for at in range(X.indptr[first_row + i], X.indptr[first_row + i + 1]):
                slot = card.slot_of[X.indices[at]]
                if slot >= 0:
                    line = _line(card, slot, X.doubles[at])
                    for k in range(n_scores):
                        scores[i, k] += card.points[line, k] - card.points[zeros[slot], k]
        return
    for start in range(0, len(scores), ROWS_IN_CACHE):
        for slot in range(len(card.columns)):
            for i in range(start, min(start + ROWS_IN_CACHE, len(scores))):
                at = _line(card, slot, value(X, first_row + i, card.columns[slot]))
                if n_scores == 1:
                    scores[unsigned(i), 0] += card.points[unsigned(at), 0]
                else:
                    for k in range(n_scores):
                        scores[unsigned(i), k] += card.points[unsigned(at), k]
