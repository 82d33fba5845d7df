"""C4.5's settings."""

import math
from dataclasses import dataclass

from induce.core.settings import FLAG, check, either, number, one_of, whole


@dataclass(frozen=True)
class C45Options:
    confidence: float = 0.25
    min_cases: float = 2
    max_depth: int | None = None
    prune: bool = True
    subtree_raising: bool = True

    def __post_init__(self) -> None:
        check(
            self,
            confidence=number("in (0, 0.5]", lambda value: 0 < value <= 0.5),
            min_cases=number("1 or more", lambda value: 1 <= value < math.inf),
            max_depth=either(one_of(None), whole(1)),
            prune=FLAG,
            subtree_raising=FLAG,
        )
