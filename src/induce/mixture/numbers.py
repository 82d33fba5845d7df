"""A tile of numbers, both ways round: the E step takes eight rows abreast, the M step one."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.errors import InputError
from induce.core.kernel import kernel, unsigned
from induce.core.matrix import DOUBLES, SINGLES, Matrix, value
from induce.core.simd import (
    LANES,
    any_above,
    every,
    if_known,
    load,
    padded,
    store,
    total,
    transpose,
)
from induce.mixture.room import Room, reused
from induce.mixture.rows import PAIR

LARGEST = 1e100  # its square, over a small variance, is still finite


class Gaps(NamedTuple):
    """Where a tile's missing values are, row by row."""

    starts: Longs  # (rows + 1,) into the other two
    rows: Longs
    columns: Longs


NO_GAPS = Gaps(*np.zeros((3, 0), np.int64))


class Tile:
    """`panels` is (rows / LANES, width, LANES), padded with zeros."""

    def __init__(self, panels: Floats, room: Room) -> None:
        self.panels, self.gaps, self._room = panels, NO_GAPS, room
        self._rows: Floats | None = None

    @property
    def rows(self) -> Floats:
        """(rows, width). Scoring seldom needs them."""
        if self._rows is None:
            rows = self._room("rows", len(self.panels) * LANES, self.panels.shape[1])
            _unpack(self.panels, rows)
            self._rows = rows
        return self._rows


class TooLargeError(InputError):
    def __init__(self, number: float, row: int, column: int) -> None:
        found = "infinity" if np.isinf(number) else f"{number:g}"
        super().__init__(
            f"X[{row}, {column}] is {found}, and the limit is ±{LARGEST:g}. "
            "Correct it, or make it NaN if the value is missing."
        )
        self.number, self.row, self.column = number, row, column

    def __reduce__(self) -> tuple[type, tuple[float, int, int]]:
        return TooLargeError, (self.number, self.row, self.column)


def check_range(cells: Floats, rows: Longs, columns: Longs) -> None:
    if (large := abs(cells) > LARGEST).any():
        i, j = divmod(int(large.argmax()), cells.shape[1])
        raise TooLargeError(cells[i, j], int(rows[i]), int(columns[j]))


@dataclass(frozen=True, eq=False)
class Numbers:
    columns: Longs  # ascending

    @cached_property
    def width(self) -> int:
        return padded(len(self.columns))

    def pack(self, X: Matrix, span: slice, room: Room) -> Tile:
        n = padded(span.stop - span.start, PAIR)
        tile = Tile(room("panels", n // LANES, self.width, LANES), room)
        square = reused("square", 2 * LANES, LANES)
        n_gaps = _pack(X, span.start, span.stop, self.columns, square, tile.panels)
        if n_gaps < 0:
            check_range(tile.rows, np.arange(span.start, span.stop), self.columns)
        elif n_gaps:
            gaps = Gaps(np.empty(n + 1, np.int64), *np.empty((2, n_gaps + 1), np.int64))
            _find_gaps(tile.rows, len(self.columns), *gaps)
            tile.gaps = Gaps(gaps.starts, gaps.rows[:-1], gaps.columns[:-1])
        return tile


@kernel
def _pack(X: Matrix, start: int, stop: int, columns: Longs, square: Floats, panels: Floats) -> int:
    """Returns how many values are missing, or -1 if one is too large."""
    d, width = len(columns), panels.shape[1]
    known, large = every(0.0), False
    for p in range(len(panels)):
        first = start + p * LANES
        n = min(stop - first, LANES)
        whole = n == LANES and X.layout == DOUBLES
        if whole and X.column_step == 1 and d == X.n_columns and first + 2 * LANES <= X.n_rows:
            for j in range(0, width, LANES):  # the last eight run on into the next row
                for i in range(LANES):
                    store(square, (i, 0), load(X.doubles, ((first + i) * X.row_step + j,)))
                transpose(square, (0, 0), panels, (p, j, 0))
        elif whole and X.row_step == 1:
            for j in range(d):
                store(panels, (p, j, 0), load(X.doubles, (columns[j] * X.column_step + first,)))
        elif n == LANES and X.layout == SINGLES:
            for j in range(d):
                at = first * X.row_step + columns[j] * X.column_step
                for i in range(LANES):
                    panels[unsigned(p), unsigned(j), i] = X.singles[unsigned(at + i * X.row_step)]
        else:
            for j in range(d):
                for i in range(LANES):
                    panels[p, j, i] = value(X, first + i, columns[j]) if i < n else 0.0
        for j in range(d, width):
            store(panels, (p, j, 0), every(0.0))
        for j in range(d):
            x = load(panels, (p, j, 0))
            known = known + if_known(x, 1.0)
            large |= any_above(x * x, LARGEST * LARGEST)
    return -1 if large else len(panels) * LANES * d - int(total(known))


@kernel
def _unpack(panels: Floats, rows: Floats) -> None:
    for p in range(len(panels)):
        for j in range(0, panels.shape[1], LANES):
            transpose(panels, (p, j, 0), rows, (p * LANES, j))


@kernel
def _find_gaps(tile: Floats, d: int, starts: Longs, rows: Longs, columns: Longs) -> None:
    """`rows` and `columns` have a spare place, so that there need be no branch."""
    found = 0
    for i in range(len(tile)):
        starts[i] = found
        for j in range(d):
            rows[unsigned(found)], columns[unsigned(found)] = i, j
            found += np.isnan(tile[i, j])
    starts[len(tile)] = found
