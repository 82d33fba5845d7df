"""A table as its file has it, before the types of its columns are decided."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from induce.core.arrays import Flags, Longs
from induce.core.errors import InputError, listing, shown, suggestion, warn
from induce.formats.source import Reading

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_COLUMNS = 10_000_000


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    frame: pl.DataFrame
    reading: Reading = field(default_factory=Reading)
    row_numbers: Longs | None = None  # as a spreadsheet would show them
    target: str | None = None  # if the format declares one
    ignored: Sequence[str] = ()  # if the format declares any
    has_header: bool = True
    separator: str | None = None
    stored: pl.DataFrame | None = None  # the cells that a workbook holds as numbers, not as text
    sparse: "csr_array[np.float64] | None" = None  # further columns, of numbers
    sparse_names: Sequence[str] = ()
    order: Sequence[str] = ()  # of all the columns, if some are sparse
    open_ended: bool = False  # a column that the file never mentions is all zeros

    @property
    def n_rows(self) -> int:
        return self.frame.height

    @property
    def names(self) -> Sequence[str]:
        return self.order or self.frame.columns

    @cached_property
    def sparse_index(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.sparse_names)}

    @cached_property
    def _exact(self) -> set[str]:
        return set(self.names)

    @cached_property
    def _loose(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(name_key(name), []).append(name)
        return names

    def lookup(self, name: str) -> str | None:
        """The column of that name, whatever its letter case, spaces and underscores."""
        if name in self._exact:
            return name
        alike = self._loose.get(name_key(name), [])
        if len(alike) > 1:
            raise self.error(f"{shown(name)} could be any of the columns {listing(alike)}.")
        return alike[0] if alike else None

    def find(self, label: object, role: str) -> str:
        """A pandas frame may label a column with a number or a tuple."""
        if isinstance(label, list | set | dict):
            raise self.error(f"name one column {role}, not {label!r}. Join several into one first.")
        if (found := self.lookup(name := str(label))) is None:
            advice = suggestion(name, self.names[:10_000])
            if not self.has_header:
                advice += " If the first row holds the names, add --header."
            raise self.error(f"there is no column {shown(name)} {role}. {advice}")
        return found

    def cells(self, name: str) -> pl.Series:
        if self.sparse is None or name in self.frame:
            return self.frame.get_column(name)
        return pl.Series(name, self.sparse[:, [self.sparse_index[name]]].toarray().ravel())

    def written(self, cells: pl.Series) -> pl.Series:
        """A column's text, with 0 for each stored number, which has no decimal mark to read."""
        if self.stored is None:
            return cells
        return cells.set(self.stored[cells.name].is_not_null(), "0")

    def filter(self, keep: Flags) -> Self:
        if keep.all():
            return self
        numbers = np.arange(1, self.n_rows + 1) if self.row_numbers is None else self.row_numbers
        sparse = None if self.sparse is None else self.sparse[np.flatnonzero(keep)]
        stored = None if self.stored is None else self.stored.filter(keep)
        frame = self.frame.filter(keep)
        return replace(self, frame=frame, row_numbers=numbers[keep], sparse=sparse, stored=stored)

    def renamed(self, names: Sequence[str]) -> Self:
        mapping = dict(zip(self.names, names, strict=True))
        stored = None if self.stored is None else self.stored.rename(mapping)
        return replace(self, frame=self.frame.rename(mapping), stored=stored)

    def place(self, column: str | None = None, row: int | None = None) -> str:
        parts = [self.name]
        if row is not None:
            parts.append(f"row {row + 1 if self.row_numbers is None else self.row_numbers[row]}")
        return ", ".join([*parts, *([] if column is None else [f"column {shown(column)}"])])

    def error(self, problem: str, column: str | None = None, row: int | None = None) -> InputError:
        return InputError(f"{self.place(column, row)}: {problem}")


def examples(cells: pl.Series) -> str:
    """The first few different values, for a message."""
    return listing(cells.drop_nulls().head(10_000).unique(maintain_order=True), 3)


def name_key(name: str) -> str:
    return re.sub(r"[\s_.()\[\]-]+", "", unicodedata.normalize("NFKC", name).casefold())


def distinct_names(names: Sequence[str], source: str) -> list[str]:
    """A nameless column is named by its position, and a repeated name gets a number."""
    taken, distinct, repeated = set(names), dict[str, None](), list[str]()
    for position, given in enumerate(names, 1):
        name = stem = given or f"column_{position}"
        copy = 1 if len(repeated) < 100 else position
        while name in distinct or (name != given and name in taken):
            copy += 1
            name = f"{stem}_{copy}"
        distinct[name] = None
        repeated += [name] if given and name != given else []
    if repeated:
        warn(
            f"{source}: some column names are repeated; the later ones are now {listing(repeated)}."
        )
    return list(distinct)
