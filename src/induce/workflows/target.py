"""The column to predict."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from induce.core.arrays import Ints
from induce.core.classifier import MOST_CLASSES
from induce.core.errors import InputError, listing, plural, shown, warn
from induce.core.features import Category
from induce.formats.columns import Column, ColumnReader
from induce.formats.table import Table, examples

MISSING, NEW = -2, -1
FEW_CLASSES = 20
_AMOUNT = re.compile(r"\W?[0-9][0-9.,' e+-]*\W?")


@dataclass(frozen=True)
class Target:
    column: Column  # its categories are the classes, as text
    classes: tuple[Category, ...]  # the same, as numbers or Booleans if they all are

    def labels(self, table: Table, name: str) -> Ints:
        """Each row's class in a new table, or MISSING, or NEW."""
        codes = ColumnReader(table).codes_as(name, self.column)
        return np.nan_to_num(codes, nan=MISSING).astype(np.int32)


def read_target(table: Table, name: str, insist: bool) -> tuple[Target, Ints]:
    """The target, and each row's class or MISSING. With `insist`, numbers are always classes."""
    cells = table.cells(name)
    if (n_values := cells.n_unique()) > MOST_CLASSES:
        raise _not_classes(table, name, n_values)
    column, values = ColumnReader(table).decide(name, "category")
    if column.kind != "category" or values.null_count() == len(values):
        raise table.error("the target has no values.", name)
    codes = values.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    present = np.unique(codes[codes >= 0]).tolist()
    texts = [column.categories[i] for i in present]
    classes = _typed_classes(texts, cells.dtype)
    if not insist:
        _check_classes(table, name, classes, len(values) - values.null_count())
    if len(set(classes)) < 2:
        raise table.error(
            f"every row has the class {shown(texts[0])}; at least two are needed.", name
        )
    ordered = list(dict.fromkeys(classes)) if isinstance(classes[0], str) else sorted(set(classes))
    place = {label: k for k, label in enumerate(ordered)}
    renumbered = {i: place[label] for i, label in zip(present, classes, strict=True)}
    names = [label if isinstance(label, str) else str(label).lower() for label in ordered]
    spellings = {text: i if i is None else renumbered[i] for text, i in column.spellings}
    spellings |= {t: place[c] for t, c in zip(texts, classes, strict=True) if t != names[place[c]]}
    column = replace(column, categories=tuple(names), spellings=tuple(spellings.items()))
    lookup = [renumbered.get(i, MISSING) for i in range(max(present) + 1)]
    y = np.array([*lookup, MISSING], np.int32).take(codes)
    _note_odd_classes(table, name, names, y)
    return Target(column, tuple(ordered)), y


def _note_odd_classes(table: Table, name: str, classes: list[str], y: Ints) -> None:
    if "NA" in classes:
        warn(f"{table.place(name)}: 'NA' is taken as a class. If it means unknown, empty it.")
    counts = np.bincount(y[y >= 0])
    if len(lone := np.flatnonzero(counts == 1)) and counts.max() >= 10:
        place = table.place(name, int(np.argmax(y == lone[0])))
        warn(
            f"{place}: only one row has the class {listing((classes[k] for k in lone), 3)}. "
            "If that is a slip or a total, correct or remove the row."
        )


def _typed_classes(texts: list[str], dtype: pl.DataType) -> list[Category]:
    if dtype == pl.Boolean:
        return [text == "true" for text in texts]
    if dtype.is_integer():
        return [int(text) for text in texts]
    numbers = pl.Series(texts).cast(pl.Float64, strict=False)
    if dtype == pl.Enum or numbers.has_nulls() or not (numbers.abs() < 2**53).all():
        return list(texts)
    if any(re.match("0[0-9]", text) for text in texts):  # codes, whose zeros matter
        return list(texts)
    return (numbers.cast(pl.Int64) if (numbers == numbers.floor()).all() else numbers).to_list()


def _check_classes(table: Table, name: str, classes: list[Category], n_rows: int) -> None:
    n, many = len(classes), len(classes) > FEW_CLASSES
    if many and 2 * n > n_rows:
        raise _not_classes(table, name, n)
    amounts = [text for text in map(str, classes) if _AMOUNT.fullmatch(text)]
    if 2 * len(amounts) <= n or table.cells(name).dtype == pl.Enum:
        return
    fractions = any(re.search("[0-9][.,][0-9]", text) for text in amounts)
    if (many and n > 2 * math.sqrt(n_rows)) or (fractions and (many or n > max(2, n_rows / 2))):
        raise _not_classes(table, name, n)
    if many:
        warn(f"{table.place(name)}: each of its {n} numbers is taken as a class of its own.")


def _not_classes(table: Table, name: str, n_values: int) -> InputError:
    some = examples(table.cells(name))
    cure = (
        f"; or, if these are classes, add --type {name}=category"
        if n_values <= MOST_CLASSES
        else ""
    )
    cells = table.cells(name).drop_nulls().head(100).to_list()
    amounts = 2 * sum(bool(re.match(r"\W*[0-9]", str(cell))) for cell in cells) > len(cells)
    looks, into = ("continuous", "ranges") if amounts else ("like names or codes", "a few groups")
    return table.error(
        f"the target looks {looks}: it has {n_values:,} different values ({some}) in "
        f"{plural(table.n_rows, 'row')}, and a classifier needs a few classes that recur. "
        f"Put the values into {into}{cure}.",
        name,
    )
