"""The categorical family: independent columns, as in latent class analysis."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from induce.core.arrays import Floats, Ints, Longs
from induce.core.kernel import kernel, unsigned
from induce.core.matrix import Matrix, value
from induce.core.simd import LANES, every, increase, load, padded, store, transpose
from induce.core.state import State, array_of, require
from induce.mixture.family import Size, Sums
from induce.mixture.room import Room, reused
from induce.mixture.rows import PAIR


@dataclass(frozen=True, eq=False)
class Levels:
    """Column j's values are origins[j] + code * steps[j]. Rare codes may share a level.

    All columns' levels are numbered together. One more level stands for every other value, and for
    none, and has no say in any density.
    """

    columns: Longs
    origins: Floats
    steps: Floats
    code_starts: Longs  # (columns + 1,) into `levels`
    levels: Longs  # of each code
    level_starts: Longs  # (columns + 1,)

    @classmethod
    def of(cls, columns: list[int], maps: list[Longs], scales: list[tuple[float, float]]) -> Self:
        """Each map gives a column's own level for each code, or -1. A scale is origin and step."""
        starts = np.cumsum([0, *(int(own.max()) + 1 for own in maps)])
        levels = [np.where(own < 0, starts[-1], starts[j] + own) for j, own in enumerate(maps)]
        origins, steps = np.array(scales, np.float64).T.copy()
        code_starts = np.cumsum([0, *map(len, maps)])
        return cls(np.array(columns), origins, steps, code_starts, np.concatenate(levels), starts)

    @property
    def n_levels(self) -> int:
        return int(self.level_starts[-1])

    @cached_property
    def column_of(self) -> Longs:
        """Of each level, counted among these columns."""
        return np.repeat(np.arange(len(self.columns)), np.diff(self.level_starts))

    def by_column(self, each_level: Floats) -> Floats:
        return np.add.reduceat(each_level, self.level_starts[:-1], axis=0)

    def pack(self, X: Matrix, span: slice, room: Room) -> Ints:
        n, d = padded(span.stop - span.start, PAIR), len(self.columns)
        tile = room("levels", n * d // 2).view(np.int32).reshape(n, d)
        coding = self.columns, self.origins, self.steps, self.code_starts, self.levels
        _pack(X, span.start, span.stop, *coding, self.n_levels, tile)
        return tile

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> Self:
        columns = array_of(state, "columns", np.int64, None)
        origins, steps = (
            array_of(state, n, np.float64, len(columns)) for n in ("origins", "steps")
        )
        codes, starts = (
            array_of(state, n, np.int64, len(columns) + 1) for n in ("code_starts", "level_starts")
        )
        levels = array_of(state, "levels", np.int64, int(codes[-1]))
        require(len(columns) and ((columns >= 0) & (columns < n_columns)).all(), "no such column")
        for edges in codes, starts:
            require(edges[0] == 0 and (edges[1:] > edges[:-1]).all(), "the levels overlap")
        require((levels >= 0) & (levels <= starts[-1]), "no such level")
        require(np.isfinite(origins) & (steps > 0), "a column has a bad scale")
        return cls(columns, origins, steps, codes, levels, starts)


@dataclass(frozen=True, eq=False)
class Categoricals:
    layout: Levels
    probabilities: Floats  # (levels, components)
    prior: Floats  # (levels, 1) rows' worth that is added to every component's counts

    def size(self, k: int) -> Size:
        d = len(self.layout.columns)
        return Size(k * (self.layout.n_levels - d), 6 * d * (1 + padded(k) // LANES))

    @cached_property
    def _logs(self) -> Floats:
        n_levels, k = self.probabilities.shape
        logs = np.zeros((n_levels + 1, padded(k)))
        np.log(np.maximum(self.probabilities, 1e-300), out=logs[:-1, :k])
        return logs

    def add_log_densities(self, tile: Ints, table: Floats) -> None:
        _add_logs(tile, self._logs, reused("square", 2 * LANES, LANES), table)

    def no_sums(self) -> Sums:
        n_levels, k = self.probabilities.shape
        return (np.zeros((n_levels + 1, padded(k))),)

    def accumulate(self, tile: Ints, table: Floats, sums: Sums, notes: None) -> None:
        _add_counts(tile, table, reused("square", 2 * LANES, LANES), sums[0])

    def maximised(self, counts: Floats, sums: Sums) -> Self:
        each = sums[0][:-1, : len(counts)] + self.prior
        totals = self.layout.by_column(each)[self.layout.column_of]
        return type(self)(self.layout, each / np.maximum(totals, 1e-300), self.prior)

    def taking(self, components: Longs) -> Self:
        return replace(self, probabilities=self.probabilities[:, components])

    def to_state(self) -> State:
        layout = {name: getattr(self.layout, name) for name in Levels.__dataclass_fields__}
        return layout | {"probabilities": self.probabilities}

    @classmethod
    def from_state(cls, state: State, k: int, n_columns: int) -> Self:
        layout = Levels.from_state(state, n_columns)
        probabilities = array_of(state, "probabilities", np.float64, layout.n_levels, k)
        require((probabilities >= 0) & (probabilities <= 1), "a probability is out of range")
        require(np.allclose(layout.by_column(probabilities), 1), "probabilities do not sum to 1")
        return cls(layout, probabilities, np.zeros((layout.n_levels, 1)))


@kernel
def _pack(
    X: Matrix,
    start: int,
    stop: int,
    columns: Longs,
    origins: Floats,
    steps: Floats,
    code_starts: Longs,
    levels: Longs,
    other: int,
    tile: Ints,
) -> None:
    for j in range(len(columns)):
        column, origin, step = columns[j], origins[j], steps[j]
        first, n_codes = code_starts[j], code_starts[j + 1] - code_starts[j]
        for i in range(len(tile)):
            code = (value(X, start + i, column) - origin) / step if start + i < stop else -1.0
            known = 0 <= code < n_codes and code == int(code)
            tile[i, j] = levels[unsigned(first + int(code))] if known else other


@kernel
def _add_logs(tile: Ints, logs: Floats, square: Floats, table: Floats) -> None:
    """The lanes are components until a square of sums is turned to face the table."""
    for first in range(0, table.shape[1], LANES):
        for p in range(len(table)):
            for i in range(0, LANES, 2):
                one = other = every(0.0)
                for j in range(tile.shape[1]):
                    one = one + load(logs, (tile[unsigned(p * LANES + i), j], first))
                    other = other + load(logs, (tile[unsigned(p * LANES + i + 1), j], first))
                store(square, (i, 0), one)
                store(square, (i + 1, 0), other)
            transpose(square, (0, 0), square, (LANES, 0))
            for c in range(min(LANES, table.shape[1] - first)):
                increase(table, (p, first + c, 0), load(square, (LANES + c, 0)))


@kernel
def _add_counts(tile: Ints, table: Floats, square: Floats, counts: Floats) -> None:
    k = table.shape[1]
    for first in range(0, k, LANES):
        for p in range(len(table)):
            for c in range(LANES):  # spare lanes repeat the last component, and are never read
                store(square, (c, 0), load(table, (p, min(first + c, k - 1), 0)))
            transpose(square, (0, 0), square, (LANES, 0))
            for i in range(LANES):
                shares = load(square, (LANES + i, 0))
                for j in range(tile.shape[1]):
                    increase(counts, (tile[unsigned(p * LANES + i), j], first), shares)
