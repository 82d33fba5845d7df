"""What a linear fit achieved on its training rows.

With more than two classes there is a hyperplane for each. Objectives, mistakes and bounds are
then sums over them, the margin is the narrowest, and iterations and passes are the most taken.
"""

from dataclasses import dataclass
from typing import Self

from induce.core.errors import plural
from induce.core.state import State, require
from induce.core.steps import cut_short


class _Figures:
    @classmethod
    def from_state(cls, state: State) -> Self:
        figures = [value for name, value in state.items() if name != "stopped_by"]
        require([isinstance(value, int | float | None) for value in figures], "bad evidence")
        return cls(**state)


@dataclass(frozen=True)
class LinearSVMEvidence(_Figures):
    primal: float  # the objective of the weights
    dual: float  # no weights have a lower objective than this
    margin: float | None  # from the hyperplane to a score of 1; None if every weight is zero
    support_vectors: int  # rows with a multiplier above zero
    iterations: int
    converged: bool  # each gap is within `tol` of its objective
    stopped_by: str | None = None  # what cut the fit short

    @property
    def gap(self) -> float:
        return max(self.primal - self.dual, 0.0)

    def __str__(self) -> str:
        margin = "" if self.margin is None else f"margin {self.margin:.3g}, "
        return (
            f"{'converged' if self.converged else 'not converged'} after "
            f"{plural(self.iterations, 'iteration')}; objective {self.primal:.6g}, "
            f"duality gap {self.gap:.2g}; {margin}{plural(self.support_vectors, 'support vector')}"
            f"{cut_short(self.stopped_by)}"
        )


@dataclass(frozen=True)
class PerceptronEvidence(_Figures):
    """Lengths are measured with a constant 1 appended to each row, if there is an intercept."""

    converged: bool  # a whole pass made no mistake
    passes: int
    mistakes: int
    margin: float  # of the hyperplane that was kept; above zero only if it separates the rows
    radius: float  # the length of the longest row
    mistake_bound: float | None  # (radius / margin)^2, where Novikoff's theorem applies
    stalled: bool = False  # `tol` or `early_stopping` ended the training of some hyperplane
    stopped_by: str | None = None

    def __str__(self) -> str:
        bound = "" if self.mistake_bound is None else f", mistake bound {self.mistake_bound:,.0f}"
        outcome = "converged" if self.converged else "stalled" if self.stalled else "not converged"
        return (
            f"{outcome} after {plural(self.passes, 'pass', 'passes')} and "
            f"{plural(self.mistakes, 'mistake')}; margin {self.margin:.3g}{bound}"
            f"{cut_short(self.stopped_by)}"
        )
