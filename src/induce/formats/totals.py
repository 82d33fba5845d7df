"""Rows that sum up the others: totals, subtotals, and the averages under them."""

import re

import numpy as np
import polars as pl

from induce.core.arrays import Flags, Floats, Longs
from induce.formats.numbers import read_numbers, read_plain, shown_mark

TAIL = 6  # rows at the end that may be summaries
MOST_COLUMNS = 8  # that are added up
MOST_COINCIDENCES = 10
MANY_ROWS = 10_000  # above this, they are added up only if the tail stands out

_WORDS = r"(sub|grand )?totals?|sum|summe|gesamt\w*|average|mean"
_LABEL = re.compile(rf"(?i)({_WORDS})\W*")
_MENTION = rf"(?i)\b({_WORDS}|all|\w*ergebnis)\b"
_STATISTIC = re.compile(rf"(?i)({_WORDS}|avg|count|median|min(imum)?|max(imum)?|std?\.? ?dev)\b.*")


def find_totals(body: pl.DataFrame, separator: str | None) -> list[int]:
    """`body` is text, with no blank rows."""
    n = body.height
    if n < 3:
        return []
    labels = {i: next(filter(None, body.row(i))) for i in range(max(2, n - TAIL), n)}
    found = set(_sums(body, separator))
    for i in reversed(labels):  # a label that says no more than "Total" needs no proof
        column = next(cells for cells in body if cells[i])
        if _LABEL.fullmatch(labels[i]) and (column == labels[i]).sum() == 1:
            found.add(i)
        elif i not in found and not _STATISTIC.fullmatch(labels[i]):
            break
    for i, label in labels.items():  # Max is a name, except under a total
        if i - 1 in found and _STATISTIC.fullmatch(label):
            found.add(i)
    # A sum with data under it is a coincidence.
    return sorted(found) if n - 1 in found else []


def _sums(body: pl.DataFrame, separator: str | None) -> list[int]:
    n = body.height
    if (values := _amounts(body, separator)) is None:
        return []
    first = body.select(body.columns[:MOST_COLUMNS])
    named = first.select(pl.any_horizontal(pl.all().str.contains(_MENTION))).to_series()
    labelled = named.fill_null(False).to_numpy()
    found = _subtotals(values, labelled)
    data = np.ones(n, bool)
    data[found] = False
    for i in range(max(2, n - TAIL), n):
        # The fewer rows it sums, the more else must show that it is a total.
        fewest = 2 if labelled[i] else 3 if body[i, 0] is None else 5
        rows = np.append(np.flatnonzero(data[:i]), i)
        if data[i] and _summands(values[rows], labelled[rows])[-1] >= fewest:
            found.append(i)
            data[i] = False
    return found


def _amounts(body: pl.DataFrame, separator: str | None) -> Floats | None:
    """The first few columns of numbers; None if there can be no sums among them."""
    body = pl.DataFrame(body.get_columns()[: 4 * MOST_COLUMNS])
    rest = body.head(-TAIL) if body.height > MANY_ROWS else body
    sample = pl.concat([rest.gather_every(1 + rest.height // 200), body.tail(TAIL)])
    marks: dict[str, str] = {}
    stands_out = body.height <= MANY_ROWS
    for cells in sample:
        if 2 * cells.str.contains(r"^\W{0,3}\d").sum() > cells.count():
            mark = shown_mark(cells) or ("," if separator == ";" else ".")
            sizes = _numbers(cells, mark).abs().fill_null(0).to_numpy()
            if sizes[-TAIL:].any() and len(marks) < MOST_COLUMNS:
                marks[cells.name] = mark
                stands_out |= sizes[-TAIL:].max() / 3 > sizes[:-TAIL].max(initial=0) > 0
    if not (marks and stands_out):
        return None
    columns = [_numbers(body[name], mark) for name, mark in marks.items()]
    return np.column_stack([column.to_numpy() for column in columns])


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    return (read_plain(cells) or read_numbers(cells, mark)).values


def _summands(values: Floats, labelled: Flags) -> Longs:
    """For each row, how many numbers above it add up to its own in most columns; or else 0."""
    known = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
    above = np.vstack([np.zeros_like(known[:1]), known[:-1]])
    with np.errstate(all="ignore"):
        equal = np.isclose(values, above.cumsum(axis=0), rtol=1e-4, atol=0) & (known != 0)
        # Otherwise any repeat of a dominant value would do.
        equal &= labelled[:, None] | (abs(known) > 1.01 * np.maximum.accumulate(abs(above)))
    most = np.where(labelled, 4, 2) * equal.sum(axis=1) >= (known != 0).sum(axis=1)
    return np.asarray(most * ((above != 0).cumsum(axis=0) * equal).max(axis=1), np.int64)


def _subtotals(values: Floats, labelled: Flags) -> list[int]:
    """Rows that each sum the block above them, if such blocks fill the table."""
    found: list[int] = []
    after = -1  # a sum that proved to be a coincidence, as 3 is under 1 and 2
    for _ in range(MOST_COINCIDENCES):
        while (i := _next_sum(values, labelled, found, after)) is not None:
            found.append(i)
        if not found:
            break
        if len(values) - found[-1] <= TAIL:
            telling = found[-1] - len(found) >= 7 or labelled[found].all()
            return found if len(found) > 1 and telling else []
        after = found.pop()
    return []


def _next_sum(values: Floats, labelled: Flags, found: list[int], after: int) -> int | None:
    """The first row below `after` that sums those under the last one found, and is like it."""
    start = found[-1] + 1 if found else 0
    stop, size = start, 64  # most blocks are short, so the search widens by steps
    while stop < len(values):
        block = slice(start, stop := start + size)
        sums = start + np.flatnonzero(_summands(values[block], labelled[block]))
        sums = sums[labelled[sums] == labelled[found[-1]]] if found else sums
        if len(sums := sums[sums > after]):
            return int(sums[0])
        size *= 8
    return None
