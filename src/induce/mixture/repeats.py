"""Rows that recur more often than chance allows are copies, and no evidence of a group.

A join, or a survey's weights, makes every row count many times. Taken at its word, such a table
has a cluster at each row. Ratings and counts recur too, but then so do the rows next to them.
"""

import numpy as np

from induce.core.arrays import Flags, Floats, Ints

_FEWEST_ROWS = 30  # distinct ones; any fewer may well be the groups themselves
_HEAVIEST = 3  # rows, which may be common in their own right, as a row of zeros is
_FEW_VALUES = 12  # any two of which are next to each other


def copies_in(X: Floats, weights: Floats, n_categories: Ints) -> float:
    """The weight that stands for one observation, among distinct rows."""
    if len(X) < _FEWEST_ROWS or np.median(weights) <= 1:
        return 1.0
    weights = np.minimum(weights, np.sort(weights)[-_HEAVIEST])
    if np.average(_have_neighbours(X, n_categories), weights=weights) > 0.5:
        return 1.0
    return float(np.square(weights).sum() / weights.sum())  # which leaves Kish's effective size


def _have_neighbours(X: Floats, n_categories: Ints) -> Flags:
    """Whether another row differs in one column alone, and by the least step."""
    random, found = np.random.default_rng(0), np.zeros(len(X), bool)
    marks = np.empty(X.shape[::-1], np.uint64)  # their sum is a hash of the row
    for own, cells in zip(marks, X.T, strict=True):
        values, codes = np.unique(cells, return_inverse=True)
        own[:] = random.integers(2**64, size=len(values), dtype=np.uint64)[codes]
    hashes = marks.sum(axis=0)
    for own, cells, is_named in zip(marks, X.T, n_categories > 0, strict=True):
        order = np.lexsort((cells, rest := hashes - own))
        steps = np.diff(np.unique(cells[~np.isnan(cells)]))
        reach = np.inf if is_named or len(steps) < _FEW_VALUES else 1.5 * np.quantile(steps, 0.1)
        pairs = (np.diff(rest[order]) == 0) & (np.diff(cells[order]) <= reach)
        found[order[1:][pairs]] = found[order[:-1][pairs]] = True
    return found
