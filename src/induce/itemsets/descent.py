"""Apriori in depth-first order, as in Zaki's Eclat and Uno's LCM.

A node of the search is an itemset, its *prefix*, with the database of the baskets that hold it.
Its columns are the items that are frequent there, commonest first. Its k-th child adds item k,
and has as candidates only the items before k: the rest are infrequent by the subset property, or
belong to later children. An item in every basket of a node is a *perfect extension*. It changes
no count, so it leaves the search and joins the prefix: as optional, if all itemsets are wanted.

Later items stay as inactive columns when closed or maximal itemsets are wanted. If one of them
is a perfect extension, nothing under the node is closed.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints, Longs, Record, Records, record
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.vector import copy, part
from induce.itemsets.bitsets import intersect, is_within_any, survey, to_bitsets, weight_lost
from induce.itemsets.costs import SPARE_WORDS, prefers_bitsets
from induce.itemsets.rows import Sieve, deliver, forget, list_occurrences, project

ALL, CLOSED, MAXIMAL = range(3)


class Status(IntEnum):
    DONE = 0
    PAUSED = 1
    NEEDS_ROOM = 2


# Each array of the workspace is a stack. A node has its own part of each, up to a `top`.
NODE = record(
    **dict.fromkeys(["count", "child", "stop"], np.int64),  # the next child, and the last + 1
    **dict.fromkeys(["columns", "n_active", "n_columns"], np.int64),
    **dict.fromkeys(["prefix", "length", "n_optional"], np.int64),
    **dict.fromkeys(["cells", "cells_top"], np.int64),
    **dict.fromkeys(["exponents", "width", "words_top"], np.int64),  # no width if it has rows
)
STATE = record(
    **dict.fromkeys(["kind", "min_count", "max_length", "depth", "work"], np.int64),
    too_long=np.int64,  # 1 once an itemset over `max_length` has been seen
    **dict.fromkeys(["n_found", "n_written"], np.int64),
    **dict.fromkeys(["nodes", "columns", "prefixes", "cells", "words"], np.int64),  # room needed
)
FOUND = record(count=np.int32, length=np.int32, n_optional=np.int32)


class Workspace(NamedTuple):
    state: Records  # (1,)
    nodes: Records
    columns: Records
    prefixes: Ints  # each ascending; twice an item's code, plus 1 if it is optional
    cells: Ints
    words: Longs
    found: Records
    written: Ints  # the prefixes of those, end to end
    root: Ints  # the cells of the first node, which all threads share
    counts: Ints  # zeros, for each column
    frequent: Ints
    sizes: Longs
    ways: Floats


@kernel
def descend(w: Workspace, sieve: Sieve, work: int) -> Status:
    """Go on with the search, for about `work` nanoseconds, as its steps are reckoned."""
    state = w.state[0]
    state.work = 0
    while state.work < work:
        node = w.nodes[state.depth]
        if node.child == node.stop:
            if state.depth == 0:
                return Status.DONE
            state.depth -= 1
        elif not _has_room(w, node):
            return Status.NEEDS_ROOM
        elif _is_full(w, node):
            break
        else:
            state.depth += _visit(w, sieve, node, w.nodes[state.depth + 1])
            node.child += 1
    return Status.PAUSED


@inner
def _has_room(w: Workspace, node: Record) -> bool:
    state = w.state[0]
    volume = 0 if node.width else w.columns[node.columns + node.child].volume
    state.nodes = state.depth + 2
    state.columns = node.columns + 3 * node.n_columns + 1
    state.prefixes = node.prefix + 2 * node.length + node.n_columns
    state.cells = node.cells_top + 2 * volume + 4
    state.words = node.words_top + node.width * (node.n_columns + 1) + volume + SPARE_WORDS
    return bool(
        (state.nodes <= len(w.nodes))
        & (state.columns <= len(w.columns))
        & (state.prefixes <= len(w.prefixes))
        & (state.cells <= len(w.cells))
        & (state.words <= len(w.words))
    )


@inner
def _is_full(w: Workspace, node: Record) -> bool:
    state = w.state[0]
    longest = node.length + node.n_columns
    return bool(state.n_found == len(w.found) or state.n_written + longest > len(w.written))


@inner
def _visit(w: Workspace, sieve: Sieve, node: Record, child: Record) -> int:
    """Report the node's next child, if it is wanted. Returns 1 if it has children of its own."""
    state, column = w.state[0], w.columns[node.columns + node.child]
    _begin(w, node, child, column)
    state.work += 30 + child.length
    # One itemset past the limit is looked for, to tell whether the limit cuts anything.
    reach = state.max_length + 1 - state.too_long
    if state.kind != ALL or (node.child and child.length - child.n_optional < reach):
        if node.width:
            if not _count_bitsets(w, node, child, column):
                return 0
        elif not _count_rows(w, sieve, node, child, column, reach):
            return 0
    if state.kind == MAXIMAL:
        if node.width and not _look_ahead(w, child, column):
            return 0
        state.too_long |= signed(child.length + (child.n_active > 0) > state.max_length)
    else:
        state.too_long |= signed(child.length > state.max_length)
    if child.length - child.n_optional > state.max_length:
        return 0
    _sort(part(w.prefixes, child.prefix, child.length), node.length)
    if state.kind != MAXIMAL or not child.n_columns:
        found = w.found[state.n_found]
        found.count, found.length, found.n_optional = child.count, child.length, child.n_optional
        written = part(w.written, state.n_written, child.length)
        copy(part(w.prefixes, child.prefix, child.length), written, child.length)
        state.n_found += 1
        state.n_written += child.length
    child.stop = child.n_active
    return signed(child.n_active > 0)


