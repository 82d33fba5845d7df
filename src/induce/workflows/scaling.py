"""Numbers and counts of words, brought to a size of about 1."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from induce.core.arrays import Floats, Ints
from induce.core.features import Feature
from induce.core.matrix import is_sparse
from induce.core.state import State, array_of, require

NO_TEXT = -1


class Scaling(NamedTuple):
    """Each array has a value for each column."""

    fill: Floats  # for a missing number
    low: Floats  # a number is held within these
    high: Floats
    centre: Floats
    scale: Floats  # a word's is its inverse document frequency
    text: Ints  # of a word, the first column of its text

    @classmethod
    def learn(cls, table: Any, weights: Floats, features: Sequence[Feature], local: bool) -> Self:
        """New rows nearly always have later dates, so their parts are held within their range.

        So is every number for a `local` learner, to which a row that is far away in one column is
        like no row that it knows, whatever the other columns say.
        """
        from sklearn.feature_extraction.text import TfidfTransformer

        firsts: dict[str, int] = {}
        text = np.full(len(features), NO_TEXT, np.int32)
        for j, feature in enumerate(features):
            if feature.word is not None:
                text[j] = firsts.setdefault(feature.column, j)
        found = np.zeros((5, len(features)))
        if (plain := text == NO_TEXT).any():
            found[:, plain] = _standardise(table[:, plain], weights)
        fill, low, high, centre, scale = found
        if not plain.all():
            counts = table[:, ~plain]
            scale[~plain] = TfidfTransformer().fit(counts).idf_ * ((counts > 0).sum(axis=0) > 1)
        free = ~(plain & np.array([local or bool(f.part) for f in features], np.bool_))
        low[free], high[free] = -np.inf, np.inf
        return cls(fill, low, high, centre, scale, text)

    def _held(self, values: Floats, column: Any = slice(None)) -> Floats:
        filled = np.where(np.isnan(values), self.fill[column], values)
        return np.asarray(filled.clip(self.low[column], self.high[column]))

    def apply(self, table: Any) -> Any:
        if not is_sparse(table):
            return (self._held(table) - self.centre) * self.scale
        n, column, zero = table.shape[0], table.indices, self._held(np.zeros(len(self.text)))
        values, word = self._held(table.data, column) - zero[column], self.text[column] != NO_TEXT
        values[word] = 1 + np.log(values[word])
        values *= self.scale[column]
        if word.any():  # each text has length 1
            texts, text = np.unique(self.text, return_inverse=True)
            row = np.repeat(np.arange(n), np.diff(table.indptr))
            cell = (row * len(texts) + text[column])[word]
            values[word] /= np.sqrt(np.bincount(cell, values[word] ** 2)).clip(min=1e-300)[cell]
        of_zeros = sparse.csr_array(((zero - self.centre) * self.scale)[None])
        stored = sparse.csr_array((values, column, table.indptr), table.shape)
        return stored + sparse.csr_array(np.ones((n, 1))) @ of_zeros

    @classmethod
    def from_state(cls, state: State, n: int) -> Self:
        reals = [array_of(state, name, np.float64, n) for name in cls._fields[:-1]]
        self = cls._make([*reals, array_of(state, "text", np.int32, n)])
        require(np.isfinite([self.fill, self.centre, self.scale]), "a scale is not finite")
        require((self.low <= self.high) & (self.low < np.inf), "a range is empty")
        require(np.isfinite(self.low) == np.isfinite(self.high), "a range has one end")
        require((self.text >= NO_TEXT) & (self.text < n), "a word has no text")
        return self


def _standardise(values: Any, weights: Floats) -> list[Floats]:
    """The mean, the lowest, the highest, the centre and the scale.

    A column that is mostly zero keeps its zeros, and the rest get a size of about 1. Dividing by
    the standard deviation would let a rare value outweigh all the others in its row.
    """
    from sklearn.preprocessing import StandardScaler
    from sklearn.utils.sparsefuncs import min_max_axis

    with np.errstate(all="ignore"):  # a column may have no value in these rows
        if is_sparse(values):
            low, high = np.nan_to_num(min_max_axis(values, 0, ignore_nan=True))
        else:
            low, high = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
        unit = np.maximum(-low, high).clip(min=1e-300)  # in which no square overflows
        scaler = StandardScaler(with_mean=False).fit(values * (1 / unit), sample_weight=weights)
        mean, variance = np.nan_to_num(scaler.mean_), np.nan_to_num(scaler.var_)
        filled = weights @ (values != 0) / weights.sum()
        size = np.sqrt(np.where(filled > 0.5, variance, (variance + mean**2) / filled))
        scale = np.where((low < high) & (size * unit > 1e-300), 1 / (size * unit), 0)
        return [mean * unit, low, high, np.where(filled > 0.5, mean * unit, 0), scale]
