"""Sending a range of training cases down one test, in place."""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.kernel import inner, kernel, unsigned
from induce.core.matrix import Matrix, value


class Cases(NamedTuple):
    rows: Ints
    weights: Floats


class Groups(NamedTuple):
    """The outcome of `group_by_category`, and its working space."""

    category: Ints  # (most categories,) of each group
    end: Ints  # (most categories,) of each group
    size: Ints  # (most categories,) by category; zero between calls
    codes: Ints  # (n_cases,)
    spare: Cases


def new_groups(n_cases: int, n_categories: Ints) -> Groups:
    most = max(2, int(n_categories.max()))
    n = n_cases if n_categories.any() else 0
    category, end, size = np.zeros((3, most), np.int32)
    spare = Cases(np.empty(n, np.int32), np.empty(n))
    return Groups(category, end, size, np.empty(n, np.int32), spare)


@kernel
def partition(X: Matrix, cases: Cases, lo: int, hi: int, column: int, at_most: float) -> int:
    """Move the cases whose value is `at_most` to the front. Returns where the rest start.

    So infinity puts the known values first. NaN puts the unknown ones first.
    """
    rows, weights = cases.rows[lo:hi], cases.weights[lo:hi]
    inverted = at_most != at_most
    limit = np.inf if inverted else at_most
    n = 0
    for i in range(len(rows)):
        row, weight = rows[i], weights[i]
        rows[i], weights[i] = rows[unsigned(n)], weights[unsigned(n)]
        rows[unsigned(n)], weights[unsigned(n)] = row, weight
        n += (value(X, row, column) <= limit) != inverted
    return lo + n


@inner
def group_by_category(X: Matrix, cases: Cases, lo: int, hi: int, column: int, g: Groups) -> int:
    """Bring together the cases, all known, of each category. Returns the number of groups."""
    rows, weights = cases.rows[lo:hi], cases.weights[lo:hi]
    n_groups = 0
    for i in range(len(rows)):
        g.codes[i] = value(X, rows[i], column)
        g.spare.rows[i], g.spare.weights[i] = rows[i], weights[i]
    for i in range(len(rows)):
        if g.size[unsigned(g.codes[i])] == 0:
            g.category[n_groups] = g.codes[i]
            n_groups += 1
        g.size[unsigned(g.codes[i])] += 1
    start = 0
    for group in range(n_groups):
        code = g.category[group]
        start, g.size[code] = start + g.size[code], start
        g.end[group] = lo + start
    for i in range(len(rows)):
        at = g.size[unsigned(g.codes[i])]
        g.size[unsigned(g.codes[i])] = at + 1
        rows[unsigned(at)], weights[unsigned(at)] = g.spare.rows[i], g.spare.weights[i]
    for group in range(n_groups):
        g.size[g.category[group]] = 0
    return n_groups


@inner
def total_weight(weights: Floats) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    return total


@inner
def rescale(weights: Floats, factor: float) -> None:
    for i in range(len(weights)):
        weights[i] *= factor


@inner
def move_to_end(cases: Cases, start: int, n: int, hi: int) -> None:
    """Put the n cases from `start` on just before `hi`."""
    beyond = hi - start - n
    for i in range(n if n < beyond else beyond):
        a, b = unsigned(start + i), unsigned(hi - 1 - i)
        cases.rows[a], cases.rows[b] = cases.rows[b], cases.rows[a]
        cases.weights[a], cases.weights[b] = cases.weights[b], cases.weights[a]
