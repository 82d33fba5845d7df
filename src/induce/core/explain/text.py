"""Explanations as text, in the manner of C4.5: a leaf shows (cases) or (cases/errors)."""

import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta

from induce.core.errors import plural, printable, shown
from induce.core.explain.data import (
    Condition,
    DecisionTree,
    Exemplars,
    Names,
    Outcome,
    Rule,
    RuleList,
)
from induce.core.features import Feature

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def number(value: float) -> str:
    """The shortest digits that read back as exactly this value."""
    return repr(float(value)).removesuffix(".0")


def amount(weight: float) -> str:
    return f"{weight:.1f}".removesuffix(".0")


def moment(seconds: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=min(max(seconds, -62135596800), 253402300799))


def value_of(feature: Feature, value: float) -> str:
    if feature.categories is not None:
        return printable(feature.categories[int(value)]) or "''"
    if feature.part == "date":
        return str(moment(value)).removesuffix(" 00:00:00")
    if feature.part in ("month", "weekday"):
        words = _MONTHS if feature.part == "month" else _WEEKDAYS
        return words[int(value - 1) % len(words)]
    return number(value)


def comparison(condition: Condition, names: Names) -> str:
    return f"{condition.operator} {value_of(names.features[condition.feature], condition.value)}"


def phrase(condition: Condition, names: Names) -> str:
    return f"{printable(names.features[condition.feature].name)} {comparison(condition, names)}"


def verdict(outcome: Outcome, names: Names) -> str:
    errors = amount(outcome.errors)
    counts = amount(outcome.cases) + ("" if errors == "0" else f"/{errors}")
    return f"{printable(names.classes[outcome.label])} ({counts})"


def clauses(rule: Rule, names: Names) -> list[str]:
    """A rule's conditions, with the two bounds of a column joined as a range."""
    by_feature: dict[int, dict[str, Condition]] = {}
    for condition in rule.conditions:
        by_feature.setdefault(condition.feature, {})[condition.operator] = condition
    written = []
    for feature, bounds in by_feature.items():
        if ">" in bounds and "<=" in bounds:
            low = value_of(names.features[feature], bounds[">"].value)
            written.append(f"{low} < {phrase(bounds['<='], names)}")
        else:
            written += [phrase(condition, names) for condition in bounds.values()]
    return written


def write_tree(tree: DecisionTree, names: Names, max_lines: int | None) -> str:
    if not tree.nodes[0].children:
        return f"always {verdict(tree.nodes[0].outcome, names)}"
    shown, leaves = tree.unfolded(max_lines), tree.leaf_counts()
    lines: list[str] = []
    stack: list[tuple[int | str, int]] = [(0, -1)]
    while stack:
        item, depth = stack.pop()
        indent = "|   " * depth
        if isinstance(item, str):
            lines.append(indent + item)
            continue
        node = tree.nodes[item]
        if node.condition:
            line = indent + phrase(node.condition, names)
            if not node.children:
                line += f": {verdict(node.outcome, names)}"
            elif item not in shown:
                line += f": [{leaves[item]:,} leaves] mostly {verdict(node.outcome, names)}"
            lines.append(line)
        if item in shown:
            rest = other_branches(tree, item, len(shown[item]), names)
            branches: list[int | str] = [*shown[item], *rest]
            stack += [(branch, depth + 1) for branch in reversed(branches)]
    return "\n".join(lines)


def other_branches(tree: DecisionTree, at: int, n_shown: int, names: Names) -> list[str]:
    node, lines = tree.nodes[at], []
    if n_shown < len(node.children):
        lines.append(f"[{plural(len(node.children) - n_shown, 'more branch', 'more branches')}]")
    if node.n_empty:
        name = printable(tested(tree, at, names).name)
        lines.append(f"any other {name}: {printable(names.classes[node.outcome.label])} (0)")
    return lines


def tested(tree: DecisionTree, at: int, names: Names) -> Feature:
    return names.features[tree.branch(tree.nodes[at].children[0]).feature]


def write_rules(rules: RuleList, names: Names, max_lines: int | None) -> str:
    target = f"{printable(names.target)} = " if names.target else ""
    shown = rules.rules[:max_lines]
    lines = []
    for i, rule in enumerate(shown):
        opening = "else if" if i and rules.default else "if"
        test = (
            f"{opening} {' and '.join(clauses(rule, names))} then" if rule.conditions else "always"
        )
        lines.append(f"{test} {target}{verdict(rule.outcome, names)}")
    if len(shown) < len(rules.rules):
        lines.append(f"[{plural(len(rules.rules) - len(shown), 'more rule')}]")
    if rules.default:
        lines.append(f"{'else' if lines else 'always'} {target}{verdict(rules.default, names)}")
    return "\n".join(lines)


def write_exemplars(what: Exemplars, names: Names, max_lines: int | None) -> str:
    voters = "the nearest training text" if what.k == 1 else f"most of the {what.k} nearest texts"
    lines = [f"the class of {voters}, by {what.distance}; such as"]
    for label, cases, text in (listed := what.examples[:max_lines]):
        lines.append(f"  {printable(names.classes[label])} ({amount(cases)}): {shown(text)}")
    if hidden := len(what.examples) - len(listed):
        lines.append(f"  [{plural(hidden, 'more class', 'more classes')}]")
    return "\n".join(lines)


def _columns_wide(text: str) -> int:
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF") - bool(unicodedata.combining(c)) for c in text
    )


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first columns to the left, the rest to the right."""
    widths = [max(map(_columns_wide, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (w - _columns_wide(cell)) for cell, w in zip(row, widths, strict=True)]
        cells = [c + gaps[j] if j < left else gaps[j] + c for j, c in enumerate(row)]
        lines.append("  ".join(["", *cells]))
    return "\n".join(lines)
