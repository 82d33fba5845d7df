"""Boosting on some rows of a table, for as many rounds as help on rows held out from them."""

from functools import partial

from induce.boosting.booster import Booster, Run, judged_by_error, trees_for, watched_by
from induce.boosting.ensemble import Ensemble
from induce.boosting.evidence import BoostingEvidence
from induce.boosting.options import BoostOptions, TableBoostOptions
from induce.boosting.reweighting import ADABOOST, LOGITBOOST, MADABOOST
from induce.boosting.stumps import Stumps
from induce.core.arrays import Ints
from induce.core.blocks import Executor
from induce.core.calibration import FOLDS
from induce.core.steps import Steps
from induce.trees.options import C45Options
from induce.workflows.folds import folds_for
from induce.workflows.learners import Fit, Request
from induce.workflows.preparation import Prepared

RULES = {"adaboost": ADABOOST, "madaboost": MADABOOST, "logitboost": LOGITBOOST}
PATIENCE = 25  # rounds; six times as many for an error rate, which moves in jumps
MANY_ROWS, MANY_FOLDS = 100_000, 20  # of which one is then no loss, and saves a second fit
ENOUGH_HELD_OUT, MOST_TRIALS = 600, 3  # rows, and folds


def prepare_booster(data: Prepared, request: Request, executor: Executor) -> Fit:
    o: TableBoostOptions = request.options
    rule, tree = RULES[request.name], C45Options(o.confidence, o.min_cases, o.max_depth)
    patience = PATIENCE * (6 if judged_by_error(rule, data.examples.n_classes) else 1)
    options = BoostOptions(o.n_estimators, o.learning_rate, o.algorithm, patience)
    weak = Stumps if o.max_depth == 1 else trees_for(rule, tree)
    return partial(_fit, Booster(rule, weak, data.examples, options, executor), data, request)


def _fit(
    booster: Booster,
    data: Prepared,
    request: Request,
    some: Ints | None,
    steps: Steps,
    executor: Executor,
) -> tuple[Ensemble, BoostingEvidence]:
    most, watch = booster.options.n_estimators, None
    patience = booster.options.n_iter_no_change or most
    # Deep trees that only vote go on gaining for long after their probabilities have stopped.
    tuned = request.tuned and (booster.rule == LOGITBOOST or request.options.max_depth == 1)
    rows = data.examples.rows(some)
    if tuned and len(rows) >= MANY_ROWS and not data.time:
        folds = folds_for(data, rows, MANY_FOLDS, request.seed, executor)
        if 10 * len((fold := folds.fold(folds.tested[-1])).test) < len(rows):
            return booster.fit(fold.train, fold.test, most, steps, executor, explained=some is None)
    if tuned or some is None:
        folds = folds_for(data, rows, FOLDS, request.seed, executor)
        wanted = min(MOST_TRIALS if tuned else 1, -(-FOLDS * ENOUGH_HELD_OUT // len(rows)))
        if parts := [*folds.usable().values()][-wanted:]:
            runs, trial = [Run(booster, *fold, executor) for fold in parts], steps.part(0.4)
            watch = booster.boost(runs, most, patience if tuned else most, trial)
            del runs
            if tuned and not trial.stopped:
                most = max(watch.best, 1)
            else:
                watch = watch._replace(ended=None)
    model, evidence = booster.fit(some, None, most, steps, executor, explained=some is None)
    return model, watched_by(evidence, watch) if watch else evidence
