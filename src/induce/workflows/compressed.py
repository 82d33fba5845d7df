"""The learner "ncd": nearest neighbours by compression, on a table's text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from induce.compression.evidence import NeighbourEvidence
from induce.compression.neighbours import Neighbours, fit_neighbours
from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.explain import Explanation
from induce.core.state import State, require
from induce.core.steps import Steps
from induce.workflows.texts import texts_of

if TYPE_CHECKING:
    from induce.core.matrix import Matrix
    from induce.workflows.learners import Fit, Request
    from induce.workflows.preparation import Prepared


@dataclass(frozen=True, eq=False)
class TextNeighbours:
    """A `Hypothesis` over the matrix of `texts.py`."""

    neighbours: Neighbours
    n_columns: int
    tuned: bool

    @property
    def n_categories(self) -> Ints:
        return np.zeros(self.n_columns, np.int32)

    @property
    def n_classes(self) -> int:
        return self.neighbours.n_classes

    @property
    def used_columns(self) -> list[int]:
        return list(range(self.n_columns))

    @property
    def chosen(self) -> dict[str, int]:
        return {"n_neighbors": self.neighbours.k} if self.tuned else {}

    @property
    def holds(self) -> str:
        return self.neighbours.holds

    def predict(self, X: "Matrix", executor: Executor) -> Ints:
        model = self.neighbours
        return model.classify(model.poll(texts_of(X), executor), model.k)

    def predict_proba(self, X: "Matrix", executor: Executor) -> Floats:
        model = self.neighbours
        return model.shares(model.poll(texts_of(X), executor), model.k)

    def importances(self) -> Floats:
        """The columns are read as one text."""
        return np.full(self.n_columns, 1 / self.n_columns)

    def explanation(self) -> Explanation:
        return self.neighbours.explanation()

    def to_state(self) -> State:
        return vars(self) | {"neighbours": self.neighbours.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        require(isinstance(state["n_columns"], int) and state["n_columns"] > 0, "no column")
        return cls(Neighbours.from_state(state["neighbours"]), state["n_columns"], state["tuned"])


def prepare_neighbours(data: "Prepared", request: "Request", executor: Executor) -> "Fit":
    return partial(_fit, texts_of(data.examples.X), data, request)


def _fit(
    texts: Sequence[bytes],
    data: "Prepared",
    request: "Request",
    rows: Ints | None,
    steps: Steps,
    executor: Executor,
) -> tuple[TextNeighbours, NeighbourEvidence]:
    e, options = data.examples, request.options
    kept = np.flatnonzero(e.weights) if rows is None else rows[e.weights[rows] > 0]
    if rows is not None and options.n_neighbors != "auto":  # a fold has fewer rows to ask
        most = max(1, int(e.weights[kept].sum()))
        options = replace(options, n_neighbors=min(options.n_neighbors, most))
    neighbours, evidence = fit_neighbours(
        [texts[int(i)] for i in kept],
        e.y[kept],
        e.weights[kept],
        e.n_classes,
        options,
        steps,
        executor,
    )
    return TextNeighbours(neighbours, len(data.features), evidence.accuracy is not None), evidence
