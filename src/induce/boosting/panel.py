"""Whole classifiers as weak learners: C4.5 here, and scikit-learn's in `foreign.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from induce.boosting.reweighting import (
    DISCRETE,
    MOST_Z,
    NEWTON,
    REAL,
    Voting,
    add_votes,
    cast_votes,
)
from induce.boosting.standing import Standing
from induce.boosting.weak import Guess
from induce.core.arrays import Floats, Ints, totals
from induce.core.blocks import Executor
from induce.core.classifier import Examples
from induce.core.matrix import Matrix, array_from_state, array_to_state, as_array, as_matrix
from induce.core.state import State, require
from induce.core.steps import Steps
from induce.trees.classify import MIXED
from induce.trees.columns import SortedColumns
from induce.trees.grow import Builder
from induce.trees.options import C45Options
from induce.trees.tree import Tree

FEW_CLASSES = 8


def consult(model: Any, v: Voting, X: Matrix, executor: Executor) -> tuple[Ints, Floats]:
    """Each row's outcome, and each outcome's opinion."""
    if v.way == DISCRETE:
        return model.predict(X, executor), np.eye(v.n_classes)
    rows = np.arange(X.n_rows, dtype=np.int32)
    if v.way == REAL:
        return rows, model.predict_proba(X, executor)
    z = model.predict(X, executor).clip(-MOST_Z, MOST_Z)
    return rows, np.column_stack([MOST_Z - z, MOST_Z + z])


def doubt(v: Voting) -> float:
    return 1 / (v.cases * v.n_classes)


@dataclass(frozen=True, eq=False)
class Packed:
    """A C4.5 tree with sparse counts. A leaf has few of the classes, and there are many trees."""

    outline: Tree  # with one class
    counts: Any  # a CSR array
    labels: Ints
    prior: float  # added to every count, or each pure leaf would vote as if it were certain

    @classmethod
    def of(cls, tree: Tree, voting: Voting) -> Self:
        outline = replace(tree, counts=tree.counts.sum(axis=1, keepdims=True))
        labels, prior = tree.counts.argmax(axis=1), (voting.way == REAL) / voting.n_classes
        return cls(outline, _sparse(tree.counts), labels.astype(np.int32), prior)

    @property
    def used_columns(self) -> list[int]:
        return self.outline.used_columns

    def importances(self) -> Floats:
        return self.unpacked().importances()

    def unpacked(self) -> Tree:
        return replace(self.outline, counts=self.counts.toarray() + self.prior)

    @cached_property
    def _small(self) -> Tree | None:
        return self.unpacked() if self.counts.shape[1] <= FEW_CLASSES else None

    def predict(self, X: Matrix, executor: Executor) -> Ints:
        if not self._small and ((ends := self.outline.walker.apply(X, executor)) != MIXED).all():
            return self.labels.take(ends)
        return (self._small or self.unpacked()).predict(X, executor)

    def predict_proba(self, X: Matrix, executor: Executor) -> Floats:
        return (self._small or self.unpacked()).predict_proba(X, executor)


def _sparse(counts: Floats) -> Any:
    """SciPy's own conversion takes several times as long."""
    at, (n, k) = np.flatnonzero(counts), counts.shape
    return csr_array((counts.take(at), at % k, np.searchsorted(at, k * np.arange(n + 1))), (n, k))


class Voter(NamedTuple):
    model: Any
    say: float
    first: int  # of the scores that it votes on
    voting: Voting

    def add_to(self, scores: Floats, X: Matrix, executor: Executor) -> None:
        outcomes, opinions = consult(self.model, v := self.voting, X, executor)
        votes = np.empty((len(opinions), v.width))
        cast_votes(v, opinions, self.say, doubt(v), votes)
        add_votes(scores, self.first, outcomes, votes, 0, X.n_rows)


