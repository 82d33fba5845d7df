"""The settings of boosting."""

from dataclasses import dataclass

from induce.core.settings import check, either, number, one_of, whole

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
