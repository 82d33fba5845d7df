"""The settings of boosting."""

from dataclasses import dataclass, replace
from typing import Any, Self

from induce.core.errors import InputError
from induce.core.settings import check, either, number, one_of, whole
from induce.trees.options import C45Options

MOST_CLASSES = 2000
REAL_NAMES = ("SAMME.R", "real")


@dataclass(frozen=True)
class BoostOptions:
    n_estimators: int = 50
    learning_rate: float = 1.0
    algorithm: str = "SAMME"
    n_iter_no_change: int | None = None

    def __post_init__(self) -> None:
        check(
            self,
            n_estimators=whole(1),
            learning_rate=number("above 0 and at most 1,000", lambda value: 0 < value <= 1000),
            algorithm=one_of("SAMME", "discrete", *REAL_NAMES),
            n_iter_no_change=either(one_of(None), whole(1)),
        )


@dataclass(frozen=True)
class TableBoostOptions:
    """The booster and its trees together, as `induce fit` sets them. Depth 1 is stumps."""

    n_estimators: int
    learning_rate: float
    min_cases: float
    max_depth: int | None = 1
    confidence: float = 0.25
    algorithm: str = "SAMME"

    def __post_init__(self) -> None:
        BoostOptions(self.n_estimators, self.learning_rate, self.algorithm)
        C45Options(self.confidence, self.min_cases, self.max_depth)

    @classmethod
    def usual(cls, newton: bool, **given: Any) -> Self:
        if given.get("max_depth", 1) == 1:
            usual = cls(1000, 0.5 if newton else 1.0, 2)
            for name in "min_cases", "confidence":
                if name in given and given[name] != getattr(usual, name):
                    raise InputError(f"{name} is a setting of trees. Set max_depth above 1 too.")
        else:
            usual = cls(300, 0.15, 10) if newton else cls(100, 1.0, 2)
        return replace(usual, **given)
