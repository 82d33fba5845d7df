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
from induce.core.calibration import FOLDS
from induce.core.errors import InputError, plural, warn
from induce.core.sampling import sample
from induce.core.steps import Steps
from induce.workflows.budget import Plan, plan_for
from induce.workflows.candidates import Shape, Size, size_of
from induce.workflows.entrants import Entrant, Field
from induce.workflows.folds import Folds, folds_for
from induce.workflows.goals import aimed, emphasis_for
from induce.workflows.leaderboard import Entry, Leaderboard
from induce.workflows.metrics import Goal, Trial
from induce.workflows.scores import Scores
from induce.workflows.validation import kept_together, method_of, try_out

FEWEST_FOLDS, MOST_FOLDS = 3, 10  # the fits grow with their square
SMALL = 40_000  # cells. Smaller fits are mostly Python, and threads would wait on its lock


class Exam(NamedTuple):
    """A test on fold k, of what is learned from a lesson's rows."""

    lesson: int
    folds: Folds
    k: int


class Result(NamedTuple):
    trial: Trial
    size: Size
    seconds: float


class Contest:
    def __init__(self, field: Field, goal: Goal, seed: int, steps: Steps, pool: Executor) -> None:
        self.entrants, self.cut = field
        self.goal, self.seed, self.steps = goal, seed, steps
        self.data = max((entrant.data for entrant in self.entrants), key=lambda d: len(d.features))
        small = Shape.of(self.data, len(self.data.examples.y)).cells < SMALL
        self.pool = Threads(1) if small else pool
        self.lessons: list[Ints] = []
        self.exams: list[Exam] = []
        self.emphases: dict[int, Floats | None] = {}  # by lesson
        self.results: dict[tuple[str, int], Result] = {}  # by entrant and exam
        self.stopped: str | None = None

    def hold(
        self, n_folds: int | None, validated: bool, budget: float
    ) -> tuple[Entrant, Leaderboard, Scores | None]:
        """The winner, the comparison that chose it, and the headline."""
        rows = self.data.examples.rows()
        n = min(max(n_folds or FOLDS, FEWEST_FOLDS), MOST_FOLDS)
        if n_folds and n != n_folds:
            warn(f"Learners are compared on {n} folds. For {n_folds}, name the --learner.")
        folds = folds_for(self.data, rows, n, self.seed, self.pool)
        plan = plan_for([entrant.cost for entrant in self.entrants], len(rows), n, budget)
        for i, entrant in enumerate(self.entrants):
            if i not in plan.kept:
                self.cut[entrant.candidate.name] = "over the budget for a table of this size"
        main, inner = self._schedule(folds, plan, validated)
        everything = list(range(len(self.exams)))
        self._run([(entrant, everything) for entrant in self._standing()], self.steps.part(0.5))
        method = plural(len(main), "fold")
        if not plan.nested:
            sampled = f" and a sample of {plan.most_rows:,} rows" * (plan.most_rows < len(rows))
            method = f"{len(main)} of {n} folds{sampled}, to keep within the --budget"
        board = self._board(main, method)
        # A fold with nothing to choose by cannot test the choosing.
        picks = {k: self._winner(self._board(exams, "")) for k, exams in inner.items() if exams}
        scores = self._headline(folds, picks, plan.nested) if validated else None
        return self._winner(board), board, scores

    def _schedule(
        self, folds: Folds, plan: Plan, validated: bool
    ) -> tuple[list[int], dict[int, list[int]]]:
        """The exams for the leaderboard, and those that choose for each fold of the headline."""
        outer = folds.tested if validated else []
        if plan.nested:
            return self._set(folds), {k: self._set(folds.before(k)) for k in outer}
        among = folds.before(outer[-1]) if outer else folds
        main = self._set(among, among.tested[-plan.n_inner :], plan.most_rows)
        return main, dict.fromkeys(outer[-1:], main)

    def _set(self, folds: Folds, some: Sequence[int] = (), most_rows: float = np.inf) -> list[int]:
        """An exam for each of `some` folds, or of all. One that is already set is used again."""
        found, y = [], self.data.examples.y
        for k, (train, test) in folds.usable().items():
            if some and k not in some:
                continue
            if len(train) > most_rows:
                random = np.random.default_rng(self.seed)
                train = train[sample(y[train], most_rows / len(train), 2 * FOLDS, random)]
            same = (i for i, rows in enumerate(self.lessons) if np.array_equal(rows, train))
            if (lesson := next(same, len(self.lessons))) == len(self.lessons):
                self.lessons.append(train)
            same = (
                i
                for i, exam in enumerate(self.exams)
                if exam.lesson == lesson and np.array_equal(exam.folds.fold(exam.k).test, test)
            )
            found.append(next(same, len(self.exams)))
            if found[-1] == len(self.exams):
                self.exams.append(Exam(lesson, folds, k))
        return found

    def _standing(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.candidate.name not in self.cut]

    def _run(self, wanted: list[tuple[Entrant, list[int]]], steps: Steps) -> None:
        """Fit once to each lesson. An entrant that fails or is stopped in any is cut."""
        tasks = []
        for entrant, exams in wanted:
            by_lesson: dict[int, list[int]] = {}
            for i in exams:
                if (entrant.candidate.name, i) not in self.results:
                    by_lesson.setdefault(self.exams[i].lesson, []).append(i)
            tasks += [(entrant, *task) for task in by_lesson.items()]

        def emphasis(lesson: int) -> Floats | None:
            rows, request = self.lessons[lesson], self.entrants[0].candidate.request
            return emphasis_for(self.goal, self.data, rows, request, steps, self.pool)

        with warnings.catch_warnings(action="ignore"):  # they would be about models not kept
            new = sorted({lesson for _, lesson, _ in tasks} - set(self.emphases))
            self.emphases |= dict(zip(new, self.pool.map(emphasis, new), strict=True))
            found = self.pool.map(partial(self._attempt, tasks, steps), range(len(tasks)))
        self.stopped = self.steps.stopped or steps.stopped or self.stopped
        for (entrant, _, exams), results in zip(tasks, found, strict=True):
            name = entrant.candidate.name
            if isinstance(results, list):
                self.results |= {(name, i): one for i, one in zip(exams, results, strict=True)}
            else:
                self.cut.setdefault(name, results or f"stopped by {self.stopped}")

    def _attempt(
        self, tasks: list[tuple[Entrant, int, list[int]]], steps: Steps, t: int
    ) -> list[Result] | str | None:
        """A result for each exam; or why it refused; or None if it was stopped."""
        (candidate, data, _), lesson, exams = tasks[t]
        rows, start = self.lessons[lesson], time.perf_counter()
        within = Steps(lambda _: steps.report("comparing learners", t / len(tasks)))
        if within.report("", 0):
            return None
        try:
            fit = aimed(data, candidate.request, self.emphases[lesson], self.pool)
            model, _ = fit(rows, within, self.pool)
        except InputError as error:
            return str(error)
        if within.stopped:
            return None
        seconds, size = time.perf_counter() - start, size_of(model)
        sat = [self.exams[i] for i in exams]
        trials = (try_out(model, data.examples, e.folds, rows, e.k, self.goal) for e in sat)
        return [Result(trial, size, seconds) for trial in trials]

    def _board(self, exams: list[int], method: str) -> Leaderboard:
        entries = []
        for candidate, *_ in self._standing() if exams else ():
            trials, sizes, seconds = zip(
                *(self.results[candidate.name, i] for i in exams), strict=True
            )
            counts, units, readings = zip(*sizes, strict=True)
            entry = Entry(
                candidate.request.name,
                candidate.settings,
                self.goal.measure(Trial.joined(list(trials))),
                round(statistics.mean(counts)),
                units[0],
                None if None in readings else round(statistics.mean(readings)),
                statistics.median(seconds),
            )
            entries.append(entry)
        entries.sort(key=lambda entry: -round(entry.score.value, 12))
        return Leaderboard(tuple(entries), method, tuple(self.cut.items()))

    def _winner(self, board: Leaderboard) -> Entrant:
        name = board.chosen.name if board.chosen else None
        return next((e for e in self.entrants if e.candidate.name == name), self.entrants[0])

    def _headline(self, folds: Folds, picks: dict[int, Entrant], nested: bool) -> Scores | None:
        wanted = [(pick, self._set(folds, [k])) for k, pick in picks.items()]
        self._run(wanted, self.steps.part(0.4))
        keys = [(pick.candidate.name, i) for pick, exams in wanted for i in exams]
        if not (trials := [self.results[key].trial for key in keys if key in self.results]):
            few = "there are too few rows, groups or periods to both choose and test"
            cause = f"{self.stopped} came first" if self.stopped else few
            warn(f"The accuracy could not be estimated: {cause}.")
            return None
        method = method_of(self.data, folds, len(trials), "nested ")
        if not nested:
            rows = plural(len(trials[0].actual), "latest row" if self.data.time else "row")
            method = f"a test on {rows} set aside{kept_together(self.data, folds)}"
        return Scores.of(Trial.joined(trials), self.data.target.classes, method, self.goal)
