"""Columns sorted once, then filtered for each node, fold or round (after SPRINT's lists).

A *stream* is an int32 array that holds one column after another:

    column, n_unknown, n_low, n_high, the unknown cases, the low run, the high run

An entry is `case << 1`, plus 1 if its value differs from that of the entry before. The column's
commonest value is left out, so that sparse data stays sparse. The low run climbs towards that
value and the high run descends towards it. A category column has a low run only.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from induce.core.arrays import Flags, Floats, Ints, Longs
from induce.core.blocks import Executor
from induce.core.errors import InputError
from induce.core.kernel import inner, kernel, unsigned
from induce.core.matrix import SPARSE, Matrix, transposed, value
from induce.core.sorting import Sorter, new_sorter, sort

HEADER = 4
DROPPED = -2  # in a renumbering: the case is not kept
MOST_ROWS = 1 << 29


@dataclass(frozen=True)
class SortedColumns:
    X: Matrix
    n_categories: Ints  # (n_columns,) 0 for numbers; a category's value in X is its index
    rows: Ints  # (n_cases,) each case's row of X
    common: Floats  # (n_columns,) the value that is left out
    has_unknown: Flags  # (n_columns,)
    stream: Ints
    blocks: list[slice]  # the parts of `stream` in use: whole columns, a task's worth each

    def subset(self, cases: Ints, executor: Executor) -> Self:
        """The same columns for some of the cases, in ascending order."""
        renumbering = np.full(len(self.rows), DROPPED, np.int32)
        renumbering[cases] = np.arange(0, 2 * len(cases), 2)
        stream = np.empty_like(self.stream)

        def filter_block(block: slice) -> slice:
            used = keep(self.stream[block], renumbering, len(cases), 1, stream[block])
            return slice(block.start, block.start + used)

        blocks = executor.map(filter_block, self.blocks)
        return replace(self, rows=self.rows[cases], stream=stream, blocks=blocks)

    def of(self, rows: Ints | None, weights: Floats, executor: Executor) -> Self:
        """For those of `rows`, or of all rows, that have any weight."""
        if rows is None and weights.all():
            return self
        rows = self.rows if rows is None else rows
        return self.subset(rows[weights[rows] > 0], executor)

    def places(self) -> Longs:
        """Where each column starts in the stream. Constant columns have no place."""
        places = np.full(len(self.common), -1, np.int64)
        for block in self.blocks:
            _note_places(self.stream, block.start, block.stop, places)
        return places


def sort_columns(X: Matrix, n_categories: Ints, executor: Executor) -> SortedColumns:
    n, d = X.n_rows, X.n_columns
    if n > MOST_ROWS:
        raise InputError(f"X has {n:,} rows; the limit is {MOST_ROWS:,}.")
    by_column = transposed(X)
    sizes = np.diff(by_column.indptr) if X.layout == SPARSE else np.full(d, n)
    starts = np.concatenate([[0], np.cumsum(sizes + HEADER)])
    block_size = np.clip(starts[-1] // 4, 1 << 14, 1 << 19)
    edges = np.unique([*np.searchsorted(starts, np.arange(0, starts[-1], block_size)), d])
    stream = np.empty(starts[-1], np.int32)
    common, has_unknown = np.zeros(d), np.zeros(d, np.bool_)

    def sort_block(edge: tuple[int, int]) -> slice:
        first, last = edge
        sorter = new_sorter(sizes[first:last].max())
        out = stream[starts[first] : starts[last]]
        used = _sort_block(by_column, first, last, n_categories, sorter, out, common, has_unknown)
        if used < 0:
            raise InputError(f"Column {-used - 1} of X holds infinity. Use NaN for unknown values.")
        return slice(int(starts[first]), int(starts[first]) + used)

    blocks = executor.map(sort_block, list(pairwise(edges.tolist())))
    rows = np.arange(n, dtype=np.int32)
    return SortedColumns(X, n_categories, rows, common, has_unknown, stream, blocks)


@kernel
def _sort_block(
    by_column: Matrix,
    first: int,
    last: int,
    n_categories: Ints,
    s: Sorter,
    out: Ints,
    common: Floats,
    has_unknown: Flags,
) -> int:
    """Write columns first..last as a stream. Returns its length, or -1 - j if j is infinite."""
    at = 0
    for j in range(first, last):
        n_known, n_unknown = _gather(by_column, j, s, out[at + HEADER :])
        if n_known < 0:
            return -1 - j
        has_unknown[j] = n_unknown > 0
        sort(s, n_known)
        values = s.values[:n_known]
        common[j] = 0.0 if by_column.layout == SPARSE or n_known == 0 else _commonest(values)
        runs = out[at + HEADER + n_unknown :]
        n_low, n_high = _write_runs(values, s.rows, common[j], n_categories[j] > 0, runs)
        if n_low + n_high:
            out[at], out[at + 1], out[at + 2], out[at + 3] = j, n_unknown, n_low, n_high
            at += HEADER + n_unknown + n_low + n_high
    return at


@inner
def _gather(by_column: Matrix, j: int, s: Sorter, unknown: Ints) -> tuple[int, int]:
    """Column j's known values into `s`, the rest into `unknown`. A count of -1 means infinity."""
    sparse = by_column.layout == SPARSE
    start = by_column.indptr[j] if sparse else 0
    n = by_column.indptr[j + 1] - start if sparse else by_column.n_columns
    n_known = n_unknown = 0
    for i in range(n):
        row = by_column.indices[start + i] if sparse else i
        v = by_column.doubles[start + i] if sparse else value(by_column, j, i)
        if abs(v) < np.inf:
            s.values[unsigned(n_known)], s.rows[unsigned(n_known)] = v, row
            n_known += 1
        elif v == v:
            return -1, 0
        else:
            unknown[n_unknown] = row << 1
            n_unknown += 1
    return n_known, n_unknown


