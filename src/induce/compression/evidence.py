"""What a tree of items, and a classifier by compression, achieved."""

from dataclasses import dataclass
from typing import Self

from induce.core.errors import plural
from induce.core.state import State, require
from induce.core.steps import cut_short


@dataclass(frozen=True)
class QuartetEvidence:
    score: float  # S(T)
    joining_score: float  # S(T) of the neighbour-joining tree that the search began from
    searched: bool = True  # if not, S(T) is estimated from a sample of the quartets
    stopped_by: str | None = None

    def __str__(self) -> str:
        if not self.searched:
            return f"S(T) is about {self.score:.3f}, by neighbour joining alone"
        start = f"; neighbour joining gave {_digits(self.joining_score)}"
        return (
            f"S(T) = {_digits(self.score)}{start * (self.score > self.joining_score)}"
            f"{cut_short(self.stopped_by)}"
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = cls(**state)
        require(0 <= self.joining_score <= 1 and 0 <= self.score <= 1, "a score is out of range")
        return self


def _digits(score: float) -> str:
    """Only a perfect score is written as 1."""
    return "1" if score == 1 else f"{min(score, 0.9999):.4f}"


@dataclass(frozen=True)
class NeighbourEvidence:
    texts: int  # that the model holds
    n_neighbors: int
    self_distance: float | None  # the greatest NCD(x, x), of a few texts from short to long
    tried: int = 0  # texts that were classified by the others, to choose n_neighbors
    accuracy: float | None = None  # on those. It was the best of several, so it may flatter
    stopped_by: str | None = None

    def __str__(self) -> str:
        line = plural(self.texts, "text")
        if self.accuracy is not None:
            line += f"; {self.accuracy:.1%} of {self.tried:,} right when left out with any copies"
        if self.self_distance is not None:
            line += f"; NCD(x, x) up to {self.self_distance:.3f}"
        return line + cut_short(self.stopped_by)

    @classmethod
    def from_state(cls, state: State) -> Self:
        str(self := cls(**state))
        return self
