"""Judging the first rows of a grid: baskets or a table, and under what title and header.

The cells are stripped and in lower case.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

from induce.formats.basket_names import BASKET, NUMBERED_ITEM, SIZE
from induce.formats.layout import CAPTION, Row
from induce.formats.source import Source

MOST_ABOVE = 10  # lines of titles

_WHOLE_NUMBERS = re.compile(r"[\d\s-]+")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+")
_FIGURE = re.compile(r"\W*\d[\d\W]*")
_KEY = re.compile(r"[^\W\d]*\W?\d[\d\W]*|[\da-f-]{32,}")  # or a date


def are_numbers(lines: Sequence[str]) -> bool:
    return 2 * sum(map(bool, map(_WHOLE_NUMBERS.fullmatch, lines))) > len(lines)


def _counts(rows: Sequence[Row]) -> Counter[str]:
    return Counter(chain.from_iterable(set(row) - {""} for row in rows))


def under_titles(rows: list[Row], after_gap: list[bool], separator: str) -> int:
    """A title's words never recur, and a gap, a header or its own wording sets it apart."""
    counts, start = _counts(rows), 0
    numbers = are_numbers([" ".join(row) for row in rows])
    recurring = 2 * len(counts) <= counts.total()
    for i, row in enumerate(rows[: min(MOST_ABOVE, len(rows) - 2)]):
        text, filled = " ".join(row).strip(), [cell for cell in row if cell]
        if numbers and not _WHOLE_NUMBERS.fullmatch(text):
            heads = len(row) == len(rows[i + 1]) == len(rows[-1]) and not CAPTION.search(text)
            if (heads and not after_gap[i + 1]) or names_items(rows[i:]):
                break
            start = i + 1
            continue
        if numbers or any(counts[cell] > 1 for cell in filled):
            break
        if separator != " " and len(filled) > 2:
            break
        wordy = separator != " " and len(filled) == 1 and (CAPTION.search(text) or ":" in text)
        spans_columns = len(filled) == 1 < len(row) and all(r[-1] for r in rows[i + 1 :])
        if (after_gap[i + 1] and recurring) or wordy or spans_columns or names_items(rows[i + 1 :]):
            start = i + 1
    return start


def names_items(rows: Sequence[Row]) -> bool:
    """Whether the first row is such as "item 1, item 2", or the 0, 1, 2 of a frame."""
    top = rows[0]
    keyed = len(top) > 1 and bool(not top[0] or BASKET.fullmatch(top[0]) or SIZE.fullmatch(top[0]))
    top, counts = top[keyed:], _counts([row[keyed:] for row in rows[1:]])
    if not (names := [cell for cell in top if cell]) or any(counts[name] for name in names):
        return False
    return all(map(NUMBERED_ITEM.fullmatch, names)) or (
        names == list(map(str, range(len(names)))) and not any(map(str.isdecimal, counts))
    )


def are_baskets(rows: list[Row], separator: str, named: bool, headed: bool, source: Source) -> bool:
    """A table's rows are of one width, and each of its columns has values of its own."""
    if not rows:
        return named
    width, usual = Counter(map(len, rows)).most_common(1)[0]
    filled = [[cell for cell in row if cell] for row in rows]
    repeating = sum(len(set(row)) < len(row) for row in filled) > 0.3 * len(rows)
    padded = sum(
        len(cells) < len(row) and all(row[: len(cells)])
        for cells, row in zip(filled, rows, strict=True)
    )
    if named:  # unless it is a basket and an item a row, or flags or figures under such names
        if usual == len(rows) and width == 2 and not _are_mixed(rows):
            return False
        return usual < len(rows) or padded > 0 or width == 1 or (not repeating and _are_mixed(rows))
    if headed:
        return usual < 0.8 * len(rows)
    counts = _counts(rows)
    numbers, worded = all(map(str.isdecimal, counts)), not any(map(_FIGURE.fullmatch, counts))
    if (
        (worded or numbers)
        and not repeating
        and all(all(r[: len(f)]) for r, f in zip(rows, filled, strict=True))
    ):
        # Every gap is at the end of its row, so the rows are lists of different lengths.
        lengths = set(map(len, filled))
        if (
            len(lengths) > 2
            or len(filled[0]) < max(lengths)
            or (len(lengths) > 1 and _are_mixed(rows))
        ):
            return True
    foreign = 5 * sum(counts[cell] == 1 for cell in rows[0]) >= 4 * len(filled[0])
    if foreign and len(rows[0]) == width > 1 and usual >= 0.8 * len(rows):
        return False
    if usual < 0.9 * len(rows) or width == 1:
        return True
    if repeating or any(map(_FRACTION.fullmatch, counts)):
        return False
    if width == 2 and _is_in_runs(keys := [row[0] for row in rows]):
        if numbers:
            raise source.error(
                "each line could be a basket of two items, or a basket's number and one item. "
                "Add --form lines or --form long."
            )
        if all(map(_KEY.fullmatch, keys)):
            return False
    in_order = numbers and (separator == " " or all(map(_ascends, filled)))
    return in_order or _are_mixed(rows) or 2 * padded > len(rows) or (worded and width > 2)


def _ascends(row: Row) -> bool:
    return all(cell.isdecimal() and len(cell) < 19 for cell in row) and all(
        int(a) < int(b) for a, b in pairwise(row)
    )


def _is_in_runs(keys: Sequence[str]) -> bool:
    return 1 + sum(a != b for a, b in pairwise(keys)) == len(set(keys)) < len(keys)


def _are_mixed(rows: Sequence[Row]) -> bool:
    """Whether values that recur tend to do so in other columns."""
    counts = _counts(rows)
    places = Counter(cell for cell, _ in {(cell, j) for row in rows for j, cell in enumerate(row)})
    recurring = {cell: n for cell, n in counts.items() if n > 1}
    return sum(n for cell, n in recurring.items() if places[cell] > 1) > 0.3 * sum(
        recurring.values()
    )


def is_keyed(rows: list[Row], name: str) -> bool:
    """Whether the first field is the basket's key or its size."""
    if BASKET.fullmatch(name):
        return True
    keys, rest = [row[0] for row in rows], _counts([row[1:] for row in rows])
    worded = not any(map(str.isdecimal, rest))
    if len(rows) < 3 or min(map(len, rows)) < 2:
        return False
    if worded and all(row[0] == str(sum(map(bool, row[1:]))) for row in rows):
        return True
    if not all(map(_KEY.fullmatch, keys)):
        return False
    if not any(map(_KEY.fullmatch, rest)):  # it may be a customer or a day, and so recur
        return True
    if len(set(keys)) < len(keys):
        return False
    if len({re.sub(r"\d+", "", key) for key in keys} | {re.sub(r"\d+", "", i) for i in rest}) == 1:
        # They look like the items, so only counting up, or never recurring, gives them away.
        numbers = [int(re.sub(r"\D", "", key)[-18:]) for key in keys]
        return (
            len(rows) >= 10
            and all(b - a == 1 for a, b in pairwise(numbers))
            and (2 * len(rest) <= rest.total() and rows[-1][1:2] != [str(numbers[-1] + 1)])
        )
    return not any(rest[key] for key in keys) and len(rest) < rest.total()
