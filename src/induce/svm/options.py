"""The settings of a kernel machine. They mean what scikit-learn's do."""

import math
from dataclasses import dataclass

from induce.core.settings import (
    FLAG,
    NOT_NEGATIVE,
    POSITIVE,
    check,
    either,
    number,
    one_of,
    whole,
)

KINDS = ("linear", "poly", "rbf", "sigmoid", "precomputed")


@dataclass(frozen=True)
class SVMOptions:
    C: float = 1.0
    kernel: str = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    probability: bool = False
    tol: float = 1e-3
    cache_size: float = 200
    max_iter: int = -1
    break_ties: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        check(
            self,
            C=number("a number above 0, or infinity", lambda value: value > 0),
            kernel=one_of(*KINDS),
            degree=whole(0),
            gamma=either(one_of("scale", "auto"), NOT_NEGATIVE),
            coef0=number("a finite number", math.isfinite),
            shrinking=FLAG,
            probability=FLAG,
            tol=POSITIVE,
            cache_size=POSITIVE,
            max_iter=whole(-1),
            break_ties=FLAG,
            seed=whole(0),
        )
