"""Whole numbers that only tell rows apart."""

import re

import polars as pl

_KEY = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(index|row_?(number|id))$)|[a-z]I[dD]$")
# Names that a measurement can have too, such as "atomic number" and "lipid".
_PERHAPS_KEY = re.compile(
    r"(?i:(^|[\W_])(no|nr|num|key|ref)\.?$|(number|#|(?<!pa)(?<!b)id)$|^unnamed: [0-9]+$)|[a-z]No$"
)


def _starts_a_count(first: float | None) -> bool:
    """Ages and years go up by one too."""
    return first is not None and (first in (0, 1, 101) or 1000 <= first < 1500 or first > 2100)


def is_named_as_key(name: str) -> bool:
    return bool(_KEY.search(name) or _PERHAPS_KEY.search(name))


def is_identifier(values: pl.Series) -> bool:
    """Whether they count the rows, or are many and are named as a key."""
    head, named = values.head(20), _KEY.search(values.name)
    counting = _starts_a_count(head[0]) and (head.diff() == 1).sum() == 19
    perhaps = len(values) >= 20 and _PERHAPS_KEY.search(values.name)
    if not (named or counting or perhaps) or not (values == values.floor()).all():
        return False
    distinct = values.n_unique()
    if named or counting:
        return distinct == len(values) or bool(named and distinct > 20)
    # Serial numbers lie close together, or are all of one length.
    low, high = (int(values.drop_nulls().sort()[i]) for i in (0, -1))
    serial = high - low < 2 * distinct or len(str(low)) == len(str(high)) > 3
    return serial and distinct == len(values)
