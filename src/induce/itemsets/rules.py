"""Association rules, as users get them."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from induce.core.arrays import Floats, Longs
from induce.core.errors import plural
from induce.core.frames import json_rows
from induce.core.state import State, array_of, require
from induce.itemsets import text
from induce.itemsets.evidence import RulesEvidence
from induce.itemsets.items import list_column
from induce.itemsets.stored import lists_from_state, lists_to_state

_SIDES = "antecedent", "consequent"
_COUNTS = "count", "antecedent_count", "consequent_count"
_P_VALUES = "p_value", "p_corrected"


def rule_table(
    sides: list[pl.Series], counts: list[Longs], p_values: list[Floats], n: int
) -> pl.DataFrame:
    """Each measure is one division of whole numbers, so it is the nearest float to the truth."""
    both, a, b = counts
    observed, expected = both * n, a * b
    conviction = np.divide(
        a * n - expected, (a - both) * n, np.full(len(a), np.inf), where=a > both
    )
    return pl.DataFrame(
        {
            **dict(zip(_SIDES, sides, strict=True)),
            "count": both,
            "confidence": both / a,
            "lift": observed / expected,
            "support": both / n,
            "leverage": (observed - expected) / (n * n),
            "conviction": conviction,
            **dict(zip(_P_VALUES, p_values, strict=True)),
            **dict(zip(_COUNTS[1:], (a, b), strict=True)),
        }
    )


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """What `association_rules` found. `table` has a row a rule, those in most baskets first."""

    table: pl.DataFrame
    evidence: RulesEvidence

    def __len__(self) -> int:
        return len(self.table)

    def ranked(self) -> pl.DataFrame:
        """The table by leverage, and then by confidence."""
        return self.table.sort("leverage", "confidence", descending=True, maintain_order=True)

    def shortlist(self, n: int = text.LINES, per_consequent: int = 3) -> pl.DataFrame:
        """The best by leverage, with one rule for each itemset and a few for each consequent.

        Consequents that the user chose have no such limit.
        """
        most = n if self.evidence.consequents else per_consequent
        rank = pl.struct(-pl.col("leverage"), -pl.col("confidence"))
        place = rank.rank("ordinal").over(pl.col("consequent").hash())
        near = Rules(self.table.filter(place <= most + 2 * n), self.evidence).ranked()
        seen, shown, kept = set[frozenset[Any]](), Counter[tuple[Any, ...]](), list[int]()
        for i, (left, right) in enumerate(near.select(_SIDES).iter_rows()):
            if len(kept) >= n:
                break
            if (itemset := frozenset(left + right)) not in seen and shown[tuple(right)] < most:
                shown[tuple(right)] += 1
                kept.append(i)
            seen.add(itemset)
        return near[kept]

    def explain(
        self, format: str = "text", *, max_lines: int | None = None, table: str = "data"
    ) -> str:
        """Every rule by leverage, or a `shortlist`. It takes what any `explain` does."""
        text.check_format(format, "Association rules")
        most = text.most_rows(max_lines)
        return text.of_rules(self.shortlist(most) if most else self.ranked(), len(self))

    def summary(self, max_lines: int = text.LINES) -> str:
        parts = plural(len(self), "rule"), self.explain(max_lines=max_lines), str(self.evidence)
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return self.summary()

    def to_json(self, most: int = text.LINES) -> dict[str, Any]:
        listed = json_rows(self.shortlist(most))
        return {"n_rules": len(self), "rules": listed, "evidence": self.evidence.to_json()}

    def to_state(self) -> State:
        state: State = {name: lists_to_state(self.table[name]) for name in _SIDES}
        state |= {name: self.table[name].to_numpy() for name in _COUNTS + _P_VALUES}
        return state | {"evidence": asdict(self.evidence)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        evidence = RulesEvidence.from_state(state["evidence"])
        sides = [list_column(*lists_from_state(state[name])) for name in _SIDES]
        n, length = evidence.itemsets.n_baskets, len(sides[0])
        both, a, b = counts = [array_of(state, name, np.int64, length) for name in _COUNTS]
        require([both > 0, both <= a, both <= b, a + b - both <= n], "a count is wrong")
        p_values = [array_of(state, name, np.float64, length) for name in _P_VALUES]
        require([(p >= 0) & (p <= 1) for p in p_values], "a p-value is wrong")
        return cls(rule_table(sides, counts, p_values, n), evidence)
