"""The steps contract: a learner reports to one callback, which may stop it."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from induce.core.blocks import check_cancelled
from induce.core.errors import InputError

TIME_LIMIT = "the time limit"


@dataclass(frozen=True)
class Step:
    """Where a learner has got to."""

    stage: str
    fraction: float  # of this stage, from 0 to 1
    snapshot: Any = None  # the hypothesis so far, if snapshots were asked for


Callback = Callable[[Step], bool | None]


class Steps:
    """A learner's line to its caller.

    The callback stops the learner by returning True. It is called from any of the learner's
    threads, but from one at a time. A callback whose attribute `snapshots` is true is called at
    each step of the algorithm, with the hypothesis so far.
    """

    def __init__(self, callback: Callback | None = None, time_limit: float | None = None) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
            raise InputError(f"time_limit must be a positive number of seconds: {time_limit!r}.")
        self.callback = callback
        self.snapshots = bool(getattr(callback, "snapshots", False))
        self.deadline = time.monotonic() + (time_limit or math.inf)
        self.stopped: str | None = None  # why, in words for the evidence
        self._lock = threading.Lock()

    def report(self, stage: str, fraction: float, snapshot: Any = None) -> bool:
        """Tell of progress. True means that the learner should wrap up with what it has."""
        check_cancelled()
        if not self.stopped and time.monotonic() > self.deadline:
            self.stopped = TIME_LIMIT
        if self.callback and not self.stopped:
            with self._lock:
                if self.callback(Step(stage, min(fraction, 1.0), snapshot)):
                    self.stopped = "the callback"
        return self.stopped is not None

    def part(self, share: float) -> "Steps":
        """For a stage that must leave the rest of the time limit to those after it."""
        part = Steps(lambda step: self.report(step.stage, step.fraction))
        part.deadline = (now := time.monotonic()) + share * (self.deadline - now)
        return part


def cut_short(stopped_by: str | None) -> str:
    """The end of a line of evidence."""
    return f"; cut short by {stopped_by}" if stopped_by else ""
