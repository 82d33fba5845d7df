"""One tree that imitates an ensemble, for a person to read (Craven and Shavlik, 1996)."""

from dataclasses import replace

import numpy as np

from induce.boosting.booster import Booster
from induce.boosting.ensemble import Ensemble
from induce.boosting.evidence import BoostingEvidence
from induce.core.blocks import Executor
from induce.core.matrix import as_array, as_matrix
from induce.core.steps import Steps
from induce.trees.grow import Builder
from induce.trees.options import C45Options

MOST_ROWS = 20_000
TESTED = 5  # one row in so many
LEAST_SHARE = 0.001  # of the cases, in a branch


def distil(
    booster: Booster, model: Ensemble, evidence: BoostingEvidence, executor: Executor
) -> tuple[Ensemble, BoostingEvidence]:
    """C4.5 learns the model's answers for most of the rows, and is tested on the rest."""
    if model.additive:
        return model, evidence
    e = booster.examples
    rows = np.random.default_rng(0).permutation(np.flatnonzero(e.weights).astype(np.int32))
    rows = rows[: MOST_ROWS // (10 if evidence.stopped_by else 1)]
    X, answers, n_tested = as_matrix(as_array(e.X)[rows]), 0 * e.y, len(rows) // TESTED
    answers[rows] = model.predict(X, executor)
    tested, taught = rows[:n_tested], np.sort(rows[n_tested:])
    weights = e.weights * max(1, 1 / e.weights[taught].mean())
    options = C45Options(min_cases=max(2, LEAST_SHARE * weights[taught].sum()))
    columns, pupil = (
        booster.columns.subset(taught, executor),
        replace(e, y=answers, weights=weights),
    )
    tree = Builder(columns, pupil, options, Steps(), executor).build()
    agrees = tree.predict(X, executor)[:n_tested] == answers[tested]
    fidelity = float(np.average(agrees, weights=weights[tested])) if n_tested else None
    return replace(model, distilled=tree, fidelity=fidelity), replace(evidence, fidelity=fidelity)
