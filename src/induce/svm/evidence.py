"""What a fit of a kernel machine achieved."""

import math
from dataclasses import dataclass, field
from typing import Self

from induce.core.errors import plural
from induce.core.state import State
from induce.core.steps import cut_short


@dataclass(frozen=True)
class SVMEvidence:
    """The best objective lies between `dual` and `primal`. Both are sums over pairs of classes."""

    primal: float
    dual: float
    margin: float  # 1 / |w|, from the boundary to either side; the narrowest of any pair
    support_vectors: int
    converged: bool
    primals: tuple[float, ...] = field(repr=False)  # by pair
    duals: tuple[float, ...] = field(repr=False)
    margins: tuple[float, ...] = field(repr=False)
    iterations: tuple[int, ...] = field(repr=False)
    stopped_by: str | None = None

    @property
    def gap(self) -> float:
        return self.primal - self.dual

    def __str__(self) -> str:
        ending = cut_short(self.stopped_by) or ("" if self.converged else "; not converged")
        bound = f"objective {self.primal:.6g}, at most {max(self.gap, 0):.2g} above the best"
        return (
            f"{plural(self.support_vectors, 'support vector')}, margin {self.margin:.3g}; "
            f"{bound if math.isfinite(self.gap) else 'no bound on the objective'}{ending}"
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        names = "primals", "duals", "margins", "iterations"
        by_pair: State = {name: tuple(state[name]) for name in names}
        return cls(**state | by_pair)
