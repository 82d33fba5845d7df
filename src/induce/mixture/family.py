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


class Size(NamedTuple):
    n_parameters: int
    cycles: float  # roughly, for a row in one iteration. Work is shared and budgeted by it
    factoring: float = 0  # cycles in an M step, beyond a few for each parameter


class Family(Protocol):
    """Each component's distribution over some columns.

    A table is (panels, components, LANES), over the rows of a tile that `layout` has packed.
    """

    @property
    def layout(self) -> Layout: ...

    def size(self, k: int) -> Size:
        """If it had k components."""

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

    def size(self, k: int) -> Size:
        """If it had k components."""
        sizes = [Size(k - 1, 15 + 8 * k), *(family.size(k) for family in self.families)]
        return Size(*map(sum, zip(*sizes, strict=True)))

    @property
    def n_parameters(self) -> int:
        return self.size(len(self)).n_parameters

    @property
    def cycles(self) -> float:
        return self.size(len(self)).cycles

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
