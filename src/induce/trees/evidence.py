"""What a fit of C4.5 achieved on its training cases. All amounts are sums of weights."""

from dataclasses import dataclass, field
from typing import Self

from induce.core.errors import plural
from induce.core.state import State
from induce.core.steps import cut_short


@dataclass(frozen=True)
class TreeEvidence:
    cases: float
    training_errors: float  # made by `predict`
    estimated_errors: float  # the pessimistic estimate that pruning minimised, for as many cases
    leaves: int  # as C4.5 counts them, with one for each category that no case brought to a test
    nodes: int
    leaf_cases: tuple[float, ...] = field(repr=False)  # of the leaves that have cases
    leaf_errors: tuple[float, ...] = field(repr=False)
    stopped_by: str | None = None  # what cut the fit short

    def __str__(self) -> str:
        return (
            f"{plural(self.leaves, 'leaf', 'leaves')}, {plural(self.nodes, 'node')}; "
            f"{self.training_errors / self.cases:.1%} wrong in training, "
            f"pessimistic estimate {self.estimated_errors / self.cases:.1%}"
            f"{cut_short(self.stopped_by)}"
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        by_leaf: State = {name: tuple(state[name]) for name in ("leaf_cases", "leaf_errors")}
        return cls(**state | by_leaf)


@dataclass(frozen=True)
class RulesEvidence:
    cases: float
    training_errors: float
    candidates: int  # distinct generalised rules, from which these were selected
    rule_cases: tuple[float, ...] = field(repr=False)  # that each rule decides; last, the default
    rule_errors: tuple[float, ...] = field(repr=False)
    stopped_by: str | None = None

    def __str__(self) -> str:
        rules = plural(len(self.rule_cases) - 1, "rule")
        return (
            f"{rules} of {plural(self.candidates, 'candidate')}; "
            f"{self.training_errors / self.cases:.1%} wrong in training{cut_short(self.stopped_by)}"
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        by_rule: State = {name: tuple(state[name]) for name in ("rule_cases", "rule_errors")}
        return cls(**state | by_rule)
