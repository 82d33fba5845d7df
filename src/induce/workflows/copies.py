"""Rows that are copies of each other. A model tested on a copy of a training row looks too good."""

import math

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.distinct import Distinct, distinct_rows
from induce.core.matrix import Matrix, dense_row

FEW_ROWS = 50  # different ones; with fewer, a repeat says little
SAMPLE_ROWS = 300
RARE = 0.05  # the chance that a row has a twin by accident


def find_copies(X: Matrix, rows: Ints, executor: Executor) -> Distinct | None:
    """Those of `rows` that have the same values, in groups.

    None if there are no copies, or if rows are bound to recur, as with a few categories: new rows
    will then repeat the training rows too.
    """
    # Classes are left aside, or a row would be trained on just those twins that contradict it.
    distinct = distinct_rows(X, rows, np.zeros(X.n_rows, np.int32), executor)
    if not FEW_ROWS <= (n := len(distinct.rows)) < len(rows):
        return None
    most = min(SAMPLE_ROWS, 2 + 2_000_000 // X.n_columns)
    sample = np.array([dense_row(X, i) for i in distinct.rows[:: 1 + n // most]])
    accidental = -math.expm1(-n * _chance_of_a_match(sample))
    repeated = np.mean(np.bincount(distinct.group) > 1)
    return distinct if accidental < max(RARE, repeated / 2) else None


def _chance_of_a_match(sample: Floats) -> float:
    """That two rows agree in every column, were the columns independent."""
    ordered = np.sort(np.where(np.isnan(sample), np.inf, sample), axis=0)
    n, place = len(sample), np.arange(1, len(sample))[:, None]
    earlier_twins = place - np.maximum.accumulate(place * (ordered[1:] != ordered[:-1]), axis=0)
    return float(np.prod((n + 2 * earlier_twins.sum(axis=0)) / n**2))
