"""Classifying with a rule set."""

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor, spans
from induce.core.kernel import kernel, unsigned
from induce.core.matrix import Matrix, value
from induce.trees.ruleset import OPERATORS, RuleSet

ROWS_PER_BLOCK = 1 << 12


def first_rule_met(rules: RuleSet, X: Matrix, executor: Executor) -> Ints:
    # Every condition is a closed range, which NaN is never in.
    at_most, above = (rules.operator == OPERATORS.index(operator) for operator in ("<=", ">"))
    low = np.where(
        at_most, -np.inf, np.where(above, np.nextafter(rules.value, np.inf), rules.value)
    )
    high = np.where(above, np.inf, rules.value)
    first, column = rules.first_condition.copy(), rules.column.copy()
    met = np.empty(X.n_rows, np.int32)

    def match(rows: slice) -> None:
        scratch = np.empty((2, rows.stop - rows.start), np.int32)
        _match(first, column, low, high, X, rows.start, met[rows], *scratch)

    executor.map(match, spans(X.n_rows, ROWS_PER_BLOCK))
    return met


@kernel
def _match(
    first: Ints,
    column: Ints,
    low: Floats,
    high: Floats,
    X: Matrix,
    first_row: int,
    met: Ints,
    undecided: Ints,
    passing: Ints,
) -> None:
    """Each rule filters the undecided rows, a condition at a time, so no branch hangs on data."""
    n, default = len(met), len(first) - 2
    for i in range(n):
        undecided[i], met[i] = i, default
    for rule in range(default):
        rows, n_passing = undecided, n
        for c in range(first[rule], first[rule + 1]):
            j, least, most, kept = column[c], low[c], high[c], 0
            for i in range(n_passing):
                passing[unsigned(kept)] = row = rows[i]
                v = value(X, first_row + row, j)
                kept += (v >= least) & (v <= most)
            rows, n_passing = passing, kept
        for i in range(n_passing):
            met[unsigned(passing[i])] = rule
        if n_passing:
            kept = 0
            for i in range(n):
                undecided[unsigned(kept)] = row = undecided[i]
                kept += met[unsigned(row)] == default
            n = kept
