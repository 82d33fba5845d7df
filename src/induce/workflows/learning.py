"""The main job: from a table to a validated model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Unpack

from induce.core.arrays import Ints, totals
from induce.core.blocks import Executor, Threads
from induce.core.classifier import Hypothesis
from induce.core.errors import InputError, shown, warn
from induce.core.files import PathLike, check_output
from induce.core.steps import Callback, Steps
from induce.formats.source import Reading
from induce.formats.tables import files_of, open_table
from induce.workflows import storage
from induce.workflows.candidates import candidates_for
from induce.workflows.contest import Contest
from induce.workflows.entrants import enter
from induce.workflows.goals import aimed, choose_goal, emphasis_for, metric_named
from induce.workflows.model import Model
from induce.workflows.preparation import Roles
from induce.workflows.validation import cross_validate, held_out


def learn(
    table: Any,
    target: str | None = None,
    learner: str = "auto",
    *,
    settings: Mapping[str, Any] | None = None,
    metric: str | None = None,
    positive: Any = None,
    cost: float | Mapping[Any, float] | None = None,
    require: str | None = None,
    budget: float = 1,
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
    learner : "c45", "c45-rules", "svm", "linear-svm", "perceptron", "adaboost", "madaboost" or
        "logitboost". "auto" compares them, and takes the most readable of the best. "ncd"
        compresses the table's text.
    settings : the learner's own, such as {"max_depth": 3}. C, gamma and n_estimators are tuned
        unless set. With "auto", only the learners that have them are compared.
    metric : "accuracy", "balanced-accuracy", "f1" or "auc". The default is accuracy, but with
        "auto" it is balanced if a class has under a third of an even share.
    positive : the class that F1, AUC or a single cost is about. Of two, the default is the rarer.
    cost : of getting a positive row wrong, or a mapping from classes; any other costs 1.
    require : "sql" to keep to models that can be written as SQL.
    budget : how much work "auto" may do, as a multiple of the usual.
    test : a table to score the model on, in place of cross-validation.
    test_sheet : its sheet; with no `test`, another sheet of the training workbook.
    ignore : columns to leave out.
    types : column -> "number", "category", "date", "text" or "ignored", to overrule a decision.
    group : a column whose rows with one value are never both trained and tested on.
    time : a column of dates or numbers. Each fold is then predicted from earlier rows only.
    weight : a column that says how many times each row counts.
    folds : how many; 0 for no cross-validation. The default is 10, or 5 with "auto" or
        above 100,000 rows.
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
    if require is not None and str(require).lower() != "sql":
        raise InputError(f"require must be 'sql' or None, not {require!r}.")
    if not (isinstance(budget, Real) and budget > 0):
        raise InputError(f"budget must be a number above 0, not {budget!r}.")
    metric = metric_named(metric)
    candidates = candidates_for(str(learner), settings or {}, seed)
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
    field = enter(
        candidates, opened, Roles(target, ignore, types, group, time, weight), bool(require)
    )
    order = tuple(opened.names) if opened.sparse is None else ()
    del opened
    goal = choose_goal(field.entrants[0].data, metric, positive, cost, len(candidates) > 1)
    validated = tested is None and folds != 0
    entrant, board, scores = field.entrants[0], None, None
    if len(candidates) > 1:
        entrant, board, scores = Contest(field, goal, seed, steps, executor).hold(
            folds, validated, budget
        )
    elif budget != 1:
        warn("--budget matters only where learners are compared.")
    entrant.give_notices()
    request, data = entrant.candidate.request, entrant.data
    examples, emphasis = data.examples, emphasis_for(goal, data, None, request, steps, executor)
    if data.weight and not 0.5 < (mean := examples.weights[examples.weights > 0].mean()) < 20:
        warn(
            f"A row counts as many times as its {shown(data.weight)}, on average {mean:.3g}. "
            "If the weights only say which rows matter more, divide them by that."
        )
    fit = aimed(data, request, emphasis, executor)
    hypothesis, evidence = fit(None, steps, executor)
    chosen = getattr(hypothesis, "chosen", {})
    chosen = {"n_estimators": evidence.rounds} if "n_estimators" in request.tuned else chosen
    model = Model(
        learner=request.name,
        settings=request.settings | chosen,
        hypothesis=hypothesis,
        evidence=evidence,
        scores=scores,
        rows=len(examples.y),
        unlabelled=data.unlabelled,
        class_weights=totals(examples.y, examples.weights),
        target_column=data.target,
        inputs=data.columns,
        features=data.features,
        weight=data.weight,
        order=order,
        goal=goal,
        emphasis=emphasis,
        leaderboard=board,
    )
    if tested is not None:
        model = replace(model, scores=model.evaluate(tested, n_jobs=n_jobs))
    elif validated and board is None:

        def aim_and_fit(rows: Ints | None, steps: Steps, pool: Executor) -> tuple[Hypothesis, Any]:
            emphasis = emphasis_for(goal, data, rows, request, steps, pool)
            return aimed(data, request, emphasis, pool)(rows, steps, pool)

        fit = fit if goal.is_plain else aim_and_fit
        model = replace(model, scores=cross_validate(fit, data, folds, goal, seed, steps, executor))
    if require:
        model.explain("sql")
    if save is not None:
        storage.save(model, save)
    return model
