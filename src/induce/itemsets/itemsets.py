"""The frequent itemsets, as users get them."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from induce.core.blocks import Executor, Threads
from induce.core.errors import plural
from induce.core.state import State, array_of, require
from induce.itemsets import text
from induce.itemsets.baskets import stretches
from induce.itemsets.evidence import ItemsetsEvidence
from induce.itemsets.found import Sets
from induce.itemsets.items import list_column
from induce.itemsets.stored import lists_from_state, lists_to_state


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets:
    """What `frequent_itemsets` found. `table` has items, count and support, the commonest first."""

    table: pl.DataFrame
    evidence: ItemsetsEvidence
    sets: Sets = field(kw_only=True)  # the same, as codes
    items: pl.Series = field(kw_only=True)  # that the codes stand for

    @classmethod
    def of(
        cls, sets: Sets, items: pl.Series, evidence: ItemsetsEvidence, executor: Executor
    ) -> Self:
        def rows(run: tuple[int, int]) -> pl.DataFrame:
            starts, counts = sets.starts[run[0] : run[1] + 1], sets.counts[slice(*run)]
            lists = list_column(items, starts - starts[0], sets.codes[starts[0] : starts[-1]])
            return pl.DataFrame(
                {"items": lists, "count": counts, "support": counts / evidence.n_baskets}
            )

        table = pl.concat(executor.map(rows, stretches(sets.starts, 1 << 20)), rechunk=False)
        return cls(table, evidence, sets=sets, items=items)

    def __len__(self) -> int:
        return len(self.table)

    def explain(
        self, format: str = "text", *, max_lines: int | None = None, table: str = "data"
    ) -> str:
        """The itemsets as text. It takes what any `explain` does."""
        text.check_format(format, "Itemsets")
        return text.of_itemsets(self.table[: text.most_rows(max_lines)], len(self))

    def summary(self, max_lines: int = text.LINES) -> str:
        kind = "frequent" if self.evidence.kind == "all" else self.evidence.kind
        parts = [plural(len(self), f"{kind} itemset"), self.explain(max_lines=max_lines)]
        parts += [self.evidence.passes()] if self.evidence.levels else []
        return "\n\n".join(filter(None, [*parts, str(self.evidence)]))

    def __repr__(self) -> str:
        return self.summary()

    def to_json(self, most: int = text.LINES) -> dict[str, Any]:
        listed = self.table[:most].to_dicts()
        return {"n_itemsets": len(self), "itemsets": listed, "evidence": self.evidence.to_json()}

    def to_state(self) -> State:
        lists = lists_to_state(self.table["items"])
        return {"items": lists, "counts": self.sets.counts, "evidence": asdict(self.evidence)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        items, starts, codes = lists_from_state(state["items"])
        counts = array_of(state, "counts", np.int64, len(starts) - 1)
        evidence = ItemsetsEvidence.from_state(state["evidence"])
        require(np.diff(counts, prepend=evidence.n_baskets, append=1) <= 0, "a count is wrong")
        return cls.of(Sets(starts, codes, counts), items, evidence, Threads())
