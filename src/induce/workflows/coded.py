"""A separator behind the coding of its columns, so that it takes a table as a tree does."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.calibration import agreeing, softmax
from induce.core.explain.data import Support, Weights
from induce.core.state import State, array_of, require

if TYPE_CHECKING:  # these import SciPy, which a tree does without
    from induce.core.matrix import Matrix
    from induce.linear.hyperplanes import Hyperplanes
    from induce.svm.machine import Machine
    from induce.workflows.coding import Coding


@dataclass(frozen=True, eq=False)
class Coded:
    n_categories: Ints
    coding: "Coding"
    separator: "Machine | Hyperplanes"
    slope: float | None  # from hyperplanes' scores to log-odds. A machine has its own
    chosen: dict[str, float]  # the settings that were tuned
    shares: Floats  # by feature

    @property
    def n_classes(self) -> int:
        return self.separator.n_classes

    @property
    def used_columns(self) -> list[int]:
        return list(range(len(self.n_categories)))

    @property
    def holds(self) -> str:
        words = "words of the training texts" if self.coding.has_words else ""
        return " and ".join(filter(None, [getattr(self.separator, "holds", ""), words]))

    def _vectors(self, X: "Matrix") -> "Matrix":
        from induce.core.matrix import as_array, as_matrix

        return as_matrix(self.coding.apply(as_array(X)))

    def predict(self, X: "Matrix", executor: Executor) -> Ints:
        return self.separator.predict(self._vectors(X), executor)

    def predict_proba(self, X: "Matrix", executor: Executor) -> Floats:
        vectors = self._vectors(X)
        if self.slope is None:
            return cast("Machine", self.separator).predict_proba(vectors, executor)
        planes = cast("Hyperplanes", self.separator)
        scores = planes.scores(vectors, executor)
        return agreeing(softmax(self.slope * scores), planes.winners(scores))

    def importances(self) -> Floats:
        return self.shares

    def explanation(self) -> Weights | Support:
        return self.coding.in_own_units(self.separator.explanation())

    def to_state(self) -> State:
        return vars(self) | {
            "coding": self.coding.to_state(),
            "separator": self.separator.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        from induce.workflows.coding import Coding

        separator: Any
        if state["slope"] is None:
            from induce.svm.machine import Machine

            separator = Machine.from_state(state["separator"])
            require(separator.slopes is not None, "the probabilities are missing")
        else:
            from induce.linear.hyperplanes import Hyperplanes

            separator = Hyperplanes.from_state(state["separator"])
            require(0 < state["slope"] < np.inf, "the probabilities are malformed")
        n_categories = array_of(state, "n_categories", np.int32, None)
        coding = Coding.from_state(state["coding"], len(n_categories))
        require(coding.width == len(separator.n_categories), "the coding does not fit")
        sizes = n_categories[coding.flagged]
        require((sizes == 0) | (coding.level < sizes), "a flag has no category")
        chosen = {name: float(value) for name, value in state["chosen"].items()}
        shares = array_of(state, "shares", np.float64, len(n_categories))
        return cls(n_categories, coding, separator, state["slope"], chosen, shares)