@inner
def _begin(w: Workspace, node: Record, child: Record, column: Record) -> None:
    child.count, child.child = column.count, 0
    child.columns, child.n_active, child.n_columns = node.columns + node.n_columns, 0, 0
    child.prefix, child.length = node.prefix + node.length, node.length
    child.n_optional = node.n_optional
    child.cells = child.cells_top = node.cells_top
    child.exponents, child.width, child.words_top = node.exponents, node.width, node.words_top
    copy(
        part(w.prefixes, node.prefix, node.length),
        part(w.prefixes, child.prefix, node.length),
        node.length,
    )
    _append(w, child, 2 * signed(column.code))


@inner
def _append(w: Workspace, child: Record, entry: int) -> None:
    w.prefixes[unsigned(child.prefix + child.length)] = entry
    child.length += 1


@inner
def _first_gap(n: int) -> int:
    """Of Shell's sort, for n values that are out of order. For a few it is plain insertion."""
    gap = 1
    while 9 * gap < n:
        gap = 3 * gap + 1
    return gap


@inner
def _sort(prefix: Ints, n_sorted: int) -> None:
    gap = _first_gap(len(prefix) - n_sorted)
    n_sorted = n_sorted if gap == 1 else 0
    while gap:
        for i in range(max(gap, n_sorted), len(prefix)):
            entry, at = prefix[unsigned(i)], i
            while at >= gap and prefix[unsigned(at - gap)] > entry:
                prefix[unsigned(at)] = prefix[unsigned(at - gap)]
                at -= gap
            prefix[unsigned(at)] = entry
        gap //= 3


@inner
def _extend(w: Workspace, child: Record, item: int) -> None:
    """By a perfect extension."""
    optional = signed(w.state[0].kind == ALL)
    _append(w, child, 2 * item + optional)
    child.n_optional += optional


@inner
def _add_column(w: Workspace, child: Record, item: int, count: int, at: int) -> None:
    new = w.columns[child.columns + child.n_columns]
    new.code, new.count, new.at = item, count, at
    child.n_columns += 1


@inner
def _close_active(w: Workspace, child: Record) -> None:
    """The columns so far are the active ones. The commonest go first."""
    n = child.n_active = child.n_columns
    columns, gap = part(w.columns, child.columns, n + 1), _first_gap(n)
    while gap:
        for i in range(gap, n):
            if columns[i - gap].count < columns[i].count:
                columns[n], at = columns[i], i
                while at >= gap and columns[at - gap].count < columns[n].count:
                    columns[at] = columns[at - gap]
                    at -= gap
                columns[at] = columns[n]
        gap //= 3


