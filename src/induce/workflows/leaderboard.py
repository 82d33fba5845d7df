"""How the learners compared, and which is chosen."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from induce.core.state import State
from induce.workflows.metrics import Measure


class Entry(NamedTuple):
    learner: str
    settings: dict[str, Any]  # that differ from the learner's own
    score: Measure
    size: int  # the mean over the folds
    unit: str
    reading: int | None  # how many tests or numbers a reader must take in; None if it is opaque
    seconds: float | None  # of one fit. It is not saved, so that equal models are equal files

    @property
    def name(self) -> str:
        return name_of(self.learner, self.settings)


def name_of(learner: str, settings: dict[str, Any]) -> str:
    return " ".join([learner, *(f"{name}={value}".lower() for name, value in settings.items())])


@dataclass(frozen=True)
class Leaderboard:
    entries: tuple[Entry, ...]  # the best score first
    method: str
    cut: tuple[tuple[str, str], ...]  # what was not compared, and why

    @property
    def chosen(self) -> Entry | None:
        """The least to read within one standard error of the best (Breiman and others, 1984)."""
        if not self.entries:
            return None
        best = self.entries[0].score
        near = [e for e in self.entries if e.score.value >= best.value - best.error - 1e-12]
        return min(near, key=lambda e: (e.reading is None, e.reading or 0))

    def to_json(self) -> dict[str, Any]:
        entries = [
            {
                "learner": e.learner,
                "settings": e.settings,
                "score": e.score.value,
                "standard_error": e.score.error,
                "interval": [e.score.low, e.score.high],
                "size": e.size,
                "unit": e.unit,
                "seconds": e.seconds,
                "chosen": e is self.chosen,
            }
            for e in self.entries
        ]
        return {"leaderboard": entries, "compared_by": self.method, "not_compared": dict(self.cut)}

    def to_state(self) -> State:
        return vars(self) | {"entries": [e._replace(seconds=None)._asdict() for e in self.entries]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        entries = (Entry(**e | {"score": Measure(*e["score"])}) for e in state["entries"])
        return cls(tuple(entries), state["method"], tuple((a, b) for a, b in state["cut"]))
