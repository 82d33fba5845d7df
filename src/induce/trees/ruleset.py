"""A finished rule set: the first rule that a case meets decides it."""

from dataclasses import dataclass, fields
from itertools import pairwise
from typing import TYPE_CHECKING, Self, get_args

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.explain.data import Condition, Operator, Outcome, Rule, RuleList
from induce.core.state import State, array_of, require
from induce.trees.tree import checked_counts, normalised

if TYPE_CHECKING:
    from induce.core.matrix import Matrix

OPERATORS: tuple[Operator, ...] = get_args(Operator)


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rule r has the conditions first_condition[r]..first_condition[r + 1]; the last has none."""

    first_condition: Ints
    column: Ints
    operator: Ints  # an index into OPERATORS
    value: Floats
    counts: Floats  # (n_rules, n_classes) the training cases that each rule decides
    n_categories: Ints

    @classmethod
    def of(cls, rules: list[tuple[Condition, ...]], counts: Floats, n_categories: Ints) -> Self:
        """`counts` has one more row than there are rules, for the default."""
        conditions = [condition for rule in rules for condition in rule]
        return cls(
            np.cumsum([0, *map(len, rules), 0], dtype=np.int32),
            np.array([c.feature for c in conditions], np.int32),
            np.array([OPERATORS.index(c.operator) for c in conditions], np.int32),
            np.array([c.value for c in conditions], np.float64),
            counts,
            n_categories,
        )

    @property
    def n_classes(self) -> int:
        return int(self.counts.shape[1])

    @property
    def used_columns(self) -> list[int]:
        return sorted(set(self.column.tolist()))

    def apply(self, X: "Matrix", executor: Executor) -> Ints:
        from induce.trees.matching import first_rule_met  # showing rules needs no compiler

        return first_rule_met(self, X, executor)

    def predict(self, X: "Matrix", executor: Executor) -> Ints:
        return np.take(self.counts.argmax(axis=1).astype(np.int32), self.apply(X, executor))

    def predict_proba(self, X: "Matrix", executor: Executor) -> Floats:
        proba = self.counts / self.counts.sum(axis=1, keepdims=True)
        return np.take(proba, self.apply(X, executor), axis=0)

    def importances(self) -> Floats:
        """The information that each rule gives about its cases, shared among its conditions."""
        counts = self.counts
        expected = np.outer(counts.sum(axis=1), normalised(counts.sum(axis=0)))
        lift = np.divide(counts, expected, where=counts > 0, out=np.ones_like(counts))
        info, sizes = (
            np.maximum((counts * np.log2(lift)).sum(axis=1), 0),
            np.diff(self.first_condition),
        )
        by_condition = np.repeat(info / np.maximum(sizes, 1), sizes)
        return normalised(np.bincount(self.column, by_condition, len(self.n_categories)))

    def explanation(self) -> RuleList:
        operators = [OPERATORS[i] for i in self.operator]
        conditions = list(map(Condition, self.column.tolist(), operators, self.value.tolist()))
        bodies = [tuple(conditions[a:b]) for a, b in pairwise(self.first_condition.tolist())]
        *rules, default = map(Rule, bodies, map(Outcome, self.counts.tolist()))
        return RuleList(rules, default.outcome)

    def to_state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        first = array_of(state, "first_condition", np.int32, None)
        n = len(column := array_of(state, "column", np.int32, None))
        self = cls(
            first,
            column,
            operator := array_of(state, "operator", np.int32, n),
            value := array_of(state, "value", np.float64, n),
            checked_counts(state, len(first) - 1),
            n_categories := array_of(state, "n_categories", np.int32, None),
        )
        require(first[0] == 0 and first[-2] == first[-1] == n, "the conditions do not add up")
        require(first[:-2] < first[1:-1], "a rule has no conditions")
        require((column >= 0) & (column < len(n_categories)), "a condition names no column")
        require((operator >= 0) & (operator < len(OPERATORS)), "unknown operator")
        require(np.isfinite(value), "a condition has no value")
        equality = operator == OPERATORS.index("=")
        is_category = (value >= 0) & (value < n_categories[column]) & (value == np.floor(value))
        require(np.where(equality, is_category, n_categories[column] == 0), "a bad condition")
        return self
