"""Choosing C and gamma by cross-validation on a sample (Hsu, Chang and Lin, 2003).

Each gamma's kernel matrix is computed once, for every fold, pair of classes and C.
"""

from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blas import one_blas_thread
from induce.core.blocks import Executor
from induce.core.calibration import FOLDS, held_out_loss
from induce.core.sampling import sample
from induce.core.search import ascend, descend
from induce.core.steps import Steps
from induce.svm.held_out import HeldOut, pair_slopes
from induce.svm.pairs import Pairs
from induce.svm.points import LINEAR, Frame
from induce.svm.space import Space
from induce.svm.training import Training

MOST_IN_PAIR, MOST_POINTS = 2000, 4000
LEAST_C, C_STEP, C_STEPS = 0.25, 4.0, 7
GAMMA_STEP, GAMMA_STEPS = 3.0, 5  # either way from gamma="scale"


class Choice(NamedTuple):
    C: float
    gamma: float
    slopes: Floats
    rows: Ints  # on which they were chosen


def tune(
    training: Training,
    C: float | None,
    gamma: float | str | None,
    folds: Ints,
    steps: Steps,
    executor: Executor,
) -> Choice:
    """Whichever is None is chosen. `folds` gives each training row one of FOLDS."""
    whole, seed = training.pairs, training.options.seed
    share = min(1, MOST_IN_PAIR / whole.largest, MOST_POINTS / len(whole.point))
    fewest = min(2 * FOLDS, MOST_POINTS // whole.n_classes)
    some = sample(whole.labels, share, fewest, np.random.default_rng(seed))
    rows = training.distinct.rows[some]
    point = np.arange(len(some), dtype=np.int32)
    pairs = Pairs(point, whole.labels[some], whole.n_classes, whole.weights[some])
    limits = training.limits._replace(max_iter=50 * pairs.largest)  # what is slower is no use
    first = training.function("scale" if gamma is None else gamma)
    least_C = LEAST_C / training.costs[training.rows].mean() / (16 if first.kind == LINEAR else 1)
    found: dict[int, tuple[float, float, Floats]] = {}

    def report(_: float) -> bool:
        return steps.report("tuning", len(found) / (GAMMA_STEPS + 2))

    def try_gamma(step: int) -> float:
        frame = Frame.of(first._replace(gamma=first.gamma * GAMMA_STEP**step), training.columns)
        space = Space.of(frame, training.X, rows, executor)
        trial = HeldOut(pairs, space.tabulated(executor), limits, folds[rows], warm=True)
        tried: list[tuple[float, float, Floats]] = []

        def try_cost(step: int) -> float:
            if tried and steps.stopped:
                return np.inf
            cost = C or least_C * C_STEP**step
            # Some gamma would leave a hard margin with no solution.
            margins = trial.margins(min(cost, least_C * C_STEP**C_STEPS), report, executor)
            loss = held_out_loss(-margins.min(axis=0, keepdims=True), pairs.weights)
            tried.append((loss, cost, margins))
            return loss

        found[step] = tried[ascend(try_cost, 1 if C else C_STEPS)]
        return np.inf if steps.stopped else found[step][0]

    with one_blas_thread():
        best = descend(try_gamma, GAMMA_STEPS if gamma is None and first.kind != LINEAR else 0)
    _, cost, margins = found[best]
    return Choice(float(cost), first.gamma * GAMMA_STEP**best, pair_slopes(pairs, margins), rows)
