"""Checks of a learner's settings, with one form of message."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from induce.core.errors import InputError


class Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], Any]


FLAG = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))


def number(wanted: str, holds: Callable[[Any], Any]) -> Rule:
    return Rule(wanted, lambda value: isinstance(value, Real) and holds(value))


POSITIVE = number("a finite number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = number("a finite number from 0 up", lambda value: 0 <= value < math.inf)


def whole(least: int) -> Rule:
    wanted = f"a whole number from {least} up"
    return Rule(wanted, lambda value: isinstance(value, Integral) and least <= int(value) < 2**63)


def one_of(*choices: str | None) -> Rule:
    wanted = " or ".join(map(repr, choices))
    return Rule(wanted, lambda value: isinstance(value, str | None) and value in choices)


def either(*rules: Rule) -> Rule:
    wanted = " or ".join(rule.wanted for rule in rules)
    return Rule(wanted, lambda value: any(rule.holds(value) for rule in rules))


def check(settings: object, **rules: Rule) -> None:
    """Each keyword names an attribute of `settings`."""
    for name, rule in rules.items():
        if not rule.holds(value := getattr(settings, name)):
            raise InputError(f"{name} must be {rule.wanted}, not {value!r}.")
