"""One tree that imitates an ensemble, for a person to read (Craven and Shavlik, 1996)."""

from dataclasses import replace

import numpy as np

from induce.core.arrays import Ints
from induce.core.blocks import Executor
from induce.core.classifier import Examples
from induce.core.matrix import as_array, as_matrix
from induce.core.steps import Steps
from induce.trees.columns import SortedColumns
from induce.trees.grow import Builder
from induce.trees.options import C45Options
from induce.trees.tree import Tree

MOST_ROWS = 12_500
TESTED = 5  # one row in so many
LEAST_SHARE = 0.001  # of the cases, in a branch


def distil(
    columns: SortedColumns, e: Examples, answers: Ints, executor: Executor
) -> tuple[Tree, float | None]:
    """C4.5 learns the answers for most of the cases. Its fidelity is measured on the rest."""
    cases = np.random.default_rng(0).choice(len(answers), min(len(answers), MOST_ROWS), False)
    tested, taught = np.split(columns.rows[cases], [n_tested := len(cases) // TESTED])
    y, weights = 0 * e.y, e.weights * max(1, 1 / e.weights[taught].mean())
    y[columns.rows] = answers
    options = C45Options(min_cases=max(2, LEAST_SHARE * weights[taught].sum()))
    columns = columns.subset(np.sort(cases[n_tested:]).astype(np.int32), executor)
    tree = Builder(columns, replace(e, y=y, weights=weights), options, Steps(), executor).build()
    if not n_tested:
        return tree, None
    agrees = tree.predict(as_matrix(as_array(e.X)[tested]), executor) == y[tested]
    return tree, float(np.average(agrees, weights=weights[tested]))
