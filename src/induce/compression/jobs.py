"""Block tasks that report their progress, and end when they are told to."""

import itertools
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from induce.core.arrays import Longs
from induce.core.blocks import Executor, Threads, check_cancelled
from induce.core.errors import InputError
from induce.core.steps import Steps

Block = TypeVar("Block")
Result = TypeVar("Result")


class CutShort(InputError):
    """Some of the distances are of no use without the rest."""


@dataclass(frozen=True)
class Job:
    steps: Steps
    executor: Executor
    stage: str = "compressing"
    start: float = 0.0  # this job's part of the stage
    share: float = 1.0

    def part(self, start: float, stop: float) -> Self:
        return replace(
            self, start=self.start + start * self.share, share=(stop - start) * self.share
        )

    def alone(self) -> Self:
        """In the calling thread."""
        return replace(self, executor=Threads(1))

    def report(self, fraction: float) -> None:
        if self.steps.report(self.stage, self.start + fraction * self.share):
            raise CutShort(
                f"The distances were cut short by {self.steps.stopped}. Allow more time, or "
                "compare fewer items."
            )

    def map(self, task: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
        return self.executor.map(_Watched(task, self, len(blocks)), blocks)

    def map_in_processes(
        self, count: int, task: Callable[[Block], Result], blocks: Sequence[Block]
    ) -> list[Result]:
        """For a task that keeps the GIL, which threads could only take turns at."""
        from joblib import Parallel, delayed

        results: list[Result] = []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # of the tasks that a stop cancels
            done = Parallel(count, return_as="generator")(map(delayed(task), blocks))
            with closing(done):
                for result in done:
                    self.report(len(results) / len(blocks))
                    results.append(result)
        return results


_report: ContextVar[Callable[[], None]] = ContextVar("report", default=check_cancelled)


def check_in() -> None:
    """For a long task to call now and then. It raises once the task's job has been stopped."""
    _report.get()()


class _Watched:
    def __init__(self, task: Callable[[Any], Any], job: Job, n_blocks: int) -> None:
        self.task, self.job, self.n_blocks = task, job, n_blocks
        self.begun = itertools.count()

    def __call__(self, block: Any) -> Any:
        token = _report.set(partial(self.job.report, next(self.begun) / self.n_blocks))
        try:
            check_in()
            return self.task(block)
        finally:
            _report.reset(token)

    def __reduce__(self) -> Any:
        """Another process cannot reach the callback, so it is sent the bare task."""
        return partial, (self.task,)


def runs(sizes: Longs, total: int, most: int | None = None) -> list[slice]:
    """Consecutive things in runs whose sizes add up to about `total`, and `most` at most."""
    ends, cuts = sizes.cumsum(), [0]
    while (start := cuts[-1]) < len(sizes):
        stop = int(np.searchsorted(ends, ends[start] - sizes[start] + total, "right"))
        cuts.append(min(max(stop, start + 1), start + (most or len(sizes))))
    return [slice(*pair) for pair in itertools.pairwise(cuts)]
