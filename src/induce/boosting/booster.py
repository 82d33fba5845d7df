"""The boosting loop: learn a weak rule, let it vote, reweigh the cases."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from induce.boosting.distil import distil
from induce.boosting.ensemble import Ensemble, winners
from induce.boosting.evidence import BoostingEvidence
from induce.boosting.options import MOST_CLASSES, REAL_NAMES, BoostOptions
from induce.boosting.reweighting import (
    DISCRETE,
    LOGITBOOST,
    NEWTON,
    NO_ERROR,
    REAL,
    Voting,
    brier_score,
    judge,
)
from induce.boosting.standing import Standing
from induce.boosting.stumps import Stumps
from induce.boosting.weak import Member, WeakLearner
from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor, Threads
from induce.core.classifier import Examples
from induce.core.errors import InputError
from induce.core.matrix import as_array, as_matrix
from induce.core.steps import Steps
from induce.trees.columns import SortedColumns, sort_columns
from induce.trees.options import C45Options

NO_EDGE = "no weak rule did better than chance"
NO_MISTAKE = "the last weak rule made no weighted error"
CERTAIN = "every training row is fitted with certainty"
NO_GAIN = "more did not help on held-out rows"
SHARED_WORK = 1 << 18  # cells of X times rules, in a round

Weak = Callable[[SortedColumns, Examples, Voting], WeakLearner]


def trees_for(rule: int, options: C45Options) -> Weak:
    from induce.boosting.newton import NewtonTrees
    from induce.boosting.panel import C45Trees

    return partial(NewtonTrees if rule == LOGITBOOST else C45Trees, options)


def judged_by_error(rule: int, n_classes: int) -> bool:
    """Among many classes, SAMME's probabilities get worse while its votes still get better."""
    return rule != LOGITBOOST and n_classes > 2


class Round(NamedTuple):
    edge: float
    say: float
    error: float
    bound: float


class Run:
    """Boosting on some rows, a round at a time, and watched on others if there are any."""

    def __init__(
        self, b: "Booster", rows: Ints | None, watched: Ints | None, pool: Executor
    ) -> None:
        columns, e, o = b.columns.of(rows, b.examples.weights, pool), b.examples, b.options
        self.columns, self.rows, start = columns, columns.rows, e.weights[columns.rows]
        way = NEWTON if b.rule == LOGITBOOST else REAL if o.algorithm in REAL_NAMES else DISCRETE
        cases = float(max(start.sum(), len(start)))
        self.voting = Voting(way, e.n_classes, float(o.learning_rate), cases)
        self.examples, self.pool, self.weak = e, pool, b.weak(columns, e, self.voting)
        self.standing = Standing(b.rule, e.y[self.rows], start, e.n_classes, pool)
        self.additive = isinstance(self.weak, Stumps)
        self.members: list[Member] = []
        self.rounds: list[Round] = []
        self.ended: str | None = None
        self.held: Standing | None = None
        if watched is not None:
            self.X_held = as_matrix(as_array(e.X)[watched])
            self.held = Standing(LOGITBOOST, e.y[watched], e.weights[watched], e.n_classes, pool)
        work = len(self.rows) * e.X.n_columns * self.voting.per_round
        shared = work > SHARED_WORK and hasattr(self.weak, "histograms")
        self.among = pool if shared else Threads(1)

    def advance(self, steps: Steps) -> bool:
        """Returns whether a round was added."""
        v, standing = self.voting, self.standing
        if (n_rules := v.per_round) == 1:
            found = [self._learn(steps, 0)]
        else:
            found = self.among.map(partial(self._learn, steps), range(n_rules))
        if v.way == NEWTON:  # how far the signs of the votes agree with the residuals
            edge = sum(one[0] for one in found) / (2 * standing.total * min(n_rules, 2))
        else:
            edge = 1 - 1 / v.n_classes - found[0][0]
        if not edge > NO_ERROR:
            self.ended = NO_EDGE
            return False
        self.members += [one[2] for one in found]
        if n_rules == 1 and self.additive:
            standing.take(*found[0][3:])
        else:
            for score, (*_, outcomes, votes) in enumerate(found):
                standing.add(score, outcomes, votes)
            standing.reweigh()
        if self.held:
            for member in self.members[-n_rules:]:
                member.add_to(self.held.cases.scores, self.X_held, self.pool)
            self.held.reweigh()
        self.rounds.append(Round(edge, found[0][1], standing.error, min(standing.bound, 1.0)))
        if v.way != NEWTON and found[0][0] <= NO_ERROR:
            self.ended = NO_MISTAKE
        elif v.way == NEWTON and standing.bound < 1e-15:
            self.ended = CERTAIN
        return True

    def _learn(self, steps: Steps, score: int) -> tuple[float, float, Member, Ints, Floats]:
        guess = self.weak.learn(self.standing, score, steps, self.pool)
        votes = np.empty((len(guess.opinions), self.voting.width))
        error, say = judge(self.voting, guess.opinions, guess.totals, guess.doubt, votes)
        return error, say, self.weak.enlist(guess, score, say, votes), guess.outcomes, votes

    def ensemble(self, rounds: int) -> Ensemble:
        committee = self.weak.committee(self.members[: rounds * self.voting.per_round])
        e = self.examples
        return Ensemble(committee, e.n_categories, e.n_classes, self.additive)


