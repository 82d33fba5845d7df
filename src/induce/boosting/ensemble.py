"""A boosted model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from induce.boosting.options import MOST_CLASSES
from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.calibration import softmax
from induce.core.explain.data import Scorecard, Sketch
from induce.core.state import State, array_of, require
from induce.trees.tree import Tree, normalised

if TYPE_CHECKING:  # these import Numba, which a model of another kind may do without
    from induce.boosting.scorecard import Scorer
    from induce.boosting.weak import Committee
    from induce.core.matrix import Matrix


@dataclass(frozen=True, eq=False)
class Ensemble:
    committee: "Committee"
    n_categories: Ints
    n_classes: int
    additive: bool  # made of stumps, and so a scorecard
    distilled: Tree | None = None
    fidelity: float | None = None

    @property
    def n_scores(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @cached_property
    def used_columns(self) -> list[int]:
        return self.committee.used_columns

    @cached_property
    def _scorecard(self) -> Scorecard:
        from induce.boosting.forest import Forest
        from induce.boosting.scorecard import merge

        assert isinstance(self.committee, Forest)
        return merge(self.committee, self.n_categories, self.n_scores)

    @cached_property
    def _scorer(self) -> "Scorer":
        from induce.boosting.scorecard import Scorer

        return Scorer(self._scorecard, self.n_categories)

    def scores(self, X: "Matrix", executor: Executor) -> Floats:
        """(n_rows, n_scores) log-odds."""
        if self.additive:
            return self._scorer.scores(X, executor)
        scores = np.zeros((self.n_scores, X.n_rows))
        self.committee.add_to(scores, X, executor)
        return _by_row(scores)

    def staged_scores(self, X: "Matrix", executor: Executor) -> Iterator[Floats]:
        scores = np.zeros((self.n_scores, X.n_rows))
        for t in range(len(self.committee)):
            self.committee[t : t + 1].add_to(scores, X, executor)
            yield _by_row(scores)

    def predict(self, X: "Matrix", executor: Executor) -> Ints:
        return winners(self.scores(X, executor))

    def predict_proba(self, X: "Matrix", executor: Executor) -> Floats:
        return softmax(self.scores(X, executor))

    def importances(self) -> Floats:
        return normalised(self.committee.credits(len(self.n_categories)))

    def explanation(self) -> Scorecard | Sketch:
        if self.additive:
            return self._scorecard
        tree = self.distilled.explanation() if self.distilled else None
        return Sketch(tree, self.fidelity, len(self.committee))

    def to_state(self) -> State:
        return {
            "committee": self.committee.to_state(),
            "n_categories": self.n_categories,
            "n_classes": self.n_classes,
            "additive": self.additive,
            "distilled": self.distilled.to_state() if self.distilled else None,
            "fidelity": self.fidelity,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        from induce.boosting.forest import Forest
        from induce.boosting.panel import Panel

        n_categories, n = array_of(state, "n_categories", np.int32, None), state["n_classes"]
        require(type(n) is int and 2 <= n <= MOST_CLASSES, "the classes are malformed")
        held, tree, fidelity = state["committee"], state["distilled"], state["fidelity"]
        committee: Committee
        if "trees" in held:
            committee, additive = Panel.from_state(held, n_categories, n), False
        else:
            committee = forest = Forest.from_state(held, n_categories, 1 if n == 2 else n)
            additive = bool(state["additive"])
            require(not additive or (np.diff(forest.roots) <= 3).all(), "a stump is too large")
        if tree is not None:
            tree = Tree.from_state(tree)
            same = np.array_equal(tree.n_categories, n_categories) and tree.n_classes == n
            require(same, "the distilled tree does not fit")
        return cls(committee, n_categories, n, additive, tree, fidelity and float(fidelity))


def _by_row(scores: Floats) -> Floats:
    return np.subtract(scores.T, scores.mean(axis=0)[:, None] if len(scores) > 1 else 0, order="C")


def winners(scores: Floats) -> Ints:
    best = scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)
    return np.asarray(best, np.int32)
