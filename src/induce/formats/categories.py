"""Categories, through the ways in which one of them gets typed."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from induce.core.frames import value_of
from induce.formats.numbers import SPREADSHEET_ERRORS

# "none" and "-" are often real answers, so fewer words mean missing here than among numbers.
MISSING = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N"]
MISSING += [error.upper() for error in SPREADSHEET_ERRORS]

_REGIONS = {"EU", "EMEA", "APAC", "LATAM", "ASIA"}
_ANSWERS = ("yes", "no"), ("true", "false"), ("male", "female")
_DEBRIS = re.compile(r"\x1b\[[0-9;]*m|[\x00\u200b\ufeff]")


class Categories(NamedTuple):
    names: tuple[str, ...]
    spellings: dict[str, int | None]  # any other text, and its category; None for missing
    kept_apart: tuple[str, ...] = ()  # short codes that differ only in case


def key(text: str) -> str:
    """The same for two spellings that differ in case, spacing, width or a closing period."""
    text = " ".join(unicodedata.normalize("NFKC", _DEBRIS.sub("", text)).casefold().split())
    if re.fullmatch(r"[+-]?(0|[1-9][0-9]*)\.0+", text):
        return text.partition(".")[0]
    return text.removesuffix(".") if text.strip(".") else text


def _answers(texts: Iterable[str]) -> dict[str, str]:
    """Each word by its initial, if the texts are a pair such as yes and no, in full or not."""
    keys = {key(text) for text in texts if len(text) < 8}
    for pair in _ANSWERS:
        words = {word[0]: word for word in pair}
        if {words.get(k, k) for k in keys if len(k) == 1 or k in pair} == set(pair):
            return words
    return {}


def find_categories(counts: dict[str, int]) -> Categories:
    """From each text's number of rows. A category takes the name of its commonest spelling."""
    missing = set(MISSING)
    others = [text for text in counts if text not in missing]
    countries = len(others) > 2 and all(re.fullmatch("[A-Z]{2}", text) for text in others)
    if countries or _REGIONS.intersection(others):
        missing -= {"NA"} & counts.keys()  # North America, Namibia
    groups: dict[str, list[str]] = {}
    words = _answers(counts.keys() - missing)
    for text in sorted(counts.keys() - missing, key=lambda text: (-counts[text], text)):
        groups.setdefault(words.get(k := key(text), k), []).append(text)
    # Where codes such as a and A, or Aa and AA, are both common, case is what tells them apart.
    case_matters = any(
        len(k) <= 2 and k not in ("no", "ok") and _case_variants(texts, counts)
        for k, texts in groups.items()
    )
    name_of, kept_apart = {}, []
    for k, texts in groups.items():
        apart = case_matters and len(k) <= 2 and len(texts) > 1
        kept_apart += texts if apart else []
        name_of.update({text: text if apart else texts[0] for text in texts})
    names = tuple(sorted(set(name_of.values()), key=lambda name: (key(name), name)))
    index = {name: i for i, name in enumerate(names)}
    spellings: dict[str, int | None] = dict.fromkeys(text for text in MISSING if text in missing)
    spellings.update({text: index[name] for text, name in name_of.items() if text != name})
    return Categories(names, spellings, tuple(kept_apart))


def _case_variants(texts: list[str], counts: dict[str, int]) -> bool:
    usual = texts[0].rstrip(".")
    return any(
        text != usual
        and text.casefold() == usual.casefold()
        and 10 * counts[text] >= counts[texts[0]]
        and counts[text] > 2
        for text in texts[1:]
    )


class Matcher:
    """Finds a learned category from text in a new table."""

    def __init__(self, names: Sequence[str], spellings: Sequence[tuple[str, int | None]]) -> None:
        self.exact = dict.fromkeys(MISSING) | dict(spellings) | {n: i for i, n in enumerate(names)}
        self.names = names

    @cached_property
    def _loose(self) -> dict[object, int]:
        """Each category by its key and by its value; -1 where two share one."""
        loose: dict[object, int] = {}
        for i, name in enumerate(self.names):
            for form in {key(name), value_of(name)} - {None}:
                loose[form] = -1 if form in loose else i
        for forms in _answers(self.names).items():
            for form, other in forms, forms[::-1]:
                loose.setdefault(form, loose.get(other, -1))
        return loose

    def index(self, text: str) -> int | None:
        """None if missing, -1 if new."""
        if text in self.exact:
            return self.exact[text]
        return self._loose.get(key(text), self._loose.get(value_of(text), -1))
