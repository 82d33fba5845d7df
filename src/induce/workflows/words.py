"""Free text as counts of words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from induce.core.arrays import Floats, Longs

MOST_WORDS = 50_000  # of one column: the commonest

# Chinese and Japanese put no spaces between words, so each sign stands for one.
_SIGNS = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = rf"[{_SIGNS}]|[\w--[{_SIGNS}]]{{2,}}"


class Entries(NamedTuple):
    """Of a sparse matrix."""

    values: Floats
    rows: Longs
    columns: Longs


def count_words(cells: pl.Series) -> pl.DataFrame:
    """The columns `row`, `word` and `len`."""
    words = cells.cast(pl.String).str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
    rows = words.alias("word").to_frame().with_row_index("row")
    return rows.explode("word", empty_as_null=True).drop_nulls().group_by("row", "word").len()


def vocabulary(counts: pl.DataFrame) -> list[str]:
    """A word in one row alone can say nothing of another."""
    rows = counts.group_by("word").len().filter(pl.col("len") > 1)
    commonest = rows.sort("len", "word", descending=[True, False]).head(MOST_WORDS)
    return commonest["word"].sort().to_list()


def entries_of(counts: pl.DataFrame, words: Sequence[str], positions: Sequence[int]) -> Entries:
    known = pl.DataFrame({"word": words, "at": positions}, {"word": pl.String, "at": pl.Int64})
    found = counts.join(known, "word")
    values, rows, columns = (found[name].to_numpy() for name in ("len", "row", "at"))
    return Entries(values.astype(np.float64), rows.astype(np.int64), columns)
