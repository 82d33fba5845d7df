"""Text with one basket a line, and telling it from a table."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from induce.core.blocks import spans
from induce.core.errors import plural, shown, warn
from induce.formats.basket_names import BASKET, NUMBERED_ITEM, SIZE
from induce.formats.delimited import SAMPLE_CHARACTERS, SEPARATORS
from induce.formats.item_cells import items_in_text, split_cells
from induce.formats.layout import CAPTION, Row
from induce.formats.source import Source
from induce.itemsets.baskets import Baskets, baskets_from, starts_of

FEWEST_LINES, MOST_LINES, SAMPLE_BYTES = 100, 2000, 50_000  # of the sample that is judged
MOST_ABOVE = 10  # lines of titles
STRETCH = 1 << 17  # lines that are cut at a time

_WHOLE_NUMBERS = re.compile(r"[\d\s-]+")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+")
_QUOTED_FIELD = re.compile(f'(?m)(?<![^\n{SEPARATORS}])"(?:[^"]|"")*+"(?![^\n{SEPARATORS}])')
_COMMENT = r"^(#\s|#$|%\s|%$|//|@[A-Z]{3})"


class Lines(NamedTuple):
    """How a text holds its baskets."""

    separator: str
    wrapped: bool  # in quotes, line by line
    n_above: int  # lines with something on them
    keyed: bool  # whether each begins with something other than an item


def find_lines(text: str, separator: str | None, source: Source, insist: bool) -> Lines | None:
    """None if the text is rather a table."""
    header, header_row = source.reading.get("header"), source.reading.get("header_row")
    lines = _lines_of(text[: text.find("\n", SAMPLE_CHARACTERS) + 1 or None], source)
    size = lines[:MOST_LINES].str.len_bytes().cum_sum().search_sorted(SAMPLE_BYTES)
    size = max(size, FEWEST_LINES)
    sample = list(islice(filter(None, lines), size))
    if wrapped := not separator and _is_one_column(sample):
        lines, sample = lines.str.strip_chars('"'), [line.strip('"') for line in sample]
    separator = separator or _separator(sample)
    filled = _is_filled(lines, separator)
    after_gap = (~filled).shift(fill_value=False).filter(filled)[: MOST_ABOVE + 1].to_list()
    lines = lines.filter(filled)
    rows = [_cells(line, separator) for line in lines[:size]]
    if not rows:
        raise source.error("there are no baskets.")
    start = 0 if header_row else _under_titles(rows, after_gap, separator)
    rows = rows[start:]
    named = header is not False and _names_items(rows)
    headed = named or bool(header or header_row)
    if not insist and not _are_baskets(rows[headed:], separator, named, headed, source):
        return None
    if start:
        warn(f"{source.name}: skipped {plural(start, 'line')} of title, from {shown(lines[0])} on.")
    keyed = _is_keyed(rows[headed:], rows[0][0] if headed and len(rows[0]) > 1 else "")
    return Lines(separator, wrapped, start + headed, keyed)


def read_lines(text: str, found: Lines, source: Source) -> Baskets:
    separator, wrapped, n_above, keyed = found
    lines = _lines_of(text, source)
    lines = lines.str.strip_chars('"') if wrapped else lines
    lines = lines.filter(_is_filled(lines, separator))[n_above:]
    if not len(lines):
        raise source.error("there are no baskets under the header.")
    texts, lengths, codes = pl.Categorical(pl.Categories.random()), [], []
    for span in spans(len(lines), STRETCH):
        cells = split_cells(lines[span], separator)
        cells = cells.list.slice(1) if keyed else cells
        lengths.append(cells.list.len().to_numpy())
        codes.append(cells.explode(empty_as_null=False).cast(texts))
    flat = pl.concat(codes).to_physical().to_numpy(writable=True).view(np.int32)
    rename, items = items_in_text(texts.categories.to_series(), flat, source.name)
    between = {" ": "spaces", "\t": "tabs"}.get(separator, repr(separator))
    how = f"one basket a line, with {between} between items"
    how += "; the first field is not an item" * keyed
    return baskets_from(starts_of(np.concatenate(lengths)), flat, rename, items).described(how)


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


def _is_one_column(lines: Sequence[str]) -> bool:
    """Whether a spreadsheet has put quotes around whole baskets."""
    bare = [line for line in lines if not re.fullmatch(r'"[^"]*"', line)]
    return len(bare) < len(lines) and not any(re.search(f'["{SEPARATORS}]', x) for x in bare[1:])


def _are_numbers(lines: Sequence[str]) -> bool:
    return 2 * sum(map(bool, map(_WHOLE_NUMBERS.fullmatch, lines))) > len(lines)


def _separator(lines: Sequence[str]) -> str:
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    shares = {mark: sum(mark in line for line in bare) for mark in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    spaced = sum(" " in line for line in lines)
    if _are_numbers(lines) and spaced > shares[best]:
        return " "
    return best if 20 * shares[best] > spaced else " "


def _cells(line: str, separator: str) -> Row:
    if separator == " ":
        line = line.replace("\t", " ")
    reader = csv.reader([line.replace("\r", " ")], delimiter=separator, skipinitialspace=True)
    return [cell.strip().casefold() for cell in next(reader)]


def _counts(rows: Sequence[Row]) -> Counter[str]:
    return Counter(chain.from_iterable(set(row) - {""} for row in rows))


def _under_titles(rows: list[Row], after_gap: list[bool], separator: str) -> int:
    """A title's words never recur, and a gap, a header or its own wording sets it apart."""
    counts, start = _counts(rows), 0
    numbers = _are_numbers([" ".join(row) for row in rows])
    recurring = 2 * len(counts) <= counts.total()
    for i, row in enumerate(rows[: min(MOST_ABOVE, len(rows) - 2)]):
        text, filled = " ".join(row).strip(), [cell for cell in row if cell]
        if numbers and not _WHOLE_NUMBERS.fullmatch(text):
            heads = len(row) == len(rows[i + 1]) == len(rows[-1]) and not CAPTION.search(text)
            if (heads and not after_gap[i + 1]) or _names_items(rows[i:]):
                break
            start = i + 1
            continue
        if numbers or any(counts[cell] > 1 for cell in filled):
            break
        if separator != " " and len(filled) > 2:
            break
        wordy = separator != " " and len(filled) == 1 and (CAPTION.search(text) or ":" in text)
        spans_columns = len(filled) == 1 < len(row) and all(r[-1] for r in rows[i + 1 :])
        if (
            (after_gap[i + 1] and recurring)
            or wordy
            or spans_columns
            or _names_items(rows[i + 1 :])
        ):
            start = i + 1
    return start


