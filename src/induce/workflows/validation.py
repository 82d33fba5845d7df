"""Cross-validation, and the test on a table of its own."""

from dataclasses import dataclass
from warnings import catch_warnings

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor, Threads
from induce.core.classifier import Examples, Hypothesis
from induce.core.errors import InduceWarning, plural, shown, warn
from induce.core.matrix import Matrix, as_array, as_matrix
from induce.core.steps import Steps
from induce.formats.columns import ColumnReader
from induce.formats.table import Table
from induce.workflows.folds import Folds, folds_for
from induce.workflows.learners import Fit
from induce.workflows.metrics import AUC, Goal, Trial
from induce.workflows.preparation import Prepared
from induce.workflows.scores import Scores

MANY_ROWS = 100_000  # above this, 5 folds say as much as 10


@dataclass(frozen=True)
class _FoldTask:
    fit: Fit
    examples: Examples
    folds: Folds
    goal: Goal
    steps: Steps

    def __call__(self, k: int) -> Trial | None:
        """None if the fold has nothing to train on, or was cut short."""
        train = self.folds.fold(k).train
        fraction = k / (self.folds.fold_of.max() + 1)
        if not len(train) or self.steps.report("cross-validating", fraction):
            return None
        steps = Steps(lambda _: self.steps.report("cross-validating", fraction))
        hypothesis, _ = self.fit(train, steps, Threads(1))
        if steps.stopped:
            return None
        return try_out(hypothesis, self.examples, self.folds, train, k, self.goal)


def trial_of(
    model: Hypothesis, X: Matrix, y: Ints, weights: Floats, guess: int, goal: Goal, pool: Executor
) -> Trial:
    trial = Trial(y, model.predict(X, pool), np.full(len(y), guess), weights, None, 0 * y)
    if goal.metric != AUC:
        return trial
    judged = slice(None) if goal.positive is None else [goal.positive]
    return trial._replace(chances=model.predict_proba(X, pool)[:, judged])


def try_out(model: Hypothesis, e: Examples, folds: Folds, train: Ints, k: int, goal: Goal) -> Trial:
    test = folds.rows[folds.fold_of == k]
    X, guess = as_matrix(as_array(e.X)[test]), np.bincount(e.y[train], e.weights[train]).argmax()
    trial = trial_of(model, X, e.y[test], e.weights[test], int(guess), goal, Threads(1))
    groups = None if folds.groups is None else folds.groups[folds.fold_of == k]
    return trial._replace(groups=groups, folds=np.full(len(test), k, np.int32))


def method_of(data: Prepared, folds: Folds, n_tested: int, kind: str = "") -> str:
    method = f"{n_tested}-fold {kind}cross-validation"
    if data.time:
        method = f"{plural(n_tested, 'period')} of {data.time[0]}, each predicted from those before"
    return method + kept_together(data, folds)


def kept_together(data: Prepared, folds: Folds) -> str:
    if data.group:
        return f", with no {data.group[0]} in both training and test"
    return ", with the copies of a row in one fold" * (folds.groups is not None)


def cross_validate(
    fit: Fit,
    data: Prepared,
    n_folds: int | None,
    goal: Goal,
    seed: int,
    steps: Steps,
    executor: Executor,
) -> Scores | None:
    e = data.examples
    rows = e.rows()
    n_folds = min(n_folds or (10 if len(rows) <= MANY_ROWS else 5), len(rows))
    group, time = (role and role[0] for role in (data.group, data.time))
    folds = folds_for(data, rows, n_folds, seed, executor)
    results = executor.map(_FoldTask(fit, e, folds, goal, steps), folds.tested)
    if not (trials := [trial for trial in results if trial is not None]):
        cause = f"{steps.stopped} came first" if steps.stopped else "no fold has rows to train on"
        if not steps.stopped and group and time:
            cause += ", since each group occurs in every period. Use --group or --time alone"
        elif not steps.stopped:
            cause += f", since {shown(group or time)} has too few values"
        warn(f"The accuracy could not be estimated: {cause}.")
        return None
    method = method_of(data, folds, len(results))
    if len(trials) < len(results):
        cause = f"stopped by {steps.stopped}" if steps.stopped else "the rest had no training rows"
        method += f" ({len(trials)} done; {cause})"
    return Scores.of(Trial.joined(trials), data.target.classes, method, goal)


def held_out(test: Table, training: Table, group: str | None) -> Table:
    """The rows of `test` that are fit to test on."""
    if _same_rows(test, training):
        raise test.error(
            "the test table is the training table, so the accuracy would be too high. Drop --test "
            "to cross-validate, or name other rows with --test or --test-sheet."
        )
    if group is None:
        return test
    ours = training.find(group, "for --group")
    if (theirs := test.lookup(ours)) is None:
        warn(f"{test.name}: with no column {shown(ours)}, its groups may be those of training.")
        return test
    with catch_warnings(action="ignore", category=InduceWarning):  # training gives these notices
        known = ColumnReader(training).decide(ours, "category").column
    seen = ColumnReader(test).codes_as(theirs, known) >= 0
    if seen.all():
        raise test.error(
            "every group is in the training table too. Test on other groups, or drop --test to "
            "cross-validate by group.",
            theirs,
        )
    if seen.any():
        rows = plural(int(seen.sum()), "row")
        warn(f"{test.name}: left out {rows} whose {shown(theirs)} is in the training table too.")
    return test.filter(~seen)


def _same_rows(a: Table, b: Table) -> bool:
    if a.sparse is None or b.sparse is None:
        return a.sparse is b.sparse and a.frame.equals(b.frame)
    parts = [(getattr(a.sparse, p), getattr(b.sparse, p)) for p in ("indptr", "indices", "data")]
    return a.frame.equals(b.frame) and all(np.array_equal(*p, equal_nan=True) for p in parts)
