"""The user's metric, and the weights of the classes with which a learner aims at it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from induce.core.arrays import Floats, Ints, totals
from induce.core.blocks import Executor
from induce.core.classifier import class_multipliers
from induce.core.errors import InputError, shown, suggestion, warn
from induce.core.matrix import as_array, as_matrix
from induce.core.steps import Steps
from induce.workflows.folds import folds_for
from induce.workflows.learners import LEARNERS, Fit, Request, choose_learner
from induce.workflows.metrics import ACCURACY, AUC, BALANCED, F1, METRICS, Goal, Trial
from induce.workflows.preparation import Prepared
from induce.workflows.target import Target

RARE_SHARE = 1 / 3  # of an even share
PILOT_FOLDS, MOST_PILOTED = 3, 20_000
MOST_COST = 1e6


def metric_named(name: Any) -> str | None:
    if name is None:
        return None
    spelt = str(name).lower().replace("_", "-").replace(" ", "-")
    spelt = {"balanced": BALANCED, "roc-auc": AUC}.get(spelt, spelt)
    if spelt not in METRICS:
        raise InputError(f"There is no metric {shown(name)}. {suggestion(spelt, METRICS)}")
    return spelt


def choose_goal(data: Prepared, metric: str | None, positive: Any, cost: Any, auto: bool) -> Goal:
    e, target = data.examples, data.target
    cases = totals(e.y, e.weights, e.n_classes)
    if metric is None:
        # A class of one or two rows is as likely a slip, and cannot be both learned and tested.
        rare = has_rare_class(cases[np.bincount(e.y[e.weights > 0], minlength=len(cases)) > 2])
        metric = BALANCED if auto and rare and cost is None else ACCURACY
    named = None if positive is None else _class_named(target, positive, "--positive")
    k = int(1 - cases[::-1].argmin()) if named is None and len(cases) == 2 else named
    if metric in (F1, AUC):
        if cost is not None:
            raise InputError(f"--cost goes with accuracy or balanced-accuracy, not with {metric}.")
        return Goal(metric, k)
    if cost is not None and not isinstance(cost, Mapping):
        if k is None:
            raise InputError("With over two classes, give --cost CLASS=AMOUNT, or add --positive.")
        cost = {target.classes[k]: cost}
    elif named is not None:
        warn("--positive matters only to --metric f1 or auc, and to a --cost that names no class.")
    costs = [1.0] * len(cases)
    for label, amount in (cost or {}).items():
        if not (isinstance(amount, Real) and 1 / MOST_COST <= float(amount) <= MOST_COST):
            raise InputError(f"A cost must be from {1 / MOST_COST:g} to {MOST_COST:g}: {amount!r}.")
        costs[_class_named(target, label, "--cost")] = float(amount)
    return Goal(metric, None, tuple(costs) if cost else None)


def has_rare_class(cases: Floats) -> bool:
    present = cases[cases > 0]
    return bool(len(present) and present.min() < RARE_SHARE * present.mean())


def _class_named(target: Target, label: Any, option: str) -> int:
    if label in target.classes:
        return target.classes.index(label)
    spellings = [
        *((name, k) for k, name in enumerate(target.column.categories)),
        *target.column.spellings,
    ]
    for fold in str, str.casefold:
        found = {
            k for name, k in spellings if k is not None and fold(name) == fold(str(label).strip())
        }
        if len(found) == 1:
            return found.pop()
    advice = suggestion(str(label), target.column.categories)
    raise InputError(f"{option}: the target has no class {shown(label)}. {advice}")


def emphasis_for(
    goal: Goal,
    data: Prepared,
    rows: Ints | None,
    request: Request,
    steps: Steps,
    executor: Executor,
) -> Floats | None:
    """A factor for each class, from these rows alone. It leaves their total weight as it was."""
    e = data.examples
    rows = e.rows(rows)
    cases = totals(e.y[rows], e.weights[rows], e.n_classes)
    factors = class_multipliers("balanced", range(e.n_classes), cases)
    if request.class_weight and (goal.costs or goal.metric == F1):
        raise InputError("class_weight would undo the weights for --cost or F1. Leave it out.")
    if goal.is_plain or request.class_weight or (goal.metric == AUC and not has_rare_class(cases)):
        return None
    if goal.metric == F1:
        factors = _best_for_f1(goal, data, rows, factors, request.seed, steps, executor)
    elif goal.costs:
        factors = np.array(goal.costs) * (factors if goal.metric == BALANCED else 1)
    return np.asarray(factors * (cases.sum() / (factors @ cases)))


def _best_for_f1(
    goal: Goal,
    data: Prepared,
    rows: Ints,
    balanced: Floats,
    seed: int,
    steps: Steps,
    executor: Executor,
) -> Floats:
    """Weighting a class moves a learner's threshold as it would move that of true probabilities,
    for which a scorecard stands in."""
    e, pilot = data.examples, choose_learner("logitboost", {}, seed)
    fit = aimed(data, pilot, None, executor)
    rows = rows[:: math.ceil(len(rows) / MOST_PILOTED)]
    folds = folds_for(data, rows, PILOT_FOLDS, seed, executor)
    if not (parts := list(folds.usable().values())):
        return np.ones(e.n_classes)

    def chances(k: int) -> Floats:
        within = Steps(lambda _: steps.report("weighing the classes", k / len(parts)))
        model = fit(parts[k].train, within, executor)[0]
        return model.predict_proba(as_matrix(as_array(e.X)[parts[k].test]), executor)

    proba = np.concatenate(executor.map(chances, range(len(parts))))
    tested = np.concatenate([fold.test for fold in parts])

    def f1(factors: Floats) -> float:
        predicted = (proba * factors).argmax(axis=1).astype(np.int32)
        return goal.measure(Trial(e.y[tested], predicted, predicted, e.weights[tested])).value

    if goal.positive is None:
        return max((balanced ** (power / 4) for power in range(5)), key=f1)
    # The best threshold is half the best F1 (Lipton and others, 2014), which is far the steadier.
    positive = np.arange(e.n_classes) == goal.positive
    best = max(f1(2.0 ** (power * positive)) for power in range(14))
    return np.where(positive, 2 / max(best, 1e-3) - 1, 1)


def aimed(data: Prepared, request: Request, emphasis: Floats | None, executor: Executor) -> Fit:
    if emphasis is not None:
        e = data.examples
        data = replace(data, examples=replace(e, weights=e.weights * emphasis[e.y]))
    return LEARNERS[request.name].prepare(data, request, executor)