def _names_items(rows: Sequence[Row]) -> bool:
    """Whether the first row is such as "item 1, item 2", or the 0, 1, 2 of a frame."""
    top = rows[0]
    keyed = len(top) > 1 and bool(not top[0] or BASKET.fullmatch(top[0]) or SIZE.fullmatch(top[0]))
    top, counts = top[keyed:], _counts([row[keyed:] for row in rows[1:]])
    if not (names := [cell for cell in top if cell]) or any(counts[name] for name in names):
        return False
    return all(map(NUMBERED_ITEM.fullmatch, names)) or (
        names == list(map(str, range(len(names)))) and not any(map(str.isdecimal, counts))
    )


def _are_baskets(
    rows: list[Row], separator: str, named: bool, headed: bool, source: Source
) -> bool:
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
    counts = _counts(rows)
    foreign = 5 * sum(counts[cell] == 1 for cell in rows[0]) >= 4 * len(filled[0])
    if headed or (foreign and len(rows[0]) == width > 1 and usual >= 0.8 * len(rows)):
        return usual < 0.8 * len(rows)
    if usual < 0.9 * len(rows) or width == 1:
        return True
    if repeating or any(map(_FRACTION.fullmatch, counts)):
        return False
    if width == 2 and all(map(str.isdecimal, counts)) and _is_in_runs([row[0] for row in rows]):
        raise source.error(
            "each line could be a basket of two items, or a basket's number and one item. "
            "Add --form lines or --form long."
        )
    return (
        _are_mixed(rows)
        or 2 * padded > len(rows)
        or all(map(_ascends, filled))
        or (separator == " " and all(map(str.isdecimal, counts)))
    )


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


def _is_keyed(rows: list[Row], name: str) -> bool:
    """Whether the first field is the basket's key or its size."""
    if BASKET.fullmatch(name):
        return True
    keys, rest = [row[0] for row in rows], _counts([row[1:] for row in rows])
    worded = not any(map(str.isdecimal, rest))
    if len(rows) < 3 or min(map(len, rows)) < 2:
        return False
    if worded and all(row[0] == str(sum(map(bool, row[1:]))) for row in rows):
        return True
    if len(set(keys)) < len(keys) or not all(re.search(r"\d", key) for key in keys):
        return False
    if worded and not any(re.search(r"\d", item) for item in rest):
        return True
    if len({re.sub(r"\d+", "", key) for key in keys} | {re.sub(r"\d+", "", i) for i in rest}) == 1:
        # They look like the items, so only counting up, or never recurring, gives them away.
        numbers = [int(re.sub(r"\D", "", key)[-18:]) for key in keys]
        return (
            len(rows) >= 10
            and all(b - a == 1 for a, b in pairwise(numbers))
            and (2 * len(rest) <= rest.total() and rows[-1][1:2] != [str(numbers[-1] + 1)])
        )
    return not any(rest[key] for key in keys) and len(rest) < rest.total()
