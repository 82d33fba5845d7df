"""C4.5's settings."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from induce.core.errors import InputError


@dataclass(frozen=True)
class C45Options:
    confidence: float = 0.25
    min_cases: float = 2
    max_depth: int | None = None
    prune: bool = True
    subtree_raising: bool = True

    def __post_init__(self) -> None:
        confidence, min_cases, depth = self.confidence, self.min_cases, self.max_depth
        for name, valid, wanted in [
            ("confidence", isinstance(confidence, Real) and 0 < confidence <= 0.5, "in (0, 0.5]"),
            ("min_cases", isinstance(min_cases, Real) and 1 <= min_cases < math.inf, "1 or more"),
            (
                "max_depth",
                depth is None or (isinstance(depth, Integral) and 1 <= depth < 2**63),
                "None or a whole number from 1 up",
            ),
            ("prune", isinstance(self.prune, bool | np.bool_), "True or False"),
            ("subtree_raising", isinstance(self.subtree_raising, bool | np.bool_), "True or False"),
        ]:
            if not valid:
                raise InputError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")
