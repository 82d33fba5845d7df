"""What the boosting loop asks of a weak learner."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

from induce.boosting.standing import Standing
from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.matrix import Matrix
from induce.core.state import State
from induce.core.steps import Steps


class Guess(NamedTuple):
    """A weak rule, and how it sorts the training cases into outcomes."""

    rule: Any
    outcomes: Ints  # (n_cases,)
    opinions: Floats  # (n_outcomes, n_classes) what the rule takes the classes' weights to be
    totals: Floats  # what they are
    doubt: float = 0.0  # added to an opinion before its logarithm is taken


class Member(Protocol):
    def add_to(self, scores: Floats, X: Matrix, executor: Executor) -> None:
        """Add its votes to `scores`, which is (n_scores, n_rows)."""


class Committee(Member, Protocol):
    """The members of all rounds."""

    def __len__(self) -> int: ...

    def __getitem__(self, rounds: slice) -> Self: ...

    @property
    def used_columns(self) -> list[int]: ...

    def credits(self, n_columns: int) -> Floats: ...

    def to_state(self) -> State: ...


class WeakLearner(Protocol):
    """`score` is 0, except in LogitBoost with many classes, which has a rule for each score."""

    def learn(self, standing: Standing, score: int, steps: Steps, executor: Executor) -> Guess: ...

    def enlist(self, guess: Guess, score: int, say: float, votes: Floats) -> Member: ...

    def committee(self, members: Sequence[Any]) -> Committee: ...
