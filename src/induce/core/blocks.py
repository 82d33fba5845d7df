"""The blocks contract: parallel work is a map over block tasks, on an executor.

How work is cut into blocks never depends on the number of threads, so neither do results.
"""

import itertools
import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import cache
from multiprocessing.dummy import DummyProcess
from numbers import Integral
from typing import Any, Protocol, TypeVar

from induce.core.errors import InputError

Block = TypeVar("Block")
Result = TypeVar("Result")

_MOST_THREADS = 256


class Executor(Protocol):
    def map(self, task: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
        """`task` of each block, in order. The first failure is raised and ends the rest."""


class _Running(threading.local):
    failures: list[BaseException] | None = None  # of the map that this thread is working for


_running = _Running()


class Threads:
    """Our thread pool. The calling thread works too, so a small job never waits for a wake-up."""

    def __init__(self, n_jobs: int | None = None) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
        self.n_jobs = n_jobs

    @property
    def count(self) -> int:
        if _running.failures is not None:
            return 1
        if self.n_jobs is None:
            return 1 if _in_another_pool() else usable_cores()
        wanted = self.n_jobs if self.n_jobs > 0 else usable_cores() + 1 + self.n_jobs
        return max(1, min(wanted, _MOST_THREADS))

    def map(self, task: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
        if len(blocks) <= 1 or (count := self.count) == 1:
            results = []
            for block in blocks:
                check_cancelled()
                results.append(task(block))
            return results
        return _share_out(task, blocks, min(count, len(blocks)))


def _share_out(task: Callable[[Block], Result], blocks: Sequence[Block], n: int) -> list[Result]:
    results: list[Any] = [None] * len(blocks)
    failures: list[BaseException] = []
    tickets = itertools.count()

    def work() -> None:
        _running.failures = failures
        try:
            while not failures and (i := next(tickets)) < len(blocks):
                results[i] = task(blocks[i])
        except BaseException as failure:
            failures.append(failure)
        finally:
            _running.failures = None

    try:
        helpers = [_pool(os.getpid()).submit(work) for _ in range(n - 1)]
        work()
        wait([helper for helper in helpers if not helper.cancel()])
    except BaseException as interrupt:
        failures.append(interrupt)
        raise
    if failures:
        raise failures[0]
    return results


def check_cancelled() -> None:
    """Ends a long task once another task of its map has failed, or Ctrl-C has been pressed."""
    if _running.failures:
        raise CancelledError


def spans(length: int, size: int) -> list[slice]:
    """`range(length)` in equal pieces of at most `size`."""
    pieces = -(-length // max(size, 1))
    return [slice(length * i // pieces, length * (i + 1) // pieces) for i in range(pieces)]


@cache
def usable_cores() -> int:
    from joblib import cpu_count  # it knows of affinity and container quotas

    return int(cpu_count())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="induce")


def _in_another_pool() -> bool:
    thread = threading.current_thread()
    return (
        multiprocessing.parent_process() is not None
        or isinstance(thread, DummyProcess)
        or thread.name.startswith("ThreadPoolExecutor")
    )
