"""What a run of boosting achieved. Errors are shares of the rows' weight."""

from dataclasses import dataclass, field
from typing import Self

from induce.core.errors import plural
from induce.core.state import State
from induce.core.steps import cut_short

Curve = tuple[float, ...]


@dataclass(frozen=True)
class BoostingEvidence:
    rounds: int
    training_error: float
    bound: float  # on the training error, from the final weights
    held_out_error: float | None
    fidelity: float | None  # of the distilled tree
    ended: str | None  # why there are fewer rounds than were allowed
    edges: Curve = field(repr=False)  # by round, as are the next three
    says: Curve = field(repr=False)
    training_errors: Curve = field(repr=False)
    bounds: Curve = field(repr=False)
    held_out_errors: Curve = field(repr=False)  # it goes on past the rounds that were kept
    margins: Curve = field(repr=False)  # in log-odds: the least, each twentieth, and the greatest
    stopped_by: str | None = None

    def __str__(self) -> str:
        text = plural(self.rounds, "round") + (f" ({self.ended})" if self.ended else "")
        text += f"; {self.training_error:.1%} wrong in training, bound {self.bound:.1%}"
        if self.held_out_error is not None:
            text += f", {self.held_out_error:.1%} held out"
        if self.edges:
            text += f"; edge {self.edges[0]:.3f}" + f" to {self.edges[-1]:.3f}" * (self.rounds > 1)
        return text + cut_short(self.stopped_by)

    @classmethod
    def from_state(cls, state: State) -> Self:
        curves: State = {k: tuple(map(float, v)) for k, v in state.items() if isinstance(v, list)}
        return cls(**state | curves)
