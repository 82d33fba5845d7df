"""The main job: from a table to a validated model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Unpack

from induce.core.arrays import totals
from induce.core.blocks import Threads
from induce.core.errors import InputError, shown, warn
from induce.core.files import PathLike, check_output
from induce.core.steps import Callback, Steps
from induce.formats.source import Reading
from induce.formats.tables import files_of, open_table
from induce.workflows import storage
from induce.workflows.learners import LEARNERS, choose_learner
from induce.workflows.model import Model
from induce.workflows.preparation import Roles, prepare
from induce.workflows.validation import cross_validate, held_out


def learn(
    table: Any,
    target: str | None = None,
    learner: str = "auto",
    *,
    settings: Mapping[str, Any] | None = None,
    test: Any = None,
    test_sheet: str | None = None,
    ignore: Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    folds: int | None = None,
    seed: int = 0,
    save: PathLike | None = None,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    **reading: Unpack[Reading],
) -> Model:
    """Learn to predict `target` from the other columns of a file, or a Polars or pandas frame.

    Parameters
    ----------
    target : may be left out for ARFF, C4.5 and LIBSVM files, which declare it.
    learner : "c45" for a tree, "c45-rules" for a rule set, "svm", "linear-svm" or "perceptron".
        "auto" is the tree.
    settings : the learner's own, such as {"max_depth": 3}. C and gamma are tuned unless set.
    test : a table to score the model on, in place of cross-validation.
    test_sheet : its sheet; with no `test`, another sheet of the training workbook.
    ignore : columns to leave out.
    types : column -> "number", "category", "date", "text" or "ignored", to overrule a decision.
    group : a column whose rows with one value are never both trained and tested on.
    time : a column of dates or numbers. Each fold is then predicted from earlier rows only.
    weight : a column that says how many times each row counts.
    folds : how many; 0 for no cross-validation. The default is 10, or 5 above 100,000 rows.
    save : a file to write the model to.
    time_limit : seconds. What is unfinished by then is cut short, and the model says so.
    callback : is given each `Step`, and stops the learner by returning True.
    reading : as for `read_table`.
    """
    steps, executor = Steps(callback, time_limit), Threads(n_jobs)
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must map names to values, not be {shown(settings)}.")
    if folds is not None and not (isinstance(folds, Integral) and (folds == 0 or folds >= 2)):
        raise InputError(f"folds must be 2 or more, or 0 for none, not {folds!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}.")
    request = choose_learner(str(learner), settings or {}, seed)
    method = LEARNERS[request.name]
    if save is not None:
        check_output(save, *files_of(table), *files_of(test))
        storage.check_replaceable(save)
    opened = open_table(table, reading)
    tested = None
    if test is not None or test_sheet is not None:
        tested = open_table(
            table if test is None else test, reading | {"sheet": test_sheet}, "test"
        )
        tested = held_out(tested, opened, group)
    ignore = [ignore] if isinstance(ignore, str | int) else () if ignore is None else ignore
    data = prepare(opened, Roles(target, ignore, types, group, time, weight), method.takes_vectors)
    examples = data.examples
    if data.weight and not 0.5 < (mean := examples.weights[examples.weights > 0].mean()) < 20:
        warn(
            f"A row counts as many times as its {shown(data.weight)}, on average {mean:.3g}. "
            "If the weights only say which rows matter more, divide them by that."
        )
    fit = method.prepare(data, request, executor)
    hypothesis, evidence = fit(None, steps, executor)
    model = Model(
        learner=request.name,
        settings=request.settings | getattr(hypothesis, "chosen", {}),
        hypothesis=hypothesis,
        evidence=evidence,
        scores=None,
        rows=len(examples.y),
        unlabelled=data.unlabelled,
        class_weights=totals(examples.y, examples.weights),
        target_column=data.target,
        inputs=data.columns,
        features=data.features,
        weight=data.weight,
        order=tuple(opened.names) if opened.sparse is None else (),
    )
    del opened
    if tested is not None:
        model = replace(model, scores=model.evaluate(tested, n_jobs=n_jobs))
    elif folds != 0:
        model = replace(model, scores=cross_validate(fit, data, folds, seed, steps, executor))
    if save is not None:
        storage.save(model, save)
    return model
