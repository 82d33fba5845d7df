"""What a list of itemsets or rules is, and what it leaves out."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

from induce.core.errors import plural
from induce.core.explain.text import table
from induce.core.state import State, require
from induce.core.steps import cut_short


class Level(NamedTuple):
    """One pass of level-wise Apriori. Candidates that are not pruned are counted."""

    length: int
    generated: int
    pruned: int
    frequent: int


def share(fraction: float) -> str:
    if 0.9995 <= fraction < 1:
        return ">99.9%"
    return f"{100 * fraction:.2g}%" if fraction < 0.01 else f"{fraction:.1%}"


@dataclass(frozen=True)
class ItemsetsEvidence:
    """Every count is exact. The list has every itemset of its kind with `min_count` baskets or
    more, unless `cut_by` names what left some out."""

    n_baskets: int
    n_items: int
    min_count: int
    chosen: bool  # whether `min_count` was chosen for the user
    kind: str
    min_length: int
    max_length: int | None  # only if it left something out
    top_k: int | None  # likewise
    stopped_by: str | None = None
    levels: tuple[Level, ...] = ()

    @property
    def min_support(self) -> float:
        return self.min_count / self.n_baskets

    @property
    def cut_by(self) -> tuple[str, ...]:
        limits = {
            "min_length": self.min_length > 1,
            "max_length": self.max_length,
            "top_k": self.top_k,
            self.stopped_by or "": self.stopped_by,
        }
        return tuple(name for name, cuts in limits.items() if cuts)

    @property
    def complete(self) -> bool:
        return not self.cut_by

    def threshold(self) -> str:
        """With whatever else left itemsets out."""
        how = ", chosen to suit the data" * self.chosen
        baskets = plural(self.n_baskets, "basket")
        text = f"in at least {self.min_count:,} of {baskets} ({share(self.min_support)}{how})"
        if self.min_length > 1:
            text += f"; those of fewer than {self.min_length:,} items are left out"
        if self.max_length:
            text += f"; those of more than {plural(self.max_length, 'item')} are left out"
        if self.top_k:
            text += f"; only the {self.top_k:,} in the most baskets are kept"
        return text + cut_short(self.stopped_by)

    def passes(self) -> str:
        rows = [[f"{n:,}" for n in level] for level in self.levels]
        return table([["items", "candidates", "pruned", "frequent"], *rows], left=0)

    def __str__(self) -> str:
        kind = "itemset" if self.kind == "all" else f"{self.kind} itemset"
        which = f"some {kind}s" if self.stopped_by else f"every {kind}"
        return f"exact counts of {which} {self.threshold()}"

    def to_json(self) -> dict[str, Any]:
        derived = {name: getattr(self, name) for name in ("min_support", "complete", "cut_by")}
        return asdict(self) | derived | {"levels": [level._asdict() for level in self.levels]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        evidence = replace(cls(**state), levels=tuple(Level(*level) for level in state["levels"]))
        counts = evidence.n_baskets, evidence.min_count, evidence.min_length
        require([isinstance(n, int) and n > 0 for n in counts], "a count is wrong")
        require(evidence.n_baskets < 2**31, "there are too many baskets")
        str(evidence), evidence.passes()  # which fail on a value of the wrong type
        return evidence


@dataclass(frozen=True)
class RulesEvidence:
    """Every count is exact. Of the `n_confident` rules, those that are not listed were dropped
    by the first of the filters that they failed."""

    itemsets: ItemsetsEvidence  # that the rules were made of
    min_confidence: float
    max_consequent: int | None
    consequents: tuple[Any, ...]  # the items that were chosen for the right, if any
    n_confident: int  # rules that meet the support and the confidence
    min_lift: float | None
    n_weak: int  # under that lift
    significance: float | None
    n_insignificant: int
    n_redundant: int | None  # None if they are kept
    tested: tuple[float, ...]  # the rules that the frequent items could form, of 2, 3... items
    top_k: int | None = None  # only if it left something out
    stopped_by: str | None = None

    @property
    def complete(self) -> bool:
        return self.itemsets.complete and not (self.top_k or self.stopped_by)

    def __str__(self) -> str:
        lines = [
            f"{plural(self.n_confident, 'rule')} with confidence of {100 * self.min_confidence:g}% "
            f"or more, from the itemsets {self.itemsets.threshold()}"
            + cut_short(None if self.itemsets.stopped_by else self.stopped_by)
        ]
        more = "no more" if self.significance in (None, 1) else "not clearly more"
        dropped = {
            f"with lift under {self.min_lift}": self.n_weak,
            f"that may be chance (corrected p over {self.significance})": self.n_insignificant,
            f"{more} confident than a shorter rule": self.n_redundant,
        }
        if reasons := [f"{n:,} {why}" for why, n in dropped.items() if n]:
            lines.append(f"left out: {'; '.join(reasons)}")
        if self.top_k:
            lines.append(f"of those rules, only the {self.top_k:,} in the most baskets are kept")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"itemsets": self.itemsets.to_json(), "complete": self.complete}

    @classmethod
    def from_state(cls, state: State) -> Self:
        tuples: State = {name: tuple(state[name]) for name in ("consequents", "tested")}
        itemsets = ItemsetsEvidence.from_state(state["itemsets"])
        evidence = replace(cls(**state), itemsets=itemsets, **tuples)
        str(evidence)
        return evidence
