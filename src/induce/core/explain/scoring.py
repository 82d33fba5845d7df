"""Weights and support vectors as text."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from induce.core.errors import plural, printable
from induce.core.explain import text
from induce.core.explain.data import MISSING, Condition, Names, Support, Term, Weights


class Score(NamedTuple):
    """One score, in words."""

    title: str
    intercept: str
    terms: list[tuple[str, str]]  # the weightiest first
    n_hidden: int


def rule_of(n_scores: int, names: Names, duels: bool = False) -> str:
    first, second, *_ = map(printable, names.classes)
    target = f"{printable(names.target)} = " if names.target else ""
    if n_scores == 1:
        return f"{target}{second} if the score is above 0, else {first}"
    winner = "that wins the most pairs" if duels else "with the highest score"
    return f"{target}the class {winner}"


def titles_of(n_scores: int, names: Names) -> list[str]:
    return ["score"] if n_scores == 1 else [f"score of {printable(c)}" for c in names.classes]


def scores_of(what: Weights, names: Names, max_lines: int | None) -> list[Score]:
    """As many as fit in about `max_lines`."""
    classes = list(map(printable, names.classes))
    titles = titles_of(len(what.intercepts), names)
    if what.duels:
        titles = [f"{a} (above 0) against {b}" for a, b in itertools.combinations(classes, 2)]
    most = None if max_lines is None else max(3, max_lines // len(titles) - 3)
    shown = len(titles) if max_lines is None else max(1, max_lines // 6)
    spreads, scores = 1 if what.spreads is None else what.spreads, []
    for k, title in enumerate(titles[:shown]):
        weights, intercept = what.row(k), float(what.intercepts[k])
        used, sizes = np.flatnonzero(weights), abs(weights * spreads)
        order = used[np.argsort(-sizes[used], kind="stable")][:most].tolist()
        terms = [_described(float(weights[j]), what.term(j), names) for j in order]
        # Columns far from zero make terms that cancel, and their difference must keep its digits.
        offset = abs(intercept) + sum(abs(weights[j] * (what.term(j).fill or 0)) for j in order)
        digits = 4 + int(np.log10(np.clip(3 * offset / (sizes.max() or math.inf), 1, 1e12)))
        written = [(f"{weight:+.{digits}g}", term) for weight, term in terms]
        scores.append(
            Score(title, f"{intercept + 0.0:+.{digits}g}", written, len(used) - len(order))
        )
    return scores


def _described(weight: float, term: Term, names: Names) -> tuple[float, str]:
    feature = names.features[term.feature]
    name = printable(feature.name)
    if term.category == MISSING:
        return weight, f"if {name} is missing"
    if term.category is not None:
        return weight, f"if {text.phrase(Condition(term.feature, '=', term.category), names)}"
    if feature.word is not None:
        return weight, f"* {name}"
    if math.isfinite(term.low):
        low, high = (_rounded(term.feature, end, names) for end in (term.low, term.high))
        name += f", held within {low} to {high}"
    if term.fill is not None and term.met_missing:
        name += f" ({_rounded(term.feature, term.fill, names)} if missing)"
    return weight, f"* {name}"


def _rounded(feature: int, value: float, names: Names) -> str:
    return text.value_of(names.features[feature], float(f"{value:.7g}"))


def write_weights(what: Weights, names: Names, max_lines: int | None) -> str:
    lines = [rule_of(len(what.intercepts), names, what.duels)]
    scores = scores_of(what, names, max_lines)
    for score in scores:
        rows = [(score.intercept, ""), *score.terms]
        width = max(len(weight) for weight, _ in rows)
        lines += [f"{score.title}:", *(f"  {w:<{width}} {term}".rstrip() for w, term in rows)]
        lines += [f"  [{plural(score.n_hidden, 'smaller term')}]"] * (score.n_hidden > 0)
    if hidden := len(what.intercepts) - len(scores):
        lines.append(f"[{plural(hidden, 'more score')}]")
    return "\n".join(lines)


def write_support(what: Support, names: Names, max_lines: int | None) -> str:
    lines = [f"kernel {what.kernel}; margin {what.margin:.3g}"]
    shown = what.vectors[: None if max_lines is None else max(1, max_lines // 4)]
    if shown:
        lines.append("the most influential support vectors, each with what sets it apart:")
    for vector in shown:
        marks = ", ".join(_mark(feature, value, names) for feature, value in vector.values)
        about = f"{printable(names.classes[vector.label])}, weight {vector.influence:.3g}"
        about += ", on the wrong side" * (vector.slack > 1)
        lines.append(
            f"  training row {vector.row + 1:,} ({about})" + (f": {marks}" if marks else "")
        )
    if hidden := what.n_vectors - len(shown):
        lines.append(f"  [{plural(hidden, 'more support vector')}]")
    return "\n".join(lines)


def _mark(index: int, value: float, names: Names) -> str:
    feature = names.features[index]
    if feature.word is not None:
        return printable(f"{feature.column} has {feature.word!r}")
    written = "missing" if math.isnan(value) else _rounded(index, value, names)
    return f"{printable(feature.name)} = {written}"
