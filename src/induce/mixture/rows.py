"""Weighted rows, cut into tiles that fit in the cache, and tiles gathered into block tasks."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from induce.core.arrays import Floats
from induce.core.matrix import Matrix, as_array, as_matrix
from induce.core.simd import LANES, padded
from induce.mixture.room import Room, fresh, reused

PAIR = 2 * LANES  # a tile is padded to whole pairs of panels, with rows of no weight

_TILE_CELLS, _TILE_ROWS = 1 << 16, 2048
_KEPT_CELLS = 1 << 21  # up to here, packed tiles are kept
_CELLS_A_PASS = 1 << 16  # but new memory is slow, so first they are packed once for each of these
_BLOCK_CYCLES = 400_000  # worth waking a thread for
_MOST_BLOCKS = 64


class Layout(Protocol):
    """Which columns a family reads, and how it packs them."""

    def pack(self, X: Matrix, span: slice, room: Room) -> Any: ...


class _Weighting:
    def __init__(self, weights: Floats | None) -> None:
        self.weights = weights

    def pack(self, X: Matrix, span: slice, room: Room) -> Floats:
        n = span.stop - span.start
        weights = room("weights", padded(n, PAIR))
        weights[:n], weights[n:] = 1.0 if self.weights is None else self.weights[span], 0.0
        return weights.reshape(-1, LANES)


class Rows:
    """`again` says that they will be read more than once."""

    def __init__(self, X: Matrix, weights: Floats | None = None, again: bool = True) -> None:
        self.X, self.weights, self._weighting = X, weights, _Weighting(weights)
        self.total = float(X.n_rows if weights is None else weights.sum())
        width = padded(max(X.n_columns, 1))
        most = min(max(_TILE_CELLS // width, 256 if width <= 4096 else PAIR), _TILE_ROWS)
        n_tiles = -(-X.n_rows // most)
        n_tiles = padded(n_tiles, 2) if X.n_rows > most // 2 else n_tiles
        size = padded(-(-X.n_rows // n_tiles), PAIR)
        self.tiles = [slice(i, min(i + size, X.n_rows)) for i in range(0, X.n_rows, size)]
        self._kept: dict[Any, Any] | None = None
        if again and X.n_rows * width <= _KEPT_CELLS:
            self._kept = {}
        self._passes = dict.fromkeys((tile.start for tile in self.tiles), 0)
        self._patience = 2 * (X.n_rows * width // _CELLS_A_PASS)  # a pass packs the weights too

    def __len__(self) -> int:
        return self.X.n_rows

    def packed(self, layout: Layout, span: slice) -> Any:
        if self._kept is None:
            return layout.pack(self.X, span, reused)
        if (tile := self._kept.get((layout, span.start))) is None:
            self._passes[span.start] += 1
            if self._passes[span.start] <= self._patience:
                return layout.pack(self.X, span, reused)
            tile = self._kept[layout, span.start] = layout.pack(self.X, span, fresh)
        return tile

    def weights_of(self, span: slice) -> Floats:
        """(panels, LANES)"""
        tile: Floats = self.packed(self._weighting, span)
        return tile

    def blocks(self, cycles_a_row: float, most: int = _MOST_BLOCKS) -> list["Block"]:
        """A power of two of them, if there are tiles enough, so that threads get equal shares."""
        worth = int(min(len(self) * cycles_a_row / _BLOCK_CYCLES, most, _MOST_BLOCKS))
        if worth < 2:
            return [Block(self, self.tiles)]
        n_tiles, count = len(self.tiles), 1 << worth.bit_length() - 1
        if count >= n_tiles:
            return [Block(self, [tile]) for tile in self.tiles]
        cuts = [n_tiles * i // count for i in range(count + 1)]
        return [Block(self, self.tiles[cuts[i] : cuts[i + 1]]) for i in range(count)]

    def take(self, some: Any) -> Floats:
        """A dense float64 copy of some rows."""
        taken = as_array(self.X)[some]
        return np.asarray(taken.toarray() if hasattr(taken, "toarray") else taken, np.float64)

    def each_weight(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights


class Block(NamedTuple):
    """One task's tiles. It pickles as those rows alone."""

    rows: Rows
    tiles: Sequence[slice]

    def __reduce__(self) -> tuple[Any, ...]:
        span, weights = slice(self.tiles[0].start, self.tiles[-1].stop), self.rows.weights
        own = as_array(self.rows.X)[span], None if weights is None else weights[span]
        return _block_of, (
            *own,
            [slice(t.start - span.start, t.stop - span.start) for t in self.tiles],
        )


def _block_of(X: Any, weights: Floats | None, tiles: list[slice]) -> Block:
    return Block(Rows(as_matrix(X), weights, again=False), tiles)


def draw(weights: Floats, places: Any) -> Any:
    """The rows at these shares of the total weight. Repeating a row is as doubling its weight."""
    edges = np.cumsum(weights)
    return np.searchsorted(edges, np.minimum(places, 1 - 1e-15) * edges[-1], side="right")
