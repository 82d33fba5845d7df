"""Explanations as Graphviz DOT."""

from collections.abc import Iterator
from itertools import chain

from induce.core.errors import plural, printable
from induce.core.explain import scorecard, scoring, text
from induce.core.explain.data import DecisionTree, Names, Outcome, RuleList, Scorecard, Weights

_FILLS = ["#cfe3f5", "#fbe0c3", "#d3ecd0", "#f6d0d0", "#e2d8ee", "#f5f0c0", "#cdeeee", "#e4e4e4"]


def write(
    what: DecisionTree | RuleList | Weights | Scorecard,
    names: Names,
    most: int | None,
    caption: str,
) -> str:
    if isinstance(what, DecisionTree):
        lines = _tree(what, names, most)
    elif isinstance(what, RuleList):
        lines = _rules(what, names, most)
    elif isinstance(what, Weights):
        rule = scoring.rule_of(len(what.intercepts), names, what.duels)
        lines = _scores(rule, scoring.scores_of(what, names, most))
    else:
        rule = scoring.rule_of(len(what.base), names)
        lines = _scores(rule, scorecard.scores_of(what, names, most))
    if caption:
        lines = chain([f"label={quoted(caption)}; fontname=Helvetica;"], lines)
    style = 'node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];'
    return "\n  ".join(["digraph {", style, "edge [fontname=Helvetica];", *lines]) + "\n}"


def quoted(*lines: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'


def _leaf(name: object, outcome: Outcome, names: Names) -> str:
    fill = _FILLS[outcome.label % len(_FILLS)]
    return f'{name} [label={quoted(text.verdict(outcome, names))}, fillcolor="{fill}"];'


def _tree(tree: DecisionTree, names: Names, most: int | None) -> Iterator[str]:
    shown, leaves = tree.unfolded(most), tree.leaf_counts()
    visible = [0]
    for i in visible:
        node = tree.nodes[i]
        if not node.children:
            yield _leaf(i, node.outcome, names)
        elif i not in shown:
            label = quoted(f"{leaves[i]:,} leaves", f"mostly {text.verdict(node.outcome, names)}")
            yield f"{i} [label={label}, style=dashed];"
        else:
            yield f"{i} [label={quoted(printable(text.tested(tree, i, names).name))}];"
            for child in shown[i]:
                label = quoted(text.comparison(tree.branch(child), names))
                yield f"{i} -> {child} [label={label}];"
            if rest := text.other_branches(tree, i, len(shown[i]), names):
                yield f"rest{i} [label={quoted(*rest)}, style=dashed];"
                yield f"{i} -> rest{i} [style=dashed];"
            visible += shown[i]


def _scores(rule: str, scores: list[scoring.Score]) -> Iterator[str]:
    yield f"rankdir=LR; label={quoted(rule)}; fontname=Helvetica;"
    nodes: dict[str, int] = {}
    for k, score in enumerate(scores):
        rest = [f"and {plural(score.n_hidden, 'smaller term')}"] * (score.n_hidden > 0)
        label = quoted(score.title, score.intercept, *rest)
        yield f'score{k} [label={label}, fillcolor="{_FILLS[k % len(_FILLS)]}"];'
        for weight, term in score.terms:
            if term not in nodes:
                yield f"{nodes.setdefault(term, len(nodes))} [label={quoted(term)}];"
            yield f"{nodes[term]} -> score{k} [label={quoted(weight)}];"


def _rules(rules: RuleList, names: Names, most: int | None) -> Iterator[str]:
    shown = rules.rules[:most]
    for i, rule in enumerate(shown):
        yield f"{i} [label={quoted(*text.clauses(rule, names))}];"
        yield _leaf(f"then{i}", rule.outcome, names)
        yield f"{{rank=same; {i} -> then{i} [label=yes]}}"
        yield f"{i} -> {i + 1} [label=no];"
    if hidden := len(rules.rules) - len(shown):
        yield f"{len(shown)} [label={quoted(plural(hidden, 'more rule'))}, style=dashed];"
    elif rules.default:
        yield _leaf(len(shown), rules.default, names)
