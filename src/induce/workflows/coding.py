"""From numbers, categories, words and missing values to the vectors that a separator takes.

scikit-learn's transformers learn the coding from a fold's training rows. It is kept and applied
as plain arrays, so a saved model needs no pickle, and predicting does not import scikit-learn.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from induce.core.arrays import Floats, Ints
from induce.core.explain.data import MISSING, Support, Term, Weights
from induce.core.features import Feature
from induce.core.matrix import is_sparse
from induce.core.state import State, array_of, require

NO_TEXT = -1
_FEW_FLAGS = 100  # with more, dense vectors would be mostly zeros


@dataclass(frozen=True, eq=False)
class Coding:
    """A vector has a term for each number or word, and then flags of 0 or 1."""

    numbers: Ints  # their features
    fill: Floats  # for a missing one
    centre: Floats
    scale: Floats  # a word's is its inverse document frequency
    text: Ints  # of a word, the first feature of its column
    flagged: Ints  # each flag's feature, ascending
    level: Ints  # the value for which it is 1, or MISSING; ascending within a feature

    @classmethod
    def learn(cls, table: Any, weights: Floats, features: Sequence[Feature]) -> Self:
        """`table` is an array or a CSR array, with a column for each feature."""
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.impute import MissingIndicator
        from sklearn.preprocessing import OneHotEncoder

        discrete = np.array([f.is_discrete for f in features])
        numbers, firsts = np.flatnonzero(~discrete), dict[str, int]()
        text = np.array(
            [
                NO_TEXT if f.word is None else firsts.setdefault(f.column, j)
                for j, f in enumerate(features)
            ]
        )[numbers]
        fill, centre, scale = np.zeros((3, len(numbers)))
        flags: list[tuple[int, int]] = []
        if (plain := text == NO_TEXT).any():
            values = table[:, numbers[plain]]
            gaps = MissingIndicator(sparse=is_sparse(values)).fit(values).features_
            flags += [(j, MISSING) for j in numbers[plain][gaps].tolist()]
            fill[plain], centre[plain], scale[plain] = _standardise(values, weights)
        if not plain.all():
            counts = table[:, numbers[~plain]]
            scale[~plain] = TfidfTransformer().fit(counts).idf_ * ((counts > 0).sum(axis=0) > 1)
        if discrete.any():
            encoder = OneHotEncoder().fit(_levels(table[:, discrete]))
            for j, levels in zip(
                np.flatnonzero(discrete).tolist(), encoder.categories_, strict=True
            ):
                flags += [(j, level) for level in levels.tolist()]
        flagged, level = np.array(sorted(flags), np.int32).reshape(-1, 2).T.copy()
        return cls(
            numbers.astype(np.int32), fill, centre, scale, text.astype(np.int32), flagged, level
        )

    @property
    def width(self) -> int:
        return len(self.numbers) + len(self.flagged)

    @property
    def sources(self) -> Ints:
        """Each term's feature. All the words of a column have the same."""
        return np.concatenate(
            [np.where(self.text == NO_TEXT, self.numbers, self.text), self.flagged]
        )

    def apply(self, table: Any) -> Any:
        numbers = table[:, self.numbers]
        if is_sparse(numbers) or (self.text != NO_TEXT).any():
            numbers = self._scale_sparse(sparse.csr_array(numbers))
        else:
            numbers = (np.where(np.isnan(numbers), self.fill, numbers) - self.centre) * self.scale
        if not len(self.flagged):
            return numbers
        if is_sparse(numbers) or len(self.flagged) > _FEW_FLAGS + len(self.numbers):
            return sparse.hstack([sparse.csr_array(numbers), self._flags(table)], "csr")
        return np.hstack([numbers, self._flags(table).toarray()])

    def _scale_sparse(self, numbers: Any) -> Any:
        n, term = numbers.shape[0], numbers.indices
        values = np.where(np.isnan(numbers.data), self.fill[term], numbers.data)
        word = self.text[term] != NO_TEXT
        values[word] = 1 + np.log(values[word])
        values *= self.scale[term]
        if word.any():  # each text has length 1
            columns, column = np.unique(self.text, return_inverse=True)
            cell = (np.repeat(np.arange(n), np.diff(numbers.indptr)) * len(columns) + column[term])[
                word
            ]
            values[word] /= np.sqrt(np.bincount(cell, values[word] ** 2)).clip(min=1e-300)[cell]
        scaled = sparse.csr_array((values, term, numbers.indptr), numbers.shape)
        return scaled - sparse.csr_array(np.ones((n, 1))) @ sparse.csr_array(
            (self.centre * self.scale)[None]
        )

    def _flags(self, table: Any) -> Any:
        """A value that training never met raises none."""
        features = np.unique(self.flagged)
        values = table[:, features]
        values = values.toarray() if is_sparse(values) else values
        # A number has a flag only for being missing, which no value of its own must raise.
        levels = np.where(np.isin(features, self.numbers) & ~np.isnan(values), -2, _levels(values))
        keys, known = (
            (features.astype(np.int64) << 32) + levels,
            (self.flagged.astype(np.int64) << 32) + self.level,
        )
        places = np.searchsorted(known, keys).clip(max=len(known) - 1)
        raised = known[places] == keys
        indptr = np.concatenate([[0], raised.sum(axis=1).cumsum()])
        return sparse.csr_array(
            (np.ones(indptr[-1]), places[raised], indptr), (len(keys), len(known))
        )

    def terms(self) -> list[Term]:
        gaps = set(self.flagged.tolist())
        numbers = zip(self.numbers.tolist(), self.fill.tolist(), strict=True)
        flags = zip(self.flagged.tolist(), self.level.tolist(), strict=True)
        return [Term(j, None, fill, j in gaps) for j, fill in numbers] + [
            Term(*flag) for flag in flags
        ]

    def in_own_units(self, what: Weights | Support) -> Weights | Support:
        """An explanation over vectors, as one over features. A word's unit stays its TF-IDF."""
        terms, n_flags = self.terms(), len(self.flagged)
        scale = np.concatenate(
            [np.where(self.text == NO_TEXT, self.scale, self.scale > 0), np.ones(n_flags)]
        )
        centre = np.concatenate([self.centre, np.zeros(n_flags)])
        unit = np.divide(1, scale, np.zeros(len(scale)), where=scale > 0)
        if isinstance(what, Weights):
            weights = what.weights * scale
            spreads = None if what.spreads is None else what.spreads * unit
            return replace(
                what,
                weights=weights,
                intercepts=what.intercepts - weights @ centre,
                spreads=spreads,
                terms=terms,
            )

        def marks(values: list[tuple[int, float]]) -> list[tuple[int, float]]:
            found = []
            for j, value in values:
                feature, level, *_ = terms[j]
                if level is None and (value or self.text[j] == NO_TEXT):
                    found.append((feature, value * unit[j] + centre[j]))
                elif level is not None and value:
                    found.append((feature, math.nan if level == MISSING else level))
            return found

        return replace(what, vectors=[v._replace(values=marks(v.values)) for v in what.vectors])

    def to_state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: State, n_features: int) -> Self:
        numbers, flagged = (
            array_of(state, name, np.int32, None) for name in ("numbers", "flagged")
        )
        reals = [
            array_of(state, name, np.float64, len(numbers)) for name in ("fill", "centre", "scale")
        ]
        text, level = (
            array_of(state, "text", np.int32, len(numbers)),
            array_of(state, "level", np.int32, len(flagged)),
        )
        self = cls(numbers, reals[0], reals[1], reals[2], text, flagged, level)
        named = np.concatenate([numbers, self.sources])
        require((named >= 0) & (named < n_features), "a term has no feature")
        require(np.isfinite(reals).all() and (level >= MISSING).all(), "a term is malformed")
        return self


def _levels(values: Any) -> Ints:
    values = values.toarray() if is_sparse(values) else values
    # Below MISSING is a category that is new.
    return np.where(
        np.isnan(values), MISSING, np.where(values < 0, -2, values.clip(-2, 2**30))
    ).astype(np.int32)


def _standardise(values: Any, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, the centre and the scale.

    A column that is mostly zero keeps its zeros, and the rest get a size of about 1. Dividing by
    the standard deviation would let a rare value outweigh all the others in its row.
    """
    from sklearn.preprocessing import StandardScaler

    with np.errstate(all="ignore"):  # a column may have no value in these rows
        scaler = StandardScaler(with_mean=False).fit(values, sample_weight=weights)
        mean, variance = np.nan_to_num(scaler.mean_), np.nan_to_num(scaler.var_)
        filled = weights @ (values != 0) / weights.sum()
        size = np.sqrt(np.where(filled > 0.5, variance, (variance + mean**2) / filled))
        varies = np.sqrt(variance) > 1e-14 * abs(mean)
        return mean, np.where(filled > 0.5, mean, 0), np.where(varies, 1 / size, 0)
