"""Sorted columns cut into bins, once for all rounds, and the histograms of weights over them.

A bin is a stretch of one run of a stream (`trees/columns.py`). Bins only speed an exact search
up: a cut inside one is still found. As in the stream, a column's commonest value has no bin.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from induce.core.arrays import Floats, Ints, Longs, Records, record
from induce.core.blocks import Executor, spans
from induce.core.errors import InputError
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.matrix import Matrix, value
from induce.core.vector import add_pair, part, prefetch
from induce.trees.columns import HEADER, SortedColumns

WHOLE = 0  # the bin that holds every case
FEW_VALUES = 32  # in a run, which then has a bin for each
GRAIN = 0.75
ROUGH_BINS = 256  # in a column, if the search is not to be exact
MOST_CELLS = 1 << 28
ENTRIES_PER_BLOCK = 1 << 18
IN_CACHE, AHEAD = 1 << 19, 8  # entries; and cases, by which a load is begun early
NEARBY = 2048  # cases that may change places, and still be read from cache

BIN = record(start=int, end=int, mixed=bool)  # in the stream; mixed if it has several values
# Bins first..low hold the unknown cases, low..high the low run and high..end the high run.
COLUMN = record(
    column=int,
    first=int,
    low=int,
    high=int,
    end=int,
    n_known=int,
    common=float,
    median=float,
    categorical=bool,
    mixed=bool,
)


class Bins(NamedTuple):
    columns: Records  # those that vary
    bins: Records
    stream: Ints
    X: Matrix
    rows: Ints  # each case's row of X


class Cells(NamedTuple):
    """The bins of each case, but for WHOLE."""

    starts: Longs  # (n_cases, 2) the first, and how many
    bins: NDArray[np.uint32]


class Histograms:
    """A histogram is a vector, with one number for each class in each bin.

    With two classes a case has a weight for each, side by side, since LogitBoost gives it both.
    With more it has one, for its label.
    """

    def __init__(
        self,
        columns: SortedColumns,
        y: Ints,
        start: Floats,
        n_classes: int,
        exact: bool,
        fine: bool,
    ) -> None:
        places, n = columns.places(), len(columns.rows)
        places = places[places >= 0]
        b = Bins(
            np.zeros(len(places), COLUMN), np.zeros(0, BIN), columns.stream, columns.X, columns.rows
        )
        grain = (
            GRAIN * math.sqrt(n_classes / 2) / (1 + fine)
            if exact
            else math.sqrt(8 * n) / ROUGH_BINS
        )
        about = places, columns.n_categories, columns.common, grain
        n_bins = _cut(b, *about)
        if n_bins * n_classes > MOST_CELLS:
            raise InputError(
                f"Boosting would weigh {n_classes:,} classes in each of {n_bins:,} ranges and "
                f"categories; the limit is {MOST_CELLS:,} in all. Use fewer columns, or a tree."
            )
        self.bins, lengths = b._replace(bins=np.zeros(n_bins, BIN)), np.zeros(n, np.int64)
        _cut(self.bins, *about)
        self.bins.columns["mixed"] &= exact
        _survey(self.bins, start, lengths)
        # Cases with as many bins go together, so that the end of the loop over them is predictable.
        self.everyone, self.unscaled = np.empty(n, np.int32), np.ones(n_classes)
        _by_length(lengths, self.everyone, np.empty(256, np.int64))
        self.cells = Cells(np.empty((n, 2), np.int64), np.empty(lengths.sum(), np.uint32))
        _transpose(self.bins, self.cells, self.everyone, lengths)
        self.y, self.n_classes, self.size = y, n_classes, n_bins * n_classes
        block = max(ENTRIES_PER_BLOCK, 4 * self.size)
        self.cases_per_block = block * n // (len(self.cells.bins) + n) + 1

    def add(self, to: Floats, cases: Ints, weights: Floats, scale: Floats, pool: Executor) -> None:
        """Add these cases, with each class's weights times its `scale`."""
        if len(cases) < 2 * self.cases_per_block:
            return accumulate(self.cells, self.y, cases, weights, scale, to)

        def count(block: slice) -> Floats:
            counts = np.zeros(self.size) if block.start else to
            accumulate(self.cells, self.y, cases[block], weights, scale, counts)
            return counts

        n_blocks = min(len(cases) // self.cases_per_block // 2 * 2, 16)
        for counts in pool.map(count, spans(len(cases), -(-len(cases) // n_blocks)))[1:]:
            to += counts
        return None

    def fill(self, histogram: Floats, weights: Floats, pool: Executor) -> None:
        histogram.fill(0)
        self.add(histogram, self.everyone, weights, self.unscaled, pool)


@kernel
def _cut(b: Bins, places: Longs, n_categories: Ints, common: Floats, grain: float) -> int:
    """Lay out the columns, and the bins if there is room for them. Returns how many bins."""
    n_bins = 1
    for slot in range(len(places)):
        c, at = b.columns[slot], places[slot]
        c.column, c.n_known = b.stream[at], len(b.rows) - b.stream[at + 1]
        c.common, c.categorical = common[c.column], n_categories[c.column] > 0
        start = at + HEADER
        for run in range(3):
            c.first, c.low, c.high = c.low, c.high, n_bins
            end = start + b.stream[at + 1 + run]
            n_bins = _cut_run(b, c, start, end, 0.0 if c.categorical else grain, n_bins)
            start = end
        c.end = n_bins
    return n_bins


@inner
def _cut_run(b: Bins, c: Any, start: int, end: int, grain: float, n_bins: int) -> int:
    """Chance alone moves the sum over m cases by the root of m. Bins are a share of that, so that
    few of them can hide a better cut than the best at their ends."""
    n_values = 0
    for at in range(start, end):
        n_values += b.stream[unsigned(at)] & 1
    at = start
    while at < end:
        beside = at - start if 2 * (at - start) < c.n_known else c.n_known - (at - start)
        most = 4 + int(grain * math.sqrt(beside)) if grain and n_values > FEW_VALUES else 0
        first = whole = at
        n_inside = 0
        while at < end and at - first <= most:
            at += 1
            while at < end and not b.stream[unsigned(at)] & 1:
                at += 1
            if n_inside == 0 or at - first <= most:
                whole, n_inside = at, n_inside + 1
        at = whole
        if len(b.bins):
            one = b.bins[n_bins]
            one.start, one.end, one.mixed = first, at, n_inside > 1
            c.mixed |= n_inside > 1
        n_bins += 1
    return n_bins


@inner
def value_at(b: Bins, c: Any, at: int) -> float:
    return value(b.X, b.rows[b.stream[at] >> 1], c.column)


@inner
def stretch(b: Bins, first: int, end: int) -> tuple[int, int]:
    """The part of the stream that these bins of one column cover."""
    return (b.bins[first].start, b.bins[end - 1].end) if first < end else (0, 0)


@kernel
def _survey(b: Bins, start: Floats, lengths: Longs) -> None:
    """Count each case's bins, and find each column's weighted median."""
    total = 0.0
    for i in range(len(start)):
        total += start[i]
    for slot in range(len(b.columns)):
        c, known = b.columns[slot], total
        lo, hi = stretch(b, c.first, c.low)
        for at in range(lo, hi):
            known -= start[b.stream[at] >> 1]
            lengths[b.stream[at] >> 1] += 1
        c.median = c.common
        for side in range(2):
            lo, hi = stretch(b, c.high if side else c.low, c.end if side else c.high)
            wanted = known * (0.5 + 1e-9 if side else 0.5 - 1e-9)  # of two middles, the lower
            for at in range(lo, hi):
                case = unsigned(b.stream[unsigned(at)] >> 1)
                lengths[case] += 1
                if 0 < wanted <= start[case]:
                    c.median = value_at(b, c, at)
                wanted -= start[case]


@kernel
def _transpose(b: Bins, cells: Cells, order: Ints, ends: Longs) -> None:
    """`ends` comes with the lengths."""
    at = 0
    for i in range(len(order)):
        case = order[i]
        cells.starts[case, 0], cells.starts[case, 1] = at, ends[case]
        ends[case], at = at, at + ends[case]
    for one in range(1, len(b.bins)):
        for at in range(b.bins[one].start, b.bins[one].end):
            case = unsigned(b.stream[unsigned(at)] >> 1)
            cells.bins[unsigned(ends[case])] = one
            ends[case] += 1


@kernel
def _by_length(lengths: Longs, order: Ints, starts: Longs) -> None:
    for first in range(0, len(order), NEARBY):
        end, at = min(first + NEARBY, len(order)), first
        for length in range(256):
            starts[length] = 0
        for i in range(first, end):
            starts[lengths[i] & 255] += 1
        for length in range(256):
            starts[length], at = at, at + starts[length]
        for i in range(first, end):
            order[starts[lengths[i] & 255]] = i
            starts[lengths[i] & 255] += 1


@kernel
def accumulate(
    cells: Cells, y: Ints, cases: Ints, weights: Floats, scale: Floats, histogram: Floats
) -> None:
    n_classes, ones, others = len(scale), 0.0, 0.0
    scattered = len(cases) < len(y) and len(cells.bins) > IN_CACHE
    for i in range(len(cases)):
        if scattered and i + 2 * AHEAD < len(cases):
            later, soon = signed(cases[i + 2 * AHEAD]), unsigned(cases[i + AHEAD])
            prefetch(cells.starts, 2 * later)
            prefetch(weights, later * (len(weights) > len(y)) + later)
            prefetch(cells.bins, cells.starts[soon, 0])
            prefetch(cells.bins, cells.starts[soon, 0] + min(cells.starts[soon, 1], 32) - 1)
        case = unsigned(cases[i])
        bins = part(cells.bins, cells.starts[case, 0], cells.starts[case, 1])
        if n_classes == 2:
            one, other = weights[case + case], weights[case + case + unsigned(1)]
            one, other = one * scale[0], other * scale[1]
            ones, others = ones + one, others + other
            for j in range(len(bins)):
                add_pair(histogram, 2 * signed(bins[j]), one, other)
        else:
            weight, of_class = weights[case] * scale[y[case]], histogram[y[case] :]
            of_class[WHOLE] += weight
            for j in range(len(bins)):
                of_class[unsigned(bins[j] * n_classes)] += weight
    add_pair(histogram, WHOLE, ones, others)
