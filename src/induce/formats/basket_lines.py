"""Text with one basket a line."""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from induce.core.blocks import spans
from induce.core.errors import plural, shown, warn
from induce.formats import basket_layout as layout
from induce.formats.delimited import SAMPLE_CHARACTERS, SEPARATORS
from induce.formats.item_cells import BRACKETS, items_in_text, pieces_recur, split_cells
from induce.formats.layout import Row
from induce.formats.source import Source
from induce.itemsets.baskets import Baskets, baskets_from, starts_of

FEWEST_LINES, MOST_LINES, SAMPLE_BYTES = 100, 2000, 50_000  # of the sample that is judged
STRETCH = 1 << 17  # lines that are cut at a time

_QUOTED_FIELD = re.compile(f'(?m)(?<![^\n{SEPARATORS}])"(?:[^"]|"")*+"(?![^\n{SEPARATORS}])')
_COMMENT = r"^(#\s|#$|%\s|%$|//|@ITEM=|@[A-Z]+_[A-Z_]+(=|$))"
_QUOTES = '^"|"$'
# A key that is set off in another way than the items are, and what sets it off.
_KEY = r"^[^\W\d]*[ _#-]?\d+"
_PREFIXES = [
    (rf"{_KEY} *[:.)]\s+|^[^\W\d]+\d+:", ""),
    *((f"{_KEY} *[{mark}] *", mark) for mark in SEPARATORS),
    (f"{_KEY} +", " "),
]


class Lines(NamedTuple):
    """How a text holds its baskets."""

    separator: str
    dressing: list[str]  # patterns of what stands around the items of a line
    n_above: int  # lines with something on them
    keyed: bool  # whether the first field is something other than an item


def find_lines(text: str, separator: str | None, source: Source, insist: bool) -> Lines | None:
    """None if the text is rather a table."""
    header, header_row = source.reading.get("header"), source.reading.get("header_row")
    lines = _lines_of(text[: text.find("\n", SAMPLE_CHARACTERS) + 1 or None], source)
    size = max(
        lines[:MOST_LINES].str.len_bytes().cum_sum().search_sorted(SAMPLE_BYTES), FEWEST_LINES
    )
    dressing, above_keys = _dressing(list(islice(filter(None, lines), size)), separator is None)
    lines = _undressed(lines, dressing)
    # The first lines alone may mislead: sorted by size, they have no separator at all.
    further = [] if dressing else _lines_throughout(text)
    separator = separator or _separator([*islice(filter(None, lines), above_keys, size), *further])
    filled = _is_filled(lines, separator)
    after_gap = (~filled).shift(fill_value=False).filter(filled)[: layout.MOST_ABOVE + 1]
    lines = lines.filter(filled)
    if not (rows := [_cells(line, separator) for line in lines[:size]]):
        raise source.error("there are no baskets.")
    if above_keys is not None:
        return Lines(separator, dressing, above_keys, False)
    start = 0 if header_row else layout.under_titles(rows, after_gap.to_list(), separator)
    rows = rows[start:]
    named = header is not False and layout.names_items(rows)
    headed = named or bool(header or header_row)
    if not (
        insist or dressing or layout.are_baskets(rows[headed:], separator, named, headed, source)
    ):
        return None
    if start:
        warn(f"{source.name}: skipped {plural(start, 'line')} of title, from {shown(lines[0])} on.")
    keyed = layout.is_keyed(rows[headed:], rows[0][0] if headed and len(rows[0]) > 1 else "")
    return Lines(separator, dressing, start + headed, keyed)


