"""What a user may ask for, checked, with thresholds as whole counts."""

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from induce.core import settings
from induce.core.errors import InputError
from induce.itemsets.budget import MAX_MEMORY
from induce.itemsets.found import Lengths

KINDS = "all", "closed", "maximal"
NO_LIMIT = 2**30

_NONE = settings.one_of(None)
_WHOLE = settings.either(settings.whole(1), _NONE)
_SHARE = settings.number("a number from 0 to 1", lambda value: 0 <= value <= 1)


def as_fraction(share: Any) -> Fraction:
    """What the user meant: 0.07 is 7/100, and 5 / 6 is 5/6, though neither float quite is."""
    return Fraction(str(share) if not isinstance(share, bool) else share).limit_denominator(1 << 30)


@dataclass(frozen=True)
class ItemsetOptions:
    min_support: float | None = None
    min_count: int | None = None
    kind: str = "all"
    min_length: int = 1
    max_length: int | None = None
    top_k: int | None = None
    method: str = "auto"
    max_memory: float = MAX_MEMORY

    def __post_init__(self) -> None:
        support, count = self.min_support, self.min_count
        if support is not None and count is not None:
            raise InputError("Give min_support or min_count, not both.")
        if support is not None and not (isinstance(support, Real) and 0 < support <= 1):
            raise InputError(
                f"min_support is a share of the baskets, above 0 and at most 1, not {support!r}. "
                "For a number of baskets, use min_count."
            )
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise InputError(
                f"min_count is a whole number of baskets, from 1 up, not {count!r}. "
                "For a share of them, use min_support."
            )
        settings.check(
            self,
            kind=settings.one_of(*KINDS),
            min_length=settings.whole(1),
            max_length=_WHOLE,
            top_k=_WHOLE,
            method=settings.one_of("auto", "apriori"),
            max_memory=settings.POSITIVE,
        )
        if self.max_length and self.min_length > self.max_length:
            raise InputError(
                f"min_length is {self.min_length}, but max_length is {self.max_length}."
            )

    @property
    def lengths(self) -> Lengths:
        most = min(int(self.max_length or NO_LIMIT), NO_LIMIT)
        return Lengths(min(int(self.min_length), most), most)

    def count_among(self, n_baskets: int) -> int | None:
        if self.min_support is not None:
            return max(1, math.ceil(as_fraction(self.min_support) * n_baskets))
        return None if self.min_count is None else min(int(self.min_count), 2**62)


@dataclass(frozen=True)
class RuleOptions:
    min_confidence: float = 0.5
    consequent: Any = None
    max_consequent: int | None = None
    min_lift: float | None = None
    significance: float | None = None
    keep_redundant: bool = True
    top_k: int | None = None

    def __post_init__(self) -> None:
        settings.check(
            self,
            min_confidence=_SHARE,
            max_consequent=_WHOLE,
            min_lift=settings.either(settings.NOT_NEGATIVE, _NONE),
            significance=settings.either(_SHARE, _NONE),
            keep_redundant=settings.FLAG,
            top_k=_WHOLE,
        )
        if self.consequent is not None and self.max_consequent not in (None, 1):
            raise InputError("A chosen consequent stands alone on the right. Drop max_consequent.")

    @property
    def most_on_right(self) -> int | None:
        return (
            1 if self.consequent is not None else self.max_consequent and int(self.max_consequent)
        )
