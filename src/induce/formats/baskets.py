"""Reading baskets in any form."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from induce.core import frames, settings
from induce.core.errors import InputError, listing
from induce.core.matrix import is_sparse
from induce.formats import purchases
from induce.formats.attributes import how_read, read_attributes
from induce.formats.basket_lines import find_lines, read_lines
from induce.formats.basket_names import BASKET
from induce.formats.columns import checked_kinds
from induce.formats.delimited import RaggedError, text_and_separator
from induce.formats.source import Reading, Source, check_reading, open_source
from induce.formats.table import Table
from induce.formats.tables import is_workbook, open_table, read_declared, read_grid, with_rows
from induce.itemsets.baskets import Baskets, baskets_from, check_size, starts_of
from induce.itemsets.items import as_items
from induce.itemsets.objects import from_objects

FORMS = "lines", "long", "one-hot", "table"
_LISTS = list, tuple, set, frozenset, np.ndarray


@dataclass(frozen=True)
class _Request:
    form: str | None
    basket: Sequence[Any]
    item: Any
    ignore: Sequence[Any]
    types: Mapping[str, str] | None
    bins: int

    def __post_init__(self) -> None:
        settings.check(self, form=settings.one_of(*FORMS, None), bins=settings.whole(2))
        if self.basket and self.form not in (None, "long"):
            raise InputError(f"--basket is for the long form, not for --form {self.form}.")
        if self.item is not None and self.form in ("one-hot", "table"):
            raise InputError(f"--item is for items named in cells, not for --form {self.form}.")

    @property
    def names_columns(self) -> bool:
        return bool(self.basket or self.item is not None or self.ignore or self.types)


def read_baskets(
    data: Any,
    *,
    form: str | None = None,
    basket: Any = None,
    item: Any = None,
    ignore: Any = None,
    types: Mapping[str, str] | None = None,
    bins: int = 4,
    **reading: Unpack[Reading],
) -> Baskets:
    """Baskets from lists of items, a file, a frame, an array or a sparse matrix.

    `form` is worked out unless it is given: "lines" (a basket a line or row), "long" (an item a
    row, in the columns `basket` and `item`), "one-hot" (a column an item) or "table" (each cell is
    the item column=value, with numbers cut into `bins` ranges). Printing the result says which.
    """
    check_reading(reading)
    request = _Request(form, _several(basket), item, _several(ignore), types, bins)
    if isinstance(data, str | os.PathLike):
        return _from_file(open_source(data, reading), request)
    if frames.is_frame(data):
        return _from_frame(data, request, reading)
    if request.names_columns or any(value is not None for value in reading.values()):
        raise InputError(f"A {type(data).__name__} has no columns to name, and is not a file.")
    if isinstance(data, Baskets):
        return data
    if is_sparse(data):
        return _from_sparse(data, range(data.shape[-1]))
    if isinstance(data, pl.Series) and data.dtype in (pl.List, pl.Array):
        return _from_table(open_table(data.to_frame("items"), {}), request).described("")
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return _from_array(data, request)
    if form not in (None, "lines"):
        raise InputError(f"Lists are read as baskets. For form={form!r}, give a frame.")
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise TypeError(f"Expected baskets, a frame or a path, not {type(data).__name__}.")
    return _from_lists(data.values() if isinstance(data, Mapping) else data, form)


def _from_lists(lists: Iterable[Any], form: str | None) -> Baskets:
    baskets = from_objects(lists)
    if not form and baskets.repeats >= len(baskets) and baskets.items[:3].to_list() == [0, 1]:
        raise InputError(
            "The baskets hold only 0 and 1, again and again. Give one-hot rows as a frame or a "
            'NumPy array of numbers; or, if 0 and 1 are the items, give form="lines".'
        )
    return baskets


def _several(names: Any) -> Sequence[Any]:
    return [] if names is None else list(names) if isinstance(names, list | tuple) else [names]


def _from_file(source: Source, request: _Request) -> Baskets:
    table = read_declared(source)
    if table is None and request.form in (None, "lines") and not request.names_columns:
        separator: str | None = "\t"
        if is_workbook(source):
            from induce.formats.excel import workbook_text

            text, source = workbook_text(source)
        else:
            text, separator = text_and_separator(source)
        if lines := find_lines(text, separator, source, request.form == "lines"):
            return read_lines(text, lines, source)
        del text
    try:
        table = table or read_grid(source)
    except RaggedError as error:
        raise InputError(
            f"{error} Or, if each line is a basket, add --form lines and name no column."
        ) from None
    return _from_table(with_rows(table), request)


def _from_sparse(matrix: Any, names: Iterable[Any]) -> Baskets:
    """Every entry above 0 is a purchase."""
    if matrix.ndim != 2:
        raise InputError("A sparse matrix of baskets has two dimensions.")
    check_size(matrix.shape[0], max(matrix.nnz, matrix.shape[1]))
    rows = matrix.tocsr()
    rename, items = as_items(list(names))
    codes = rows.indices.astype(np.int32)
    codes[~(rows.data > 0)] = len(rename)
    return baskets_from(rows.indptr.astype(np.int64), codes, np.append(rename, -1), items)


def _as_flags(array: np.ndarray) -> np.ndarray | None:
    """None unless the numbers are only 0 and 1."""
    flags = array if array.dtype == bool else array > 0
    return flags if flags is array or (array == flags).all() else None


def _from_flags(flags: np.ndarray, names: Iterable[Any]) -> Baskets:
    codes = (np.flatnonzero(flags) % max(flags.shape[1], 1)).astype(np.int32)
    return baskets_from(starts_of(np.count_nonzero(flags, axis=1)), codes, *as_items(list(names)))


def _from_array(array: np.ndarray, request: _Request) -> Baskets:
    """The items of a one-hot array are the numbers of its columns."""
    array, form = np.asarray(array), request.form
    if array.dtype.kind in "biuf" and form in (None, "one-hot"):
        if (flags := array > 0 if form else _as_flags(array)) is not None:
            return _from_flags(flags, range(array.shape[1]))
        ordered = np.sort(array[:1000], axis=1)
        if (ordered[:, 1:] == ordered[:, :-1]).any(axis=1).mean() > 0.3 or (ordered % 1 > 0).any():
            raise InputError(
                "This array is not of 0 and 1, and its rows do not look like lists of items. "
                'Give form="one-hot" for quantities, form="table" for measurements, or '
                'form="lines".'
            )
    if form in (None, "lines"):
        return _from_lists(array.tolist(), form)
    return _from_table(open_table(pl.DataFrame(array, orient="row"), {}), request)


def _from_frame(frame: Any, request: _Request, reading: Reading) -> Baskets:
    columns = set(map(str, frame.columns))
    if {"items", "count", "support"} <= columns or {"itemsets", "support"} <= columns:
        raise InputError(
            "This is a table of itemsets, not of baskets. Give the baskets, or the whole result "
            "of frequent_itemsets; rules need the count of every subset. Filter the rules after."
        )
    quick = None if isinstance(frame, pl.DataFrame) or frame.empty else _from_pandas(frame, request)
    return quick or _from_table(open_table(frame, reading), request)


def _from_pandas(frame: Any, request: _Request) -> Baskets | None:
    """What would be slow, or lost, if it went to Polars column by column."""
    if request.form in (None, "one-hot") and not request.names_columns and frame.columns.is_unique:
        dtypes, how = set(frame.dtypes), how_read(frame.shape[1])
        if all(getattr(dtype, "fill_value", 1) == 0 for dtype in dtypes):
            return _from_sparse(frame.sparse.to_coo(), frame.columns).described(how)
        plain = len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype)
        if plain and dtype.kind in "biuf" and (flags := _as_flags(frame.to_numpy())) is not None:
            return _from_flags(flags, frame.columns).described(how)
    if request.form not in (None, "lines") or request.basket:
        return None
    lists = {
        str(name): cells
        for name, cells in frame.select_dtypes(exclude=["number", "bool"]).items()
        if isinstance(next(iter(cells.dropna()), None), _LISTS)
        and name not in request.ignore
        and request.item in (None, name)
    }
    for name in [*purchases.likely_items(list(lists)), *lists][:1]:
        return from_objects(lists[name]).described(purchases.listed_in(name))
    return None


def _from_table(table: Table, request: _Request) -> Baskets:
    form, kinds = request.form, checked_kinds(table, request.types)
    keys = list(dict.fromkeys(table.find(name, "to name the baskets") for name in request.basket))
    item = None if request.item is None else table.find(request.item, "to name the items")
    if item in keys:
        raise table.error("it cannot name both the basket and the item.", item)
    ignored = {table.find(name, "to ignore") for name in request.ignore} | set(table.ignored)
    columns = [name for name in table.names if name not in ignored]
    if form not in ("one-hot", "table"):
        kept = replace(table, frame=table.frame.drop(ignored - {item, *keys}, strict=False))
        found = purchases.find_columns(kept, keys, item) if form != "lines" else None
        if form == "long" and not (found and found[0]) and kept.frame.width == 2:
            found = [kept.frame.columns[0]], kept.frame.columns[1]
        if found and (found[0] or form != "long"):
            return purchases.read_purchases(table, *found)
        if form == "long" or keys or (item and not form):
            raise table.error(
                f"name the columns with --basket and --item, among {listing(table.names, 20)}. "
                "If each cell of --item lists a basket, add --form lines."
            )
        if item:
            return purchases.read_purchases(table, [], item)
        cells = [n for n in columns if n not in table.sparse_index and not BASKET.fullmatch(n)]
        if cells and (form == "lines" or (not kinds and purchases.is_spread(table, cells))):
            if len(cells) == 1 and table.cells(cells[0]).dtype in (pl.String, pl.List):
                return purchases.read_purchases(table, [], cells[0])
            return purchases.read_spread(table, cells)
        purchases.hint_of_long_form(kept)
    one_hot = {"one-hot": True, "table": False}.get(form or "")
    return read_attributes(table, columns, kinds, one_hot, int(request.bins))
