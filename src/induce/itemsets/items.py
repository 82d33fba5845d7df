"""What an item can be, and lists of items as Polars columns."""

from typing import Any

import numpy as np
import polars as pl

from induce.core import frames
from induce.core.arrays import Ints, Longs
from induce.core.errors import InputError, shown

MANY = 20_000  # values, below which it is quickest just to sort them


def as_items(objects: list[Any]) -> tuple[Ints, pl.Series]:
    """As `distinct`. Numbers stay numbers if all are; other objects become their text."""
    if not (kinds := set(map(type, objects))) <= {str} and kinds != {int}:
        objects = list(map(_plain, objects))
        kinds = set(map(type, objects)) - {type(None)}
    if kinds == {bool}:
        raise InputError(
            "The baskets hold only True and False. Give one-hot rows as a frame or a NumPy array."
        )
    if kinds in ({int}, {float}, {int, float}):
        numbers = pl.Series(objects, dtype=pl.Float64 if float in kinds else pl.Int64, strict=False)
        if numbers.to_list() == objects:  # or else one is too large
            return distinct(numbers)
    return distinct(pl.Series(objects if kinds <= {str} else _texts(objects), dtype=pl.String))


def _plain(item: Any) -> Any:
    if frames.is_missing(item):
        return None
    if isinstance(item, np.number | np.bool_ | np.str_):
        item = item.item()
    return int(item) if isinstance(item, float) and item.is_integer() else item


def _texts(objects: list[Any]) -> list[str | None]:
    text_of = {item: None if item is None else str(item) for item in dict.fromkeys(objects)}
    written: dict[str | None, Any] = {}
    for item, text in text_of.items():
        if (other := written.setdefault(text, item)) is not item:
            raise InputError(
                f"The items {item!r:.60} and {other!r:.60} differ, but both are written "
                f"{shown(text)}. Give every item the same type."
            )
    return [text_of[item] for item in objects]


def distinct(values: pl.Series) -> tuple[Ints, pl.Series]:
    """Each value's index among the distinct ones, or -1 if it is missing; and those, in order."""
    if values.dtype == pl.String and len(values) > MANY:
        codes, texts, _ = frames.factorize(values)
        ranks, items = _ranked(pl.Series(texts, dtype=pl.String))
        return np.append(ranks, np.int32(-1))[codes], items
    if values.dtype == pl.Int64 and values.count() and not values.has_nulls():
        numbers = values.to_numpy()
        least = int(numbers.min())
        if (span := int(numbers.max()) - least + 1) <= 4 * len(numbers) + MANY:
            offsets, met = np.empty(len(numbers), np.uint32), np.zeros(span, np.bool_)
            np.subtract(numbers, least, out=offsets, casting="unsafe")
            met[offsets] = True
            ranks = np.cumsum(met, dtype=np.int32) - 1
            return ranks[offsets], pl.Series("item", np.flatnonzero(met) + least)
    return _ranked(values)


def _ranked(values: pl.Series) -> tuple[Ints, pl.Series]:
    dense = values.rank("dense")
    ranks = (dense.fill_null(0) if dense.has_nulls() else dense).to_numpy().astype(np.int32) - 1
    places = np.empty(ranks.max(initial=-1) + 2, np.uint32)
    places[ranks] = np.arange(len(ranks), dtype=np.uint32)
    return ranks, values[places[:-1]].alias("item")


def list_column(items: pl.Series, starts: Longs, codes: Ints) -> pl.Series:
    """Polars cannot cut a column into lists without copying it, but can take over Arrow's."""
    import nanoarrow

    if not len(codes):
        return pl.Series([[]] * (len(starts) - 1), dtype=pl.List(items.dtype))
    (values,) = nanoarrow.c_array_stream(items[codes.view(np.uint32)].rechunk())
    kind = nanoarrow.large_list(values.schema)
    return pl.Series(
        nanoarrow.c_array_from_buffers(kind, len(starts) - 1, [None, starts], children=[values])
    )


def bytes_an_item(items: pl.Series) -> int:
    """In a list column. Texts share their characters."""
    return 16 if items.dtype == pl.String else 8
