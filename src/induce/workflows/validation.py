"""Cross-validation, and the test on a table of its own."""

from dataclasses import dataclass
from warnings import catch_warnings

import numpy as np

from induce.core.blocks import Executor, Threads
from induce.core.classifier import Examples
from induce.core.errors import InduceWarning, plural, shown, warn
from induce.core.matrix import as_array, as_matrix
from induce.core.steps import Steps
from induce.formats.columns import ColumnReader
from induce.formats.table import Table
from induce.workflows.folds import Folds, folds_for
from induce.workflows.learners import Fit
from induce.workflows.preparation import Prepared
from induce.workflows.scores import Scores, Trial

MANY_ROWS = 100_000  # above this, 5 folds say as much as 10


@dataclass(frozen=True)
class _FoldTask:
    fit: Fit
    examples: Examples
    folds: Folds
    steps: Steps

    def __call__(self, k: int) -> Trial | None:
        """None if the fold has nothing to train on, or was cut short."""
        e, (train, test) = self.examples, self.folds.fold(k)
        fraction = k / (self.folds.fold_of.max() + 1)
        if not len(train) or self.steps.report("cross-validating", fraction):
            return None
        steps = Steps(lambda _: self.steps.report("cross-validating", fraction))
        hypothesis, _ = self.fit(train, steps, Threads(1))
        if steps.stopped:
            return None
        commonest = np.bincount(e.y[train], e.weights[train]).argmax()
        predicted = hypothesis.predict(as_matrix(as_array(e.X)[test]), Threads(1))
        groups = None if self.folds.groups is None else self.folds.groups[self.folds.fold_of == k]
        return Trial(e.y[test], predicted, np.full(len(test), commonest), e.weights[test], groups)


def cross_validate(
    fit: Fit, data: Prepared, n_folds: int | None, seed: int, steps: Steps, executor: Executor
) -> Scores | None:
    e = data.examples
    rows = np.flatnonzero(e.weights).astype(np.int32)
    n_folds = min(n_folds or (10 if len(rows) <= MANY_ROWS else 5), len(rows))
    group, time = (role and role[0] for role in (data.group, data.time))
    folds = folds_for(data, rows, n_folds, seed, executor)
    results = executor.map(_FoldTask(fit, e, folds, steps), folds.tested)
    if not (trials := [trial for trial in results if trial is not None]):
        cause = f"{steps.stopped} came first" if steps.stopped else "no fold has rows to train on"
        if not steps.stopped and group and time:
            cause += ", since each group occurs in every period. Use --group or --time alone"
        elif not steps.stopped:
            cause += f", since {shown(group or time)} has too few values"
        warn(f"The accuracy could not be estimated: {cause}.")
        return None
    method = f"{len(results)}-fold cross-validation"
    if time:
        method = f"{plural(len(results), 'period')} of {time}, each predicted from those before"
    if group:
        method += f", with no {group} in both training and test"
    if folds.groups is not None and not group:
        method += ", with the copies of a row in one fold"
    if len(trials) < len(results):
        cause = f"stopped by {steps.stopped}" if steps.stopped else "the rest had no training rows"
        method += f" ({len(trials)} done; {cause})"
    joined = (
        None if parts[0] is None else np.concatenate(parts) for parts in zip(*trials, strict=True)
    )
    return Scores.of(Trial._make(joined), data.target.classes, method)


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
