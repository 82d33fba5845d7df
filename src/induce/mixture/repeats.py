"""Rows that recur more often than chance allows are copies, and no evidence of a group.

A join, or a survey's weights, makes every row count many times. Taken at its word, such a table
has a cluster at each row. Ratings and counts recur too, but only since they have few values.
"""

import math

import numpy as np

from induce.core.arrays import Floats, Ints

_FEWEST_ROWS = 30  # distinct ones; any fewer may well be the groups themselves
_HEAVIEST = 3  # rows, which may be common in their own right, as a row of zeros is
_ROOMY = 10  # possible rows for each one seen


def copies_in(X: Floats, weights: Floats, n_categories: Ints) -> float:
    """The weight that stands for one observation, among distinct rows."""
    if len(X) < _FEWEST_ROWS or np.median(weights) <= 1:
        return 1.0
    room = sum(math.log(_places(cells, n > 0)) for cells, n in zip(X.T, n_categories, strict=True))
    if room < math.log(_ROOMY * len(X)):
        return 1.0
    weights = np.minimum(weights, np.sort(weights)[-_HEAVIEST])
    return float(np.square(weights).sum() / weights.sum())  # which leaves Kish's effective size


def _places(cells: Floats, are_codes: bool) -> float:
    """About how many values the bulk of a column could take."""
    cells = cells[~np.isnan(cells)]
    values, counts = np.unique(cells, return_counts=True)
    if len(values) < 2:
        return 1.0
    if are_codes or len(values) == 2:
        return float(len(cells) ** 2 / np.square(counts).sum())
    low, high = np.quantile(cells, [0.25, 0.75])
    return 1 + float(high - low) / max(float(np.diff(values).min()), 1e-100)
