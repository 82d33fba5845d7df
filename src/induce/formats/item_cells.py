"""Items as they are written in files: several to a cell, in quotes, and spelt in several ways."""

import re

import numpy as np
import polars as pl

from induce.core.arrays import Ints
from induce.core.errors import shown, warn
from induce.formats.categories import MISSING, find_categories
from induce.itemsets.items import distinct

MANY = 1000  # items, past which only those that look alike are compared one by one
BRACKETS = r"^\s*[\[{(]|[\]})],?\s*$"  # around a list


def split_cells(cells: pl.Series, separator: str, quotes: str = '"') -> pl.Series:
    """A list for each cell. A piece keeps its quotes and spaces."""
    if separator == " ":
        cells = cells.str.replace_all("\t", " ", literal=True)
    if not cells.str.contains(f"[{quotes}]").any():
        return cells.str.split(separator)
    mark = re.escape(separator).replace("\\ ", " ")
    quoted = "|".join(f"{q}(?:[^{q}]|{q}{q})*{q}" for q in quotes)
    pieces = (cells + separator).str.extract_all(f"(?: *(?:{quoted}) *?|[^{mark}]*){mark}")
    return pieces.list.eval(pl.element().str.strip_suffix(separator))


def pieces_recur(cells: pl.Series, separator: str) -> bool:
    """Items come in many combinations, unlike the parts of "Leeds, UK"."""
    pieces = split_cells(cells.drop_nulls().unique(), separator).explode(empty_as_null=False)
    return pieces.str.strip_chars(" []{}()'\"").n_unique() < 0.8 * len(pieces)


def _roughly(text: pl.Expr) -> pl.Expr:
    """The same for any two spellings of one item, and for some others."""
    folded = text.str.normalize("NFKC").str.to_uppercase()
    return folded.str.replace_all(r"\x1b\[[0-9;]*M|\.0+\s*$|\W", "")


def items_in_text(
    texts: pl.Series, codes: Ints, place: str, quotes: str = '"'
) -> tuple[Ints, pl.Series]:
    """As `distinct`, for the different texts that `codes` stand for."""
    texts = texts.str.strip_chars()
    for q in quotes:
        inside = texts.str.extract(f"(?s)^{q}(.*){q}$").str.replace_all(q + q, q, literal=True)
        texts = inside.str.strip_chars().fill_null(texts)
    given = texts.filter(~texts.is_in(MISSING))
    if given.str.contains(r"^(0|-?[1-9][0-9]{0,17})(\.0+)?$").all():
        return distinct(texts.str.replace(r"\.0+$", "").cast(pl.Int64, strict=False))
    weights = pl.DataFrame({"text": texts, "n": np.bincount(codes, None, len(texts))})
    weights = weights.drop_nulls().group_by("text").sum()
    if len(weights) > MANY:
        weights = weights.filter(
            _roughly(pl.col("text")).is_duplicated() | pl.col("text").is_in(MISSING)
        )
    found = find_categories(dict(weights.iter_rows()))
    names = {text: None if i is None else found.names[i] for text, i in found.spellings.items()}
    if respelt := sorted((text, name) for text, name in names.items() if name):
        more = f", and {len(respelt) - 1:,} more spellings likewise" * (len(respelt) > 1)
        warn(f"{place}: {shown(respelt[0][0])} is read as {shown(respelt[0][1])}{more}.")
    return distinct(texts.replace(names))
