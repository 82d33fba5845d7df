"""Which mark is the decimal one in 1,234 or 1.234, if the column's other cells do not tell."""

from functools import cached_property

import polars as pl

from induce.formats.numbers import CURRENCY, shown_mark
from induce.formats.table import Table

_OTHER = {".": ",", ",": "."}


class Decimals:
    def __init__(self, table: Table) -> None:
        self.table = table

    @cached_property
    def _sample(self) -> pl.Series:
        table = self.table
        rows = max(10, 100_000 // table.frame.width)
        texts = [
            table.written(cells).head(rows) for cells in table.frame if cells.dtype == pl.String
        ]
        return pl.concat(texts) if texts else pl.Series(dtype=pl.String)

    @cached_property
    def shown(self) -> str | None:
        """The mark that the table as a whole shows."""
        return shown_mark(self._sample)

    @cached_property
    def _may_be_lists(self) -> bool:
        """Whether that mark is only in cells that could be ticked answers, such as 1,2."""
        cells = self._sample
        ticks = cells.str.contains("^[1-9],[1-9]$") & (cells.str.head(1) < cells.str.tail(1))
        return shown_mark(cells.filter(~ticks)) is None

    def mark_for(self, cells: pl.Series, learned: str | None) -> str | None:
        """None if there is no sign of it, or the signs disagree."""
        if given := self.table.reading.get("decimal"):
            return given
        separator = self.table.separator
        used = "," if cells.str.contains(",", literal=True).any() else "."
        sample = cells.drop_nulls()
        sample = sample.gather_every(1 + len(sample) // 1000)
        money = sample.str.contains(CURRENCY).any()
        if money and _has(sample, "[1-9][0-9]{2}") and _has(sample, "[0-9]+[.,][0-9]{3}"):
            return _OTHER[used]  # $950 and $1,200
        if separator == ",":  # where "1,2" is as likely a list, so it proves nothing
            if used == "." and not (learned or self.shown) and sample.str.contains("€|EUR").any():
                return None
            if used == "." or "," not in (self.shown, learned):
                return "."
            return learned if self.shown in (None, learned) else None
        # Semicolons are chosen to leave the comma free for decimals.
        usual = "," if separator == ";" else "." if used == "." else None
        if self.shown:
            doubtful = separator != ";" and self.shown != learned and self._may_be_lists
            mark = None if doubtful else self.shown
        elif learned:
            mark = learned if usual in (None, learned) else None
        elif separator == ";" or (
            _has(sample, "[1-9][0-9]*") and _has(sample, r"[0-9]+\.[0-9]{2}0")
        ):
            mark = None  # whoever writes 950 with no decimals would write 1.200 as 1.2
        else:
            mark = usual
        # Few prices have three decimals.
        return None if money and mark == used != learned else mark


def _has(cells: pl.Series, digits: str) -> bool:
    return cells.str.contains(f"^[^0-9.,]*{digits}[^0-9]*$").any()
