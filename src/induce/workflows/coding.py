"""From numbers, categories, words and missing values to the vectors that a separator takes.

scikit-learn's transformers learn the coding from a fold's training rows. It is kept and applied
as plain arrays, so a saved model needs no pickle, and predicting does not import scikit-learn.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from induce.core.arrays import Floats, Ints
from induce.core.explain.data import MISSING, Support, Term, Weights
from induce.core.features import Feature
from induce.core.matrix import is_sparse
from induce.core.state import State, array_of, require
from induce.workflows.scaling import NO_TEXT, Scaling

_NO_LEVEL = MISSING - 1
_FEW_FLAGS = 100  # with more, dense vectors would be mostly zeros


@dataclass(frozen=True, eq=False)
class Coding:
    """A vector has a term for each number or word, and then flags of 0 or 1."""

    numbers: Ints  # their features
    scaling: Scaling
    flagged: Ints  # each flag's feature, ascending
    level: Ints  # the value for which it is 1, or MISSING; ascending within a feature

    @classmethod
    def learn(cls, table: Any, weights: Floats, features: Sequence[Feature], local: bool) -> Self:
        """`table` is an array or a CSR array, with a column for each feature."""
        from sklearn.impute import MissingIndicator
        from sklearn.preprocessing import OneHotEncoder

        is_discrete = np.array([feature.is_discrete for feature in features])
        numbers, discrete = np.flatnonzero(~is_discrete), np.flatnonzero(is_discrete).tolist()
        values = table[:, numbers]
        scaling = Scaling.learn(values, weights, [features[j] for j in numbers.tolist()], local)
        gaps = MissingIndicator().fit(values).features_ if len(numbers) else []
        flags = [(j, MISSING) for j in numbers[gaps].tolist()]
        if discrete:
            levels = OneHotEncoder().fit(_levels(_dense(table[:, discrete]))).categories_
            flags += [
                (j, level) for j, some in zip(discrete, levels, strict=True) for level in some
            ]
        flagged, level = np.array(sorted(flags), np.int32).reshape(-1, 2).T.copy()
        return cls(numbers.astype(np.int32), scaling, flagged, level)

    @property
    def width(self) -> int:
        return len(self.numbers) + len(self.flagged)

    @property
    def has_words(self) -> bool:
        return bool((self.scaling.text != NO_TEXT).any())

    @property
    def sources(self) -> Ints:
        """Each term's feature. All the words of a text have the same."""
        text = self.scaling.text
        return np.append(np.where(text == NO_TEXT, self.numbers, self.numbers[text]), self.flagged)

    def apply(self, table: Any) -> Any:
        numbers = self.scaling.apply(table[:, self.numbers])
        if not len(self.flagged):
            return numbers
        if is_sparse(numbers) or len(self.flagged) > _FEW_FLAGS + len(self.numbers):
            return sparse.hstack([sparse.csr_array(numbers), self._flags(table)], "csr")
        return np.hstack([numbers, self._flags(table).toarray()])

    def _flags(self, table: Any) -> Any:
        """A value that training never met raises none."""
        features = np.unique(self.flagged)
        values = _dense(table[:, features])
        is_number = np.isin(features, self.numbers) & ~np.isnan(values)
        keys = (features.astype(np.int64) << 32) + np.where(is_number, _NO_LEVEL, _levels(values))
        known = (self.flagged.astype(np.int64) << 32) + self.level
        places = np.searchsorted(known, keys).clip(max=len(known) - 1)
        raised = known[places] == keys
        indptr, shape = np.append(0, raised.sum(axis=1).cumsum()), (len(keys), len(known))
        return sparse.csr_array((np.ones(indptr[-1]), places[raised], indptr), shape)

    def terms(self) -> list[Term]:
        gaps = set(self.flagged.tolist())
        numbers = zip(*(a.tolist() for a in (self.numbers, *self.scaling[:3])), strict=True)
        flags = map(Term, self.flagged.tolist(), self.level.tolist())
        return [*(Term(j, None, fill, j in gaps, *ends) for j, fill, *ends in numbers), *flags]

    def in_own_units(self, what: Weights | Support) -> Weights | Support:
        """An explanation over vectors, as one over features. A word's unit stays its TF-IDF."""
        terms, s, ones = self.terms(), self.scaling, np.ones(len(self.flagged))
        scale = np.append(np.where(s.text == NO_TEXT, s.scale, s.scale > 0), ones)
        centre = np.append(s.centre, 0 * ones)
        unit = np.divide(1, scale, np.zeros(len(scale)), where=scale > 0)
        if isinstance(what, Weights):
            weights = what.weights @ sparse.diags_array(scale)
            moved = what.intercepts - weights @ centre
            spreads = None if what.spreads is None else what.spreads * unit
            return replace(what, weights=weights, intercepts=moved, spreads=spreads, terms=terms)

        def marks(values: list[tuple[int, float]]) -> list[tuple[int, float]]:
            found = []
            for j, value in values:
                feature, level, *_ = terms[j]
                if level is None and (value or s.text[j] == NO_TEXT):
                    found.append((feature, value * unit[j] + centre[j]))
                elif level is not None and value:
                    found.append((feature, math.nan if level == MISSING else level))
            return found

        return replace(what, vectors=[v._replace(values=marks(v.values)) for v in what.vectors])

    def to_state(self) -> State:
        return vars(self) | {"scaling": self.scaling._asdict()}

    @classmethod
    def from_state(cls, state: State, n_features: int) -> Self:
        numbers = array_of(state, "numbers", np.int32, None)
        flagged = array_of(state, "flagged", np.int32, None)
        level, named = array_of(state, "level", np.int32, len(flagged)), np.append(numbers, flagged)
        require((named >= 0) & (named < n_features), "a term has no feature")
        require(level >= MISSING, "a flag is malformed")
        return cls(numbers, Scaling.from_state(state["scaling"], len(numbers)), flagged, level)


def _dense(values: Any) -> Floats:
    return np.asarray(values.toarray() if is_sparse(values) else values)


def _levels(values: Floats) -> Ints:
    """A category that is new is below zero."""
    levels = np.where(values < 0, _NO_LEVEL, values.clip(max=2**30))
    return np.where(np.isnan(values), MISSING, levels).astype(np.int32)
