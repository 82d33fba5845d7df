"""Any scikit-learn estimator as a weak learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import has_fit_parameter

from induce.boosting.panel import Consulted
from induce.boosting.reweighting import NEWTON, Voting
from induce.core.arrays import Floats, Ints, totals
from induce.core.blocks import Executor
from induce.core.classifier import Examples
from induce.core.matrix import Matrix, as_array, is_sparse
from induce.core.steps import Steps
from induce.trees.columns import SortedColumns

MOST_FLAGS = 100  # of one column; its rarer categories share the last


class Flags:
    """Categories as flags, since to another library their indices would be amounts."""

    def __init__(self, X: Any, n_categories: Ints) -> None:
        self.n_columns, self.coder = len(n_categories), None
        self.sources = np.arange(self.n_columns)  # the column behind each one that is handed on
        if n_categories.any():
            named, numeric = np.flatnonzero(n_categories), np.flatnonzero(n_categories == 0)
            flags = OneHotEncoder(handle_unknown="ignore", max_categories=MOST_FLAGS)
            parts = [("numbers", "passthrough", numeric), ("flags", flags, named)]
            self.coder = ColumnTransformer(parts, sparse_threshold=0).fit(X)
            known = self.coder.named_transformers_["flags"].categories_
            widths = [min(len(categories), MOST_FLAGS) for categories in known]
            self.sources = np.concatenate([numeric, named.repeat(widths)])

    def apply(self, X: Any) -> Any:
        if is_sparse(X):  # with the narrow indices that scikit-learn's trees insist on
            return type(X)((X.data.copy(), X.indices.copy(), X.indptr.astype(np.int32)), X.shape)
        return self.coder.transform(X) if self.coder else X


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    flags: Flags
    voting: Voting

    @property
    def used_columns(self) -> list[int]:
        return list(range(self.flags.n_columns))

    def predict(self, X: Matrix, executor: Executor) -> Any:
        found = self.estimator.predict(self.flags.apply(as_array(X)))
        return np.array(found, np.float64 if self.voting.way == NEWTON else np.int32).ravel()

    def predict_proba(self, X: Matrix, executor: Executor) -> Floats:
        proba = np.zeros((X.n_rows, self.voting.n_classes))
        proba[:, self.estimator.classes_] = self.estimator.predict_proba(
            self.flags.apply(as_array(X))
        )
        return proba

    def importances(self) -> Floats:
        return totals(self.flags.sources, self.estimator.feature_importances_)


class Foreign(Consulted):
    """One that takes no weights is fitted to cases drawn by weight."""

    def __init__(
        self, estimator: Any, seed: int, columns: SortedColumns, examples: Examples, voting: Voting
    ) -> None:
        super().__init__(examples, columns.rows, voting)
        self.estimator, self.random = estimator, np.random.default_rng(seed)
        table = as_array(self.X)
        self.flags = Flags(table, examples.n_categories)
        self.table = self.flags.apply(table)

    def fit(self, target: Any, weights: Floats, steps: Steps, executor: Executor) -> Fitted:
        estimator = clone(self.estimator)
        seeded = sorted(name for name in estimator.get_params() if name.endswith("random_state"))
        estimator.set_params(**{name: int(self.random.integers(2**31)) for name in seeded})
        if has_fit_parameter(estimator, "sample_weight"):
            estimator.fit(self.table, target, sample_weight=weights)
        else:
            drawn = self.random.choice(len(weights), len(weights), p=weights / weights.sum())
            if self.voting.way != NEWTON and np.ptp(target[drawn]) == 0:  # which many refuse
                estimator = DummyClassifier()
            estimator.fit(self.table[drawn], target[drawn])
        return Fitted(estimator, self.flags, self.voting)
