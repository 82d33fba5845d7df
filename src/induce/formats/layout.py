"""Finding the table in a grid of text: under its title, with or without a header, above totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from induce.core.arrays import Longs
from induce.core.errors import plural, shown, warn
from induce.formats.numbers import MISSING
from induce.formats.source import Source
from induce.formats.table import Table, distinct_names

SAMPLE_ROWS = 200
MOST_ABOVE = 40  # rows above the header

_FIGURES = re.compile(r"[^\w]{0,3}\d[\d\W]*([eET][\d\W]+)?[^\d]{0,8}")  # numbers and most dates
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\W*", re.IGNORECASE)

Row = Sequence[str]


class Layout(NamedTuple):
    header: Row | None
    first_row: int  # of the data


def _filled(row: Row) -> int:
    """A header may leave the column of row labels unnamed."""
    return sum(map(bool, row)) + (len(row) > 1 and not row[0] and all(row[1:]))


def find_layout(rows: list[Row], source: Source) -> Layout:
    """`rows` are the first of the grid, with their cells stripped."""
    wanted = source.reading.get("header")
    if not any(map(any, rows)):
        raise source.error("there are no rows.")
    start = _first_full_row(rows)
    below = [row for row in rows[start + 1 :] if any(row)]
    if wanted is False or (wanted is None and not _is_header(rows[start], below)):
        while start and _has_figures(rows[start - 1]):  # a row of data with many gaps
            start -= 1
        _note_above(rows[:start], source)
        if wanted is None:
            warn(f"{source.name}: there seems to be no header, so the columns are numbered.")
        return Layout(None, start)
    following = rows[start + 1] if start + 1 < len(rows) else []
    if _names_groups(rows[start], following) and _is_header(following, below[1:]):
        start, below = start + 1, below[1:]
    _note_above(rows[:start], source)
    if below and below[0] is rows[start + 1] and _names_units(below[0], below[1:]):
        warn(f"{source.name}: row {start + 2} holds units, not data, and was skipped.")
        return Layout(rows[start], start + 2)
    return Layout(rows[start], start + 1)


def _first_full_row(rows: list[Row]) -> int:
    filled = list(map(_filled, rows))
    usual = Counter(n for n in reversed(filled) if n).most_common(1)[0][0]
    start = 0
    for i in range(1, min(MOST_ABOVE, len(rows))):  # a block of details, then a blank row
        if not filled[i - 1] and max(filled[:i]) < filled[i]:
            below = [row for row in rows[i + 1 :] if any(row)]
            start = i if _is_header(rows[i], below) else start
    return next(
        i for i in range(start, len(rows)) if 2 * filled[i] > min(usual, max(filled[start:]))
    )


def _note_above(rows: list[Row], source: Source) -> None:
    if texts := [next(filter(None, row)) for row in rows if any(row)]:
        count = plural(len(texts), "row")
        warn(f"{source.name}: skipped {count} above the table, from {shown(texts[0])} on.")


def _has_figures(row: Row) -> bool:
    return any(map(_FIGURES.fullmatch, row))


def _split_columns(top: Row, below: list[Row]) -> tuple[list[str], list[tuple[str, list[str]]]]:
    """The cells of `top` that stand above figures; and the rest, each with the words under it."""
    over_figures, over_words = [], []
    for j, cell in enumerate(top):
        column = [row[j] for row in below if j < len(row) and row[j].lower() not in MISSING]
        if cell.lower() in MISSING or not column:
            continue
        if sum(bool(_FIGURES.fullmatch(value)) for value in column) >= 0.8 * len(column):
            over_figures.append(cell)
        else:
            over_words.append((cell, column))
    return over_figures, over_words


def _is_header(top: Row, below: list[Row]) -> bool:
    if not below:
        return not _has_figures(top)
    over_figures, over_words = _split_columns(top, below)
    worded = sum(not _FIGURES.fullmatch(cell) for cell in over_figures)
    if 2 * worded > len(over_figures):
        return True
    few_values = [(cell, words) for cell, words in over_words if 2 * len(set(words)) <= len(words)]
    if 2 * sum(cell in words for cell, words in few_values) > len(few_values):
        return False
    if worded or not over_figures or (few_values and len(below) >= 20):
        return True
    # Years, or the 0, 1, 2 of a frame that had no names.
    steps = {
        int(b) - int(a) for a, b in pairwise(over_figures) if (a + b).isdecimal() and len(a + b) < 9
    }
    return len(over_figures) > 2 and steps == {1} and all(map(str.isdecimal, over_figures))


def _names_groups(top: Row, following: Row) -> bool:
    names = set(filter(None, following))
    return len(set(filter(None, top))) < len(names) == len(following) - following.count(
        ""
    ) > 2 and (not _has_figures(following) and 2 * len(set(top)) <= len(top) + 2)


def _names_units(row: Row, below: list[Row]) -> bool:
    over_figures, over_words = _split_columns(row, below)
    units = bool(over_figures) and not _has_figures(over_figures)
    return units and not any(cell in words for cell, words in over_words)


def to_table(body: pl.DataFrame, layout: Layout, source: Source) -> Table:
    """`body` is the grid from the first row of data on. Its cells are text or null."""
    body = body.select(pl.all().str.strip_chars().replace("", None))
    header = [*(layout.header or ()), *[""] * body.width][: body.width]
    used = [
        bool(name) or cells.null_count() < len(cells)
        for name, cells in zip(header, body, strict=True)
    ]
    header = list(compress(header, used))
    names = distinct_names(
        [" ".join(unicodedata.normalize("NFC", h).split()) for h in header], source.name
    )
    body = pl.DataFrame(dict(zip(names, compress(body, used), strict=True)))
    filled = np.zeros(body.height, np.int64)
    for cells in body:
        filled += cells.is_not_null().to_numpy()
    keep = filled > 0
    numbers = np.arange(body.height) + layout.first_row + 1
    table = Table(source.name, body, source.reading, numbers, has_header=bool(layout.header))
    for i in _rows_that_are_no_data(body, filled, header):
        keep[i] = False
        cell = next(filter(None, body.row(i)))
        warn(f"{table.place(row=i)}: skipped the row {shown(cell)}, which is not data.")
    return table.filter(keep)


def _rows_that_are_no_data(body: pl.DataFrame, filled: Longs, header: list[str]) -> list[int]:
    """Repeats of the header, and the notes and totals under the table."""
    if body.width < 2 or not filled.any():
        return []
    rows = np.flatnonzero(filled).tolist()
    repeats = body.to_series(0).eq_missing(header[0]) & body.to_series(-1).eq_missing(header[-1])
    found = [i for i in repeats.arg_true() if list(body.row(i)) == header and header[0]]
    last_full = int(np.flatnonzero(filled >= min(2, filled.max()))[-1])
    if body.width > 2 and (gaps := np.flatnonzero(filled[last_full:] == 0)).size:
        while rows[-1] > last_full + gaps[0]:
            found.append(rows.pop())
    label, cells = next((v, c) for v, c in zip(body.row(rows[-1]), body, strict=True) if v)
    if len(rows) > 2 and _TOTAL.fullmatch(label) and (cells == label).sum() == 1:
        found.append(rows[-1])
    return sorted(found)