@inner
def _count_bitsets(w: Workspace, node: Record, child: Record, column: Record) -> bool:
    """Give the child its columns. False if nothing under it is closed."""
    state, width = w.state[0], node.width
    columns = part(w.columns, node.columns, node.n_columns)
    later = node.child + 1 if state.kind != ALL else node.n_columns
    state.work += (4 + width // 4) * node.child + (2 + width // 32) * (node.n_columns - later)
    inactive = part(columns, later, node.n_columns - later)
    if len(inactive) and is_within_any(w.words, width, column.at, inactive):
        return False
    for j in range(node.child):
        count = _count_with(w, child, column.at, column.n_rows, columns[j].at)
        if count == child.count:
            _extend(w, child, signed(columns[j].code))
        elif count >= state.min_count:
            _add_column(w, child, columns[j].code, count, columns[j].at)
    _close_active(w, child)
    if child.n_active > (state.kind == ALL):
        for new in part(w.columns, child.columns, child.n_active):
            intersect(w.words, width, column.at, new.at, child.words_top)
            new.at, new.n_rows = child.words_top, new.count
            child.words_top += width
    if child.n_active or state.kind == MAXIMAL:
        # An inactive item keeps its ancestor's bitset. It is counted only if that is worth while.
        counted = state.kind == MAXIMAL or width <= 2 * child.n_active
        for j in range(later, node.n_columns):
            count = signed(columns[j].count)
            if counted:
                count = _count_with(w, child, column.at, column.n_rows, columns[j].at)
            if count >= state.min_count:
                _add_column(w, child, columns[j].code, count, columns[j].at)
                if not child.n_active:  # one is enough to show that it is not maximal
                    break
    return True


@inner
def _count_with(w: Workspace, child: Record, bitset: int, weight: int, other: int) -> int:
    """The count of a bitset of this weight with another. It is exact only if it is frequent."""
    most = weight - w.state[0].min_count
    return weight - weight_lost(w.words, child.exponents, child.width, bitset, other, most)


@inner
def _look_ahead(w: Workspace, child: Record, column: Record) -> bool:
    """Bayardo's look-ahead: if the child is frequent with all of its active items, no other
    itemset under it is maximal, and it takes them all. False if that one is not maximal either."""
    columns, min_count = part(w.columns, child.columns, child.n_columns), w.state[0].min_count
    bitset, count = column.at, child.count
    for j in range(child.n_active - 1, -1, -1):
        count = _count_with(w, child, bitset, count, columns[j].at)
        if count < min_count:
            return True
        intersect(w.words, child.width, bitset, columns[j].at, child.words_top)
        bitset = child.words_top
    for j in range(child.n_active, child.n_columns):
        if _count_with(w, child, bitset, count, columns[j].at) >= min_count:
            return False
    for j in range(child.n_active):
        _extend(w, child, signed(columns[j].code))
    child.count, child.n_active, child.n_columns = count, 0, 0
    return True


@inner
def _count_rows(
    w: Workspace, sieve: Sieve, node: Record, child: Record, column: Record, reach: int
) -> bool:
    """Give the child its columns and its database. False if nothing under it is closed."""
    state = w.state[0]
    rows = part(w.cells, node.cells, node.cells_top - node.cells) if state.depth else w.root
    places, counts = part(rows, column.at, column.n_rows), part(w.counts, 0, node.n_columns)
    frequent = part(w.frequent, 0, deliver(rows, places, state.min_count, counts, w.frequent))
    state.work += 6 * column.volume
    closed = True
    if state.kind != ALL:
        for j in frequent:
            closed &= (j <= node.child) | (counts[j] < child.count)
    if not closed:
        forget(rows, places, column.volume, counts)
        return False
    for j in frequent:  # until the database is made, `at` is the item's number in the parent
        if j < node.child:
            item = signed(w.columns[node.columns + j].code)
            if counts[j] == child.count:
                _extend(w, child, item)
            else:
                _add_column(w, child, item, counts[j], j)
    _close_active(w, child)
    if state.kind != ALL:
        for j in frequent:
            if j > node.child:
                _add_column(w, child, w.columns[node.columns + j].code, counts[j], j)
    forget(rows, places, column.volume, counts)
    least = 2 if state.kind == ALL else 1  # the counts of single items are known
    searched = state.kind != ALL or child.length - child.n_optional + 1 < reach
    if searched and child.n_active >= least:
        _make_database(w, sieve, child, rows, places, least)
    else:
        child.width = 1  # so that no room is sought for rows
    return True


@inner
def _make_database(
    w: Workspace, sieve: Sieve, child: Record, old: Ints, places: Ints, least: int
) -> None:
    columns = part(w.columns, child.columns, child.n_columns)
    rows = part(w.cells, child.cells, len(w.cells) - child.cells)
    for j in range(len(columns)):
        sieve.place[columns[j].at] = j
    end = project(old, places, sieve, child.n_active, least, rows)
    for j in range(len(columns)):
        sieve.place[columns[j].at] = -1
    width, visits = survey(rows, end, w.sizes)
    min_count = w.state[0].min_count
    if prefers_bitsets(
        columns, child.n_active, child.count, min_count, (end, width, visits), w.ways
    ):
        child.exponents, child.width = child.words_top, width
        child.words_top = to_bitsets(rows, end, w.sizes, width, columns, w.words, child.words_top)
    else:
        child.cells_top += list_occurrences(rows, end, part(columns, 0, child.n_active))
