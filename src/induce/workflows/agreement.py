"""How far clusters agree with labels that they were found without."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from induce.core.arrays import Floats, Longs, totals
from induce.core.errors import plural, printable, shown
from induce.core.explain.text import table
from induce.core.state import State, array_of, require
from induce.formats.columns import ColumnReader

MOST_LABELS = 10_000

_SHOWN_CLUSTERS, _SHOWN_LABELS, _WIDEST = 20, 8, 16


@dataclass(frozen=True, eq=False)
class Agreement:
    column: str
    labels: tuple[str, ...]
    counts: Floats  # (clusters, labels) rows, by weight

    @property
    def adjusted_rand_index(self) -> float:
        """Hubert and Arabie's: 1 for the same partition, and about 0 for an unrelated one."""
        counts, itself = self.counts, self._are_whole  # shares have no pairs of a row with itself
        both, ours, theirs, every = (
            float((n * (n - itself)).sum())
            for n in (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
        )
        by_chance = ours * theirs / every if every else 0.0
        room = (ours + theirs) / 2 - by_chance
        return (both - by_chance) / room if room else 1.0

    @property
    def _are_whole(self) -> bool:
        return bool((self.counts % 1 == 0).all())

    @property
    def purity(self) -> float:
        """The share of the rows that have their cluster's commonest label."""
        return float(self.counts.max(axis=1).sum() / self.counts.sum())

    def __str__(self) -> str:
        title = (
            f"Against {shown(self.column)}: adjusted Rand index {self.adjusted_rand_index:.3f}; "
            f"{self.purity:.1%} of rows have their cluster's commonest label"
        )
        names = [
            printable(n if len(n) <= _WIDEST else n[: _WIDEST - 3] + "...") for n in self.labels
        ]
        counts = self.counts[:_SHOWN_CLUSTERS]
        form = ",.0f" if self._are_whole or counts.max() >= 100 else ".3g"
        if len(names) <= _SHOWN_LABELS:
            lines = [["cluster", *names]]
            lines += [[str(c), *(f"{n:{form}}" for n in own)] for c, own in enumerate(counts)]
        else:
            lines = [["cluster", "commonest", "rows", "of"]]
            for c, own in enumerate(counts):
                lines.append(
                    [str(c), names[own.argmax()], f"{own.max():{form}}", f"{own.sum():{form}}"]
                )
        hidden = len(self.counts) - len(counts)
        return f"{title}\n{table(lines)}" + f"\n  [{plural(hidden, 'more cluster')}]" * bool(hidden)

    def to_json(self) -> dict[str, Any]:
        scores = {"adjusted_rand_index": self.adjusted_rand_index, "purity": self.purity}
        return {
            "column": self.column,
            **scores,
            "labels": self.labels,
            "counts": self.counts.tolist(),
        }

    @classmethod
    def from_state(cls, state: State, n_clusters: int) -> Self:
        labels = tuple(state["labels"])
        counts = array_of(state, "counts", np.float64, n_clusters, len(labels))
        require([isinstance(text, str) for text in (state["column"], *labels)], "a bad label")
        require((counts >= 0).all() and 0 < counts.sum() < 1e100, "a count is out of range")
        return cls(state["column"], labels, counts)


@dataclass(frozen=True, eq=False)
class Labels:
    column: str
    names: tuple[str, ...]
    codes: Longs  # -1 for none

    @classmethod
    def read(cls, reader: ColumnReader, name: str, weights: Floats) -> Self:
        column, values = reader.decide(name, "category")
        codes = values.to_physical().cast(int).fill_null(-1).to_numpy()
        if not weights[codes >= 0].any():
            raise reader.table.error("it has no labels to compare the clusters with.", name)
        if (n := len(column.categories)) > MOST_LABELS:
            problem = f"it has {n:,} different labels, and the limit is {MOST_LABELS:,}."
            raise reader.table.error(f"{problem} Compare with a column of classes.", name)
        return cls(name, column.categories, codes)

    def against(self, clusters: Longs, n_clusters: int, weights: Floats) -> Agreement:
        known, n = self.codes >= 0, len(self.names)
        counts = totals(clusters[known] * n + self.codes[known], weights[known], n_clusters * n)
        return Agreement(self.column, self.names, counts.reshape(n_clusters, n))