class Watch(NamedTuple):
    """How boosting fared on held-out rows."""

    best: int  # rounds
    errors: tuple[float, ...]
    ended: str | None


class Booster:
    """Sorts the columns once, then boosts on any of the rows, any number of times."""

    def __init__(
        self, rule: int, weak: Weak, examples: Examples, options: BoostOptions, executor: Executor
    ) -> None:
        if examples.n_classes > MOST_CLASSES:
            raise InputError(
                f"There are {examples.n_classes:,} classes; boosting takes {MOST_CLASSES:,}."
            )
        self.rule, self.weak, self.examples, self.options = rule, weak, examples, options
        self.by_error = judged_by_error(rule, examples.n_classes)
        self.columns = sort_columns(examples.X, examples.n_categories, executor)

    def boost(self, runs: list[Run], most: int, patience: int, steps: Steps) -> Watch:
        """Advance the runs abreast, until their held-out rows show no more gain."""
        best, least, errors = 0, np.inf, []
        held = [run.held for run in runs if run.held]
        within = Steps(None if steps.snapshots else lambda _: steps.report("boosting", t / most))
        for t in range(most):
            advanced = False
            for run in runs:
                advanced |= not run.ended and run.advance(within)
            if not advanced:
                break
            if held:
                errors.append(sum(one.error for one in held) / len(held))
                loss = errors[-1] if self.by_error else sum(brier_score(s.cases) for s in held)
                if loss < least * (1 - 1e-3):
                    best, least = t + 1, loss
            else:
                best = t + 1
            snapshot = runs[0].ensemble(t + 1) if steps.snapshots else None
            if steps.report("boosting", (t + 1) / most, snapshot) or t + 1 - best >= patience:
                break
        ended = NO_GAIN if best < len(runs[0].rounds) else runs[0].ended if best < most else None
        return Watch(best, tuple(errors), ended)

    def fit(
        self,
        rows: Ints | None,
        watched: Ints | None,
        most: int,
        steps: Steps,
        executor: Executor,
        explained: bool = True,
    ) -> tuple[Ensemble, BoostingEvidence]:
        """On `rows`, in ascending order, or on all. If `explained`, deep trees are distilled."""
        run = Run(self, rows, watched, executor)
        watch = self.boost([run], most, self.options.n_iter_no_change or most, steps)
        model, standing = run.ensemble(watch.best), run.standing
        if watch.best < len(run.rounds):
            standing.cases.scores[:] = model.scores(self.examples.X, executor)[run.rows].T
            standing.reweigh()
        if explained and not model.additive:
            answers = winners(standing.cases.scores.T)
            tree, fidelity = distil(run.columns, self.examples, answers, executor)
            model = replace(model, distilled=tree, fidelity=fidelity)
        edges, says, errors, bounds = (
            tuple(zip(*run.rounds[: watch.best], strict=True)) or ((),) * 4
        )
        evidence = BoostingEvidence(
            rounds=watch.best,
            training_error=standing.error,
            bound=min(standing.bound, 1.0),
            held_out_error=None,
            fidelity=model.fidelity,
            ended=None,
            edges=edges,
            says=says,
            training_errors=errors,
            bounds=bounds,
            held_out_errors=(),
            margins=_twentieths(standing.margins(), standing.cases.start),
            stopped_by=steps.stopped,
        )
        return model, watched_by(evidence, watch)


def watched_by(evidence: BoostingEvidence, watch: Watch) -> BoostingEvidence:
    known = 0 < evidence.rounds <= len(watch.errors)
    return replace(
        evidence,
        held_out_error=watch.errors[evidence.rounds - 1] if known else None,
        held_out_errors=watch.errors,
        ended=evidence.ended or watch.ended,
    )


def _twentieths(margins: Floats, weights: Floats) -> tuple[float, ...]:
    shares = np.linspace(0, 1, 21) * (1 - 1e-9)
    if weights.min() == weights.max():  # sorting the values alone is ten times as fast
        found = np.sort(margins)[np.maximum(np.ceil(shares * len(margins)).astype(int) - 1, 0)]
    else:
        found = np.quantile(margins, shares, method="inverted_cdf", weights=weights)
    return tuple(found.tolist())