@dataclass(frozen=True, eq=False)
class Panel:
    voters: tuple[Voter, ...]
    voting: Voting

    def __len__(self) -> int:
        return len(self.voters) // self.voting.per_round

    def __getitem__(self, rounds: slice) -> Self:
        first, end, _ = rounds.indices(len(self))
        n = self.voting.per_round
        return replace(self, voters=self.voters[first * n : end * n])

    @property
    def used_columns(self) -> list[int]:
        return sorted({j for voter in self.voters for j in voter.model.used_columns})

    def credits(self, n_columns: int) -> Floats:
        return sum((v.say * v.model.importances() for v in self.voters), np.zeros(n_columns))

    def add_to(self, scores: Floats, X: Matrix, executor: Executor) -> None:
        for voter in self.voters:
            voter.add_to(scores, X, executor)

    def to_state(self) -> State:
        if not all(isinstance(voter.model, Packed) for voter in self.voters):
            raise TypeError(
                "Only boosted stumps and C45Classifier trees can be saved. Use joblib.dump."
            )
        trees = [
            v.model.outline.to_state() | {"counts": array_to_state(v.model.counts), "say": v.say}
            for v in self.voters
        ]
        return {"trees": trees, "voting": self.voting._asdict()}

    @classmethod
    def from_state(cls, state: State, n_categories: Ints, n_classes: int) -> Self:
        v, voters = Voting(**state["voting"]), []
        require(list(map(type, v)) == [int, int, float, float], "the voting is malformed")
        require(v.way in (DISCRETE, REAL) and v.n_classes == n_classes, "the voting does not fit")
        require(1 <= v.cases < np.inf, "the cases are out of range")
        for held in state["trees"]:
            counts = array_from_state(held["counts"])
            require(counts.shape[1] == n_classes, "a tree has other classes")
            tree = Tree.from_state(held | {"counts": counts.toarray()})
            require(np.array_equal(tree.n_categories, n_categories), "a tree has other columns")
            require(0 <= held["say"] < 1e100, "a vote is out of range")
            voters.append(Voter(Packed.of(tree, v), float(held["say"]), 0, v))
        return cls(tuple(voters), v)


class Consulted:
    """A weak learner whose rule is asked about each case. A subclass supplies `fit`."""

    def __init__(self, examples: Examples, rows: Ints, voting: Voting) -> None:
        self.examples, self.rows, self.voting, self.y = examples, rows, voting, examples.y[rows]
        whole = len(rows) == examples.X.n_rows
        self.X = examples.X if whole else as_matrix(as_array(examples.X)[rows])

    def fit(self, target: Any, weights: Floats, steps: Steps, executor: Executor) -> Any:
        """The weights add up to the number of cases, as a learner's own settings expect."""
        raise NotImplementedError

    def learn(self, standing: Standing, score: int, steps: Steps, executor: Executor) -> Guess:
        v, n = self.voting, len(self.y)
        held = standing.cases.weights[score].reshape(n, -1)
        weights = held[:, 0] + held[:, 1] if held.shape[1] == 2 else held[:, 0]
        target = MOST_Z * (held[:, 1] - held[:, 0]) / weights if v.way == NEWTON else self.y
        model = self.fit(target, weights * (v.cases / weights.sum()), steps, executor)
        outcomes, opinions = consult(model, v, self.X, executor)
        k = opinions.shape[1]
        found = held
        if v.way != NEWTON:
            found = totals(outcomes * np.int64(k) + self.y, weights, opinions.size).reshape(-1, k)
        return Guess(model, outcomes, opinions, found, doubt(v))

    def enlist(self, guess: Guess, score: int, say: float, votes: Floats) -> Voter:
        return Voter(guess.rule, say, score, self.voting)

    def committee(self, members: Sequence[Voter]) -> Panel:
        return Panel(tuple(members), self.voting)


class C45Trees(Consulted):
    def __init__(
        self, options: C45Options, columns: SortedColumns, examples: Examples, voting: Voting
    ) -> None:
        super().__init__(examples, columns.rows, voting)
        self.options, self.columns = options, columns

    def fit(self, target: Any, weights: Floats, steps: Steps, executor: Executor) -> Packed:
        by_row = np.zeros(len(self.examples.y))
        by_row[self.rows] = weights
        examples = replace(self.examples, weights=by_row)
        tree = Builder(self.columns, examples, self.options, steps, executor).build()
        return Packed.of(tree, self.voting)
