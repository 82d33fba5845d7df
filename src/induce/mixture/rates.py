"""The Poisson and exponential families, on one column. A count and a sum are sufficient."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import gammaln

from induce.core.arrays import Floats, Longs
from induce.core.simd import LANES
from induce.mixture.family import Size, Sums
from induce.mixture.numbers import Numbers, Tile


@dataclass(frozen=True, eq=False)
class Rates:
    layout: Numbers
    law: Literal["poisson", "exponential"]
    means: Floats  # (components,)

    def size(self, k: int) -> Size:
        return Size(k, 30 + 4 * k)

    def add_log_densities(self, tile: Tile, table: Floats) -> None:
        x, means = tile.panels[:, :1], np.maximum(self.means, 1e-300)[:, None]
        if self.law == "poisson":
            densities = x * np.log(means) - means - gammaln(x + 1)
        else:
            densities = -np.log(means) - x / means
        table += np.where(np.isnan(x), 0, densities) if len(tile.gaps.rows) else densities

    def no_sums(self) -> Sums:
        return np.zeros((len(self.means), LANES)), np.zeros((len(self.means), LANES))

    def accumulate(self, tile: Tile, table: Floats, sums: Sums, notes: None) -> None:
        x = tile.panels[:, 0]
        for total, term in zip(sums, (~np.isnan(x), np.nan_to_num(x)), strict=True):
            total += np.einsum("pci,pi->ci", table, term)

    def maximised(self, counts: Floats, sums: Sums) -> Self:
        known, summed = (each.sum(axis=1) for each in sums)
        return replace(self, means=summed / np.maximum(known, 1e-300))

    def taking(self, components: Longs) -> Self:
        return replace(self, means=self.means[components])
