"""The classifier, with scikit-learn's conventions."""

from dataclasses import asdict
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from induce.compression.corpus import Compressor, all_as_bytes
from induce.compression.evidence import NeighbourEvidence
from induce.compression.jobs import Job
from induce.compression.neighbours import Nearest, Neighbours, fit_neighbours
from induce.compression.options import NCDOptions
from induce.core.arrays import Floats, Longs
from induce.core.blocks import Threads
from induce.core.classifier import checked_weights
from induce.core.errors import InputError
from induce.core.estimator import classes_from_state, classes_to_state, encode_labels, seed_of
from induce.core.explain import Format, Names, write
from induce.core.state import State, array_of, require, settings_from_state, settings_to_state
from induce.core.steps import Callback, Steps


class NCDClassifier(ClassifierMixin, BaseEstimator):
    """A vote of the training texts that are nearest by normalized compression distance.

    X is a list, a series or a one-column table of str or bytes. The model holds them all.

    Parameters
    ----------
    n_neighbors : how many vote. "auto" chooses, by classifying training texts from the others.
        Equal votes go to the class of the nearer text.
    compressor : as for `ncd`.
    random_state : for drawing the texts that choose n_neighbors. None is seed 0.
    n_jobs : threads.
    time_limit : seconds for `fit`, after which "auto" settles for 5.

    >>> X = ["the cat sat on the mat", "the dog lay on the rug", "le chat est sur le tapis"]
    >>> model = NCDClassifier(n_neighbors=1).fit(X, ["English", "English", "French"])
    >>> model.predict(["le chien est sur le lit"]).tolist()
    ['French']
    """

    def __init__(
        self,
        n_neighbors: int | Literal["auto"] = "auto",
        compressor: Compressor = "auto",
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.compressor = compressor
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "hypothesis_")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Self:
        """A weight of 2 makes a text count as two neighbours.

        `callback` is given each `Step`, and stops the fit by returning True.
        """
        self.__dict__.pop("hypothesis_", None)  # a failed fit must not leave parts of two models
        seed = 0 if self.random_state is None else seed_of(self.random_state)
        options = NCDOptions(self.n_neighbors, self.compressor, seed)
        steps, executor = Steps(callback, self.time_limit), Threads(self.n_jobs)
        if not (texts := _texts(X)):
            raise InputError("X is empty. At least one text is needed.")
        self.classes_, labels = encode_labels(y, len(texts))
        weights = checked_weights(sample_weight, len(texts))
        self._rows = rows = np.flatnonzero(weights)
        kept = [texts[i] for i in rows], labels[rows], weights[rows]
        self.hypothesis_, self.evidence_ = fit_neighbours(
            *kept, len(self.classes_), options, steps, executor
        )
        return self

    @property
    def n_neighbors_(self) -> int:
        check_is_fitted(self)
        return self.hypothesis_.k

    def _poll(self, X: Any) -> Nearest:
        check_is_fitted(self)
        return self.hypothesis_.poll(_texts(X), Threads(self.n_jobs))

    def predict(self, X: Any) -> NDArray[Any]:
        nearest = self._poll(X)
        return self.classes_.take(self.hypothesis_.classify(nearest, self.n_neighbors_))

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the votes, in the order of `classes_`."""
        nearest = self._poll(X)
        return self.hypothesis_.shares(nearest, self.n_neighbors_)

    def kneighbors(
        self, X: Any, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Longs] | Longs:
        """The distances to the nearest training texts, and their rows in the training X."""
        check_is_fitted(self)
        most = len(self.hypothesis_.texts)
        n = min(self.n_neighbors_, most) if n_neighbors is None else n_neighbors
        if not isinstance(n, Integral) or not 1 <= n <= most:
            raise InputError(f"n_neighbors must be from 1 to the {most:,} texts, not {n!r}.")
        job = Job(Steps(), Threads(self.n_jobs))
        distances, indices = self.hypothesis_.nearest(_texts(X), int(n), job)
        return (distances, self._rows[indices]) if return_distance else self._rows[indices]

    def explain(
        self, format: Format = "text", *, max_lines: int | None = None, table: str = "data"
    ) -> str:
        """The rule, and a text of each class. `kneighbors` explains one prediction."""
        check_is_fitted(self)
        names = Names((), tuple(self.classes_.tolist()))
        return write(self.hypothesis_.explanation(), names, format, max_lines, table)

    def to_state(self) -> State:
        check_is_fitted(self)
        return {
            "parameters": settings_to_state(self.get_params()),
            **classes_to_state(self.classes_),
            "rows": self._rows,
            "hypothesis": self.hypothesis_.to_state(),
            "evidence": asdict(self.evidence_),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = cls(**settings_from_state(state["parameters"]))
        self.classes_ = classes_from_state(state)
        self.hypothesis_ = Neighbours.from_state(state["hypothesis"])
        self.evidence_ = NeighbourEvidence.from_state(state["evidence"])
        self._rows = array_of(state, "rows", np.int64, len(self.hypothesis_.texts))
        require(self.hypothesis_.n_classes == len(self.classes_), "the classes do not fit")
        return self


def _texts(X: Any) -> list[bytes]:
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2:
        if shape[1] != 1:
            raise InputError(f"X must be one column of texts, but it has {shape[1]:,}. Join them.")
        X = np.asarray(X)[:, 0]
    return all_as_bytes(X, "X")
