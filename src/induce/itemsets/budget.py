"""The limit on the size of a result, which is checked before the result is built."""

import threading
from typing import Self

from induce.core.errors import InputError, plural
from induce.itemsets.found import Found, Lengths

MAX_MEMORY = 3e9  # bytes
ITEMSET_BYTES = 48  # beside its items: the columns of the table, and the codes that it keeps
RULE_BYTES = 128  # likewise


class OverBudget(Exception):
    """The result has at least `args[0]` rows."""


class TooMany(InputError):
    """The same, with advice."""

    @classmethod
    def of(
        cls,
        over: OverBudget,
        what: str,
        max_memory: float,
        min_count: int,
        n_baskets: int,
        cures: list[str],
    ) -> Self:
        rows = over.args[0]
        number = f"{int(rows):,}" if rows < 1e9 else f"{0.95 * rows:.2g}"
        higher = [f"a support above {plural(min_count, 'basket')}"] if min_count < n_baskets else []
        return cls(
            f"There are too many {what} for max_memory, which is {max_memory / 1e9:.3g} GB: "
            f"{number} or more. Ask for fewer, by {', or '.join(higher + cures)}."
        )


class Budget:
    def __init__(self, limit: float, a_row: float, an_item: float, a_report: float = 0) -> None:
        """The limit is in the unit of the three prices. Fifty items in reports count as one."""
        self.left, self.prices, self.rows = limit, (a_row, an_item, a_report), 0.0
        self._lock = threading.Lock()

    def trial(self) -> "Budget":
        """What is left, for work whose result is charged later, if at all."""
        trial = Budget(self.left, *self.prices)
        trial.rows = self.rows
        return trial

    def charge(self, rows: float, items: float, reports: int = 0) -> None:
        with self._lock:
            self.rows += rows
            self.left -= rows * self.prices[0] + items * self.prices[1] + reports * self.prices[2]
            if self.left < 0:
                raise OverBudget(self.rows)

    def spend(self, found: Found, lengths: Lengths) -> Found:
        """Those of the reports that stand for anything."""
        rows, items = found.sizes(lengths)
        found = found if rows.all() else found.where(rows > 0)
        self.charge(rows.sum(), items.sum(), len(found.reports) + len(found.written) // 50)
        return found
