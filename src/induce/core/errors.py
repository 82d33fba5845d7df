"""The one error and the one warning that users meet, and help with wording them."""

import difflib
import re
import warnings
from collections.abc import Iterable, Mapping
from itertools import islice

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the cure."""


class InduceWarning(UserWarning):
    """The job was done, but something about it is worth knowing."""


def warn(message: str) -> None:
    warnings.warn(message, InduceWarning, stacklevel=3)


def printable(value: object) -> str:
    """A user's text, with nothing in it that a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(value))


def shown(value: object) -> str:
    """A user's value, quoted and cut short for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(values: Iterable[object], most: int = 8) -> str:
    head = [shown(value) for value in islice(values, most + 1)]
    return ", ".join(head[:most]) + (", ..." if len(head) > most else "")


def reasons(why: Mapping[str, str], most: int = 8) -> str:
    """Columns that were left out, each with its cause."""
    head = [f"{shown(name)} ({cause})" for name, cause in islice(why.items(), most)]
    return ", ".join(head) + f", and {len(why) - most:,} more" * (len(why) > most)


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest of `choices`, or else with the first few."""
    folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean {shown(folded[nearest[0]])}?"
    return f"The choices are {listing(folded.values(), 20)}."


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"
