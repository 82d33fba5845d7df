"""`auto`: compare the learners on the same folds, choose one, and test the choosing itself.

The headline comes from nested cross-validation (Stone, 1974). With folds j and k both left out,
one fit serves to choose for k by a test on j, and to choose for j by a test on k.
"""

import statistics
import time
import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor, Threads
from induce.core.errors import InputError, plural, warn
from induce.core.sampling import sample
from induce.core.steps import Steps
from induce.workflows.budget import plan_for
from induce.workflows.candidates import size_of
from induce.workflows.entrants import Entrant, Field
from induce.workflows.folds import Folds, folds_for
from induce.workflows.goals import aimed, emphasis_for
from induce.workflows.leaderboard import Entry, Leaderboard
from induce.workflows.metrics import Goal, Trial
from induce.workflows.scores import Scores
from induce.workflows.validation import method_of, try_out

FOLDS = 5


class Lesson(NamedTuple):
    """Rows to learn from, and the folds on which the result is tested."""

    rows: Ints
    tested: set[int]


class Result(NamedTuple):
    trials: dict[int, Trial]
    size: tuple[int, str, int | None]
    seconds: float


Round = dict[int, int]  # the folds that are tested, and the lesson for each


class Contest:
    def __init__(
        self, field: Field, goal: Goal, seed: int, steps: Steps, executor: Executor
    ) -> None:
        entrants, self.cut = field
        self.entrants, self.goal, self.seed = entrants, goal, seed
        self.steps, self.executor = steps, executor
        self.data = max((entrant.data for entrant in entrants), key=lambda d: len(d.features))
        # Its probabilities are sound, and it is quick.
        self.pilot = next((e for e in entrants if e.candidate.name == "logitboost"), entrants[0])
        self.lessons: list[Lesson] = []
        self.emphases: dict[int, Floats | None] = {}
        self.results: dict[tuple[str, int], Result] = {}

    def hold(
        self, n_folds: int | None, validated: bool, budget: float
    ) -> tuple[Entrant, Leaderboard, Scores | None]:
        rows = np.flatnonzero(self.data.examples.weights).astype(np.int32)
        n_folds = max(n_folds or FOLDS, 3)
        self.folds = folds = folds_for(self.data, rows, n_folds, self.seed, self.executor)
        plan = plan_for([e.cost for e in self.entrants], len(rows), n_folds, budget)
        for i, entrant in enumerate(self.entrants):
            if i not in plan.kept:
                self.cut[entrant.candidate.name] = "over the budget for a table of this size"
        if plan.nested:
            main = self._round(folds, n_folds, plan.most_rows)
            inner = {k: self._round(folds.before(k), n_folds, len(rows)) for k in main if validated}
        else:
            outer = folds.tested[-1:] * validated
            among = folds.before(outer[0]) if outer else folds
            main = self._round(among, plan.n_inner, plan.most_rows)
            inner = dict.fromkeys(outer, main)
        entrants = [self.entrants[i] for i in plan.kept]
        self._run(
            [(e, i) for e in entrants for i in range(len(self.lessons))], self.steps.part(0.5)
        )
        entrants = [e for e in entrants if e.candidate.name not in self.cut]
        method = plural(len(main), "fold") if plan.nested else f"{len(main)} of {n_folds} folds"
        if plan.most_rows < len(rows):
            method += f", with a sample of {plan.most_rows:,} rows to learn from"
        board = self._board(entrants, main, method)
        if len(entrants) > 1:  # a fold with nothing to choose by cannot test the choosing
            inner = {k: one for k, one in inner.items() if one}
        picks = {k: self._winner(self._board(entrants, one, "")) for k, one in inner.items()}
        scores = self._headline(picks, plan.nested)
        if validated and not scores:
            late = any(why.startswith("stopped") for why in self.cut.values())
            cause = "the fit was stopped first" if late else "there are too few rows or groups"
            warn(f"The accuracy could not be estimated: {cause} to both choose and test.")
        return self._winner(board), board, scores

    def emphasis(self, rows: Ints | None, steps: Steps, executor: Executor) -> Floats | None:
        data, request = self.pilot.data, self.pilot.candidate.request
        return emphasis_for(self.goal, data, rows, request, steps, executor)

    def _round(self, folds: Folds, most_folds: int, most_rows: int) -> Round:
        found, y = {}, self.data.examples.y
        for k in folds.tested[-most_folds:]:
            if len(rows := folds.fold(k).train) > most_rows:
                random = np.random.default_rng(self.seed)
                rows = rows[sample(y[rows], most_rows / len(rows), 2 * FOLDS, random)]
            if len(rows):
                found[k] = self._lesson(rows, k)
        return found

    def _lesson(self, rows: Ints, tested: int) -> int:
        for i, lesson in enumerate(self.lessons):
            if np.array_equal(lesson.rows, rows):
                lesson.tested.add(tested)
                return i
        self.lessons.append(Lesson(rows, {tested}))
        return len(self.lessons) - 1

    def _run(self, tasks: list[tuple[Entrant, int]], steps: Steps) -> None:
        """An entrant that fails or is stopped in any lesson is cut."""
        with warnings.catch_warnings(action="ignore"):  # they would be about models not kept
            new = sorted({i for _, i in tasks} - set(self.emphases))
            found = self.executor.map(
                lambda i: self.emphasis(self.lessons[i].rows, steps, self.executor), new
            )
            self.emphases |= dict(zip(new, found, strict=True))
            results = self.executor.map(partial(self._attempt, tasks, steps), range(len(tasks)))
        for (entrant, i), result in zip(tasks, results, strict=True):
            if isinstance(result, str):
                self.cut.setdefault(entrant.candidate.name, result)
            else:
                self.results[entrant.candidate.name, i] = result

    def _attempt(self, tasks: list[tuple[Entrant, int]], steps: Steps, t: int) -> Result | str:
        (candidate, data, _), i = tasks[t]
        (rows, tested), start = self.lessons[i], time.perf_counter()
        pool = self.executor if len(tasks) == 1 else Threads(1)
        within = Steps(lambda _: steps.report("comparing learners", t / len(tasks)))
        try:
            if not within.report("", 0):
                model = aimed(data, candidate.request, self.emphases[i], pool)(rows, within, pool)[
                    0
                ]
        except InputError as error:
            return str(error)
        if within.stopped:
            return f"stopped by {self.steps.stopped or steps.stopped}"
        seconds = time.perf_counter() - start
        trials = {k: try_out(model, data.examples, self.folds, rows, k, self.goal) for k in tested}
        return Result(trials, size_of(model), seconds)

    def _board(self, entrants: Sequence[Entrant], tests: Round, method: str) -> Leaderboard:
        entries = []
        for candidate, *_ in entrants if tests else ():
            results = {k: self.results[candidate.name, i] for k, i in tests.items()}
            score = self.goal.measure(Trial.joined([r.trials[k] for k, r in results.items()]))
            sizes, units, readings = zip(*(r.size for r in results.values()), strict=True)
            reading = None if None in readings else round(statistics.mean(readings))
            seconds = statistics.median(r.seconds for r in results.values())
            about = round(statistics.mean(sizes)), units[0], reading, seconds
            entries.append(Entry(candidate.request.name, candidate.settings, score, *about))
        entries.sort(key=lambda entry: -round(entry.score.value, 12))
        return Leaderboard(tuple(entries), method, tuple(self.cut.items()))

    def _winner(self, board: Leaderboard) -> Entrant:
        name = board.chosen.name if board.chosen else None
        return next((e for e in self.entrants if e.candidate.name == name), self.entrants[0])

    def _headline(self, picks: dict[int, Entrant], nested: bool) -> Scores | None:
        taught = {k: rows for k in picks if len(rows := self.folds.fold(k).train)}
        lessons = {k: self._lesson(rows, k) for k, rows in taught.items()}

        def trial(k: int) -> Trial | None:
            result = self.results.get((picks[k].candidate.name, lessons[k]))
            return result.trials.get(k) if result else None

        self._run([(picks[k], i) for k, i in lessons.items() if not trial(k)], self.steps.part(0.4))
        if not (trials := [one for k in lessons if (one := trial(k))]):
            return None
        method = method_of(self.data, self.folds, len(trials), "nested " * nested)
        if not nested:
            method = f"a test on {plural(len(trials[0].actual), 'row')} that were set aside"
        return Scores.of(Trial.joined(trials), self.data.target.classes, method, self.goal)
