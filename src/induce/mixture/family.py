"""What EM asks of a family of components, and a mixture of several families."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.mixture.rows import Layout

Sums = Sequence[Floats]

TRACE = 10 * np.finfo(float).eps  # of a row, in every component, so that none divides by zero


class Family(Protocol):
    """Each component's distribution over some columns.

    A table is (panels, components, LANES), over the rows of a tile that `layout` has packed.
    """

    @property
    def layout(self) -> Layout: ...

    @property
    def n_parameters(self) -> int: ...

    @property
    def cycles(self) -> float:
        """Roughly what a row costs in one iteration. Work is shared and budgeted by it."""

    def add_log_densities(self, tile: Any, table: Floats) -> Any:
        """Returns whatever `accumulate` would otherwise work out again."""

    def no_sums(self) -> Sums: ...

    def accumulate(self, tile: Any, table: Floats, sums: Sums, notes: Any) -> None:
        """Add the sufficient statistics, given the components' shares of each row."""

    def maximised(self, counts: Floats, sums: Sums) -> Self: ...

    def taking(self, components: Longs) -> Self:
        """These components, which may repeat."""


class Statistics(NamedTuple):
    """All that the M step needs to know of some rows."""

    log_likelihood: float
    counts: Floats  # (components,)
    sums: Sequence[Sums]  # by family

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        """Of different rows under one mixture. The first part's arrays are added to."""
        first = parts[0]
        for part in parts[1:]:
            np.add(first.counts, part.counts, out=first.counts)
            for ours, theirs in zip(first.sums, part.sums, strict=True):
                for our, their in zip(ours, theirs, strict=True):
                    our += their
        return cls(sum(part.log_likelihood for part in parts), first.counts, first.sums)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Within a component, the families are independent."""

    weights: Floats
    families: tuple[Family, ...]

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def log_weights(self) -> Floats:
        return np.log(np.maximum(self.weights, 1e-300))

    @property
    def n_parameters(self) -> int:
        return len(self) - 1 + sum(family.n_parameters for family in self.families)

    @property
    def cycles(self) -> float:
        return 15 + 8 * len(self) + sum(family.cycles for family in self.families)

    def maximised(self, statistics: Statistics) -> Self:
        """The M step."""
        counts = statistics.counts + TRACE * min(1.0, statistics.counts.sum())
        pairs = zip(self.families, statistics.sums, strict=True)
        return type(self)(counts / counts.sum(), tuple(f.maximised(counts, s) for f, s in pairs))

    def taking(self, components: Longs) -> Self:
        weights = self.weights[components]
        families = tuple(family.taking(components) for family in self.families)
        return replace(self, weights=weights / weights.sum(), families=families)

    def bic(self, log_likelihood: float, n: float) -> float:
        """Schwarz's criterion. Lower is better."""
        return -2 * log_likelihood + self.n_parameters * float(np.log(max(n, 1)))