@inner
def _commonest(ascending: Floats) -> float:
    """The last of the commonest values, so that a column without ties is one run."""
    best = longest = length = 0
    for i in range(1, len(ascending)):
        length = length + 1 if ascending[i] == ascending[i - 1] else 0
        if length >= longest:
            best, longest = i, length
    return float(ascending[best])


@inner
def _write_runs(
    values: Floats, rows: Ints, common: float, categorical: bool, out: Ints
) -> tuple[int, int]:
    n_low = n_high = 0
    previous = np.nan
    for i in range(len(values)):
        if values[i] < common or (categorical and values[i] > common):
            out[unsigned(n_low)] = rows[i] << 1 | (values[i] != previous)
            previous = values[i]
            n_low += 1
    i = len(values) - 1
    while not categorical and i >= 0 and values[i] > common:
        out[unsigned(n_low + n_high)] = rows[i] << 1 | (values[i] != previous)
        previous = values[i]
        n_high += 1
        i -= 1
    return n_low, n_high


@inner
def runs_at(stream: Ints, at: int) -> tuple[Ints, Ints, Ints, int]:
    """The unknown cases, low run and high run of the column at `at`, and where the next starts."""
    low = at + HEADER + stream[at + 1]
    high = low + stream[at + 2]
    end = high + stream[at + 3]
    return stream[at + HEADER : low], stream[low:high], stream[high:end], end


@inner
def column_end(stream: Ints, at: int) -> int:
    return int(at + HEADER + stream[at + 1] + stream[at + 2] + stream[at + 3])


@kernel
def _note_places(stream: Ints, at: int, end: int, places: Longs) -> None:
    while at < end:
        places[stream[at]] = at
        at = column_end(stream, at)


@kernel
def place_of(stream: Ints, column: int) -> int:
    """Where `column` starts in `stream`, or -1."""
    at = 0
    while at < len(stream):
        if stream[at] == column:
            return at
        at = column_end(stream, at)
    return -1


@inner
def one_value(run: Ints) -> bool:
    at = 1
    while at < len(run) and not run[at] & 1:
        at += 1
    return at >= len(run)


@kernel
def keep(stream: Ints, renumbering: Ints, n_kept: int, fewest: int, out: Ints) -> int:
    """Filter a stream into `out`, which may be the stream itself. Returns the new length.

    `renumbering` holds `new case << 1`, or DROPPED. A column goes once it has one value left, or
    under `fewest` cases beside its commonest value.
    """
    at = used = 0
    while at < len(stream):
        column = stream[at]
        unknown, low, high, at = runs_at(stream, at)
        start = used + HEADER
        n_unknown = _keep_run(unknown, renumbering, out[start:])
        start += n_unknown
        n_low = _keep_run(low, renumbering, out[start:])
        n_high = _keep_run(high, renumbering, out[start + n_low :])
        end = start + n_low + n_high
        has_common = n_unknown + n_low + n_high < n_kept
        if n_low + n_high >= fewest and (has_common or not one_value(out[start:end])):
            out[used], out[used + 1] = column, n_unknown
            out[used + 2], out[used + 3] = n_low, n_high
            used = end
    return used


@inner
def _keep_run(run: Ints, renumbering: Ints, out: Ints) -> int:
    """No branch depends on the data: a dropped entry is written, then overwritten."""
    n = new_value = 0
    for i in range(len(run)):
        entry = run[i]
        case = renumbering[unsigned(entry >> 1)]
        new_value |= entry & 1
        out[unsigned(n)] = case | new_value
        dropped = case >> 31  # -1 or 0
        n += 1 + dropped
        new_value &= dropped
    return n