def read_lines(text: str, found: Lines, source: Source) -> Baskets:
    separator, dressing, n_above, keyed = found
    lines = _undressed(_lines_of(text, source), dressing)
    lines = lines.filter(_is_filled(lines, separator))[n_above:]
    if not len(lines):
        raise source.error("there are no baskets under the header.")
    texts, lengths, codes = pl.Categorical(pl.Categories.random()), [], []
    quotes = "\"'" if BRACKETS in dressing else '"'  # as Python prints a list
    for span in spans(len(lines), STRETCH):
        cells = split_cells(lines[span], separator, quotes)
        cells = cells.list.slice(1) if keyed else cells
        lengths.append(cells.list.len().to_numpy())
        codes.append(cells.explode(empty_as_null=False).cast(texts))
    flat = pl.concat(codes).to_physical().to_numpy(writable=True).view(np.int32)
    rename, items = items_in_text(texts.categories.to_series(), flat, source.name, quotes)
    between = {" ": "spaces", "\t": "tabs"}.get(separator, repr(separator))
    how = f"one basket a line, with {between} between items"
    how += "; the first field is not an item" * (keyed or bool(set(dressing) - {_QUOTES, BRACKETS}))
    return baskets_from(starts_of(np.concatenate(lengths)), flat, rename, items).described(how)


def _lines_throughout(text: str) -> list[str]:
    places = range(0, len(text), len(text) // 100 + 1)
    return [line for at in places for line in text[at : at + 2000].split("\n")[1:-1][:10] if line]


def _undressed(lines: pl.Series, dressing: list[str]) -> pl.Series:
    for pattern in dressing:
        lines = lines.str.replace_all(pattern, "")
    return lines


def _dressing(lines: list[str], guess: bool) -> tuple[list[str], int | None]:
    """Quotes, a key and brackets; and if there are keys, the lines above the first."""
    dressing, above = [], None
    bare = [line for line in lines if not re.fullmatch(r'"[^"]*"', line)]
    if (
        guess
        and len(bare) < len(lines)
        and not any(re.search(f'["{SEPARATORS}]', x) for x in bare[1:])
    ):
        dressing, lines = [_QUOTES], [line.strip('"') for line in lines]  # a sheet of one column
    for pattern, mark in _PREFIXES if guess else ():
        keys = [re.match(pattern, line) for line in lines]
        start = next((i for i, key in enumerate(keys[:3]) if key), len(keys))
        if len({key[0] for key in keys if key}) == len(keys) - start > 2:
            rest = [re.sub(pattern, "", line) for line in lines[start:]]
            if _are_lists(rest, lines[:start], mark):
                dressing, above, lines = [*dressing, pattern], start, rest
                break
    if 2 * sum(len(re.findall(BRACKETS, line)) == 2 for line in lines) > len(lines):
        dressing.append(BRACKETS)
    return dressing, above


def _are_lists(rest: list[str], above: list[str], mark: str) -> bool:
    """Whether what follows the keys and their `mark` is items, and not a table's other columns."""
    separator = _separator(rest)
    if mark == separator or (mark.strip(" ") and any(mark in line for line in rest)):
        return False
    if separator != " " and above and above[-1].count(separator) == rest[0].count(separator) > 0:
        return False
    return not mark or pieces_recur(pl.Series(rest), separator)


def _is_filled(lines: pl.Series, separator: str) -> pl.Series:
    return lines.str.contains(f'[^\\s"{re.escape(separator)}]')


def _lines_of(text: str, source: Source) -> pl.Series:
    """Without comments. A line break between quotes is a space."""

    def cut(text: str) -> pl.Series:
        return pl.Series([text]).str.split("\n").explode(empty_as_null=False).str.strip_chars(" \r")

    lines = cut(text)
    if '"' in text and (lines.str.count_matches('"', literal=True) % 2 > 0).any():
        lines = cut(_QUOTED_FIELD.sub(lambda field: field[0].replace("\n", " "), text))
    lines = lines[(source.reading.get("header_row") or 1) - 1 :]
    return lines.filter(~lines.str.contains(_COMMENT))


def _separator(lines: Sequence[str]) -> str:
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    shares = {mark: sum(mark in line for line in bare) for mark in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    spaced = sum(" " in line for line in lines)
    if layout.are_numbers(lines) and spaced > shares[best]:
        return " "
    return best if 20 * shares[best] > spaced else " "


def _cells(line: str, separator: str) -> Row:
    if separator == " ":
        line = line.replace("\t", " ")
    reader = csv.reader([line.replace("\r", " ")], delimiter=separator, skipinitialspace=True)
    return [cell.strip().casefold() for cell in next(reader)]
