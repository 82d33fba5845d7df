"""Explanations as data, with one writer for each of text, DOT and SQL."""

from typing import Literal, get_args

from induce.core.errors import InputError, plural, shown, suggestion
from induce.core.explain import dot, scorecard, scoring, sql, text
from induce.core.explain.data import (
    Exemplars,
    Explanation,
    Names,
    RuleList,
    Scorecard,
    Sketch,
    Support,
    Weights,
    leaf_rules,
)

__all__ = ["Explanation", "Format", "Names", "write"]

Format = Literal["text", "rules", "dot", "sql"]


def write(
    what: Explanation, names: Names, format: Format, max_lines: int | None, table: str
) -> str:
    if format not in get_args(Format):
        advice = suggestion(str(format), get_args(Format))
        raise InputError(f"There is no format {shown(format)}. {advice}")
    if isinstance(what, Support):
        if format != "text":
            raise InputError(
                f"A kernel machine can be shown only as text. For {format}, use a tree"
                + ("." if format == "rules" else " or a linear model.")
            )
        return scoring.write_support(what, names, max_lines)
    if isinstance(what, Exemplars):
        if format != "text":
            raise InputError(
                f"Nearest neighbours can be shown only as text. For {format}, use a tree."
            )
        return text.write_exemplars(what, names, max_lines)
    caption = ""
    if isinstance(what, Sketch):
        if format == "sql":
            raise InputError(
                "Boosted trees have no SQL, and the tree that is shown only imitates them. "
                "Boost stumps, or fit with --require sql."
            )
        caption = f"one tree that imitates the {plural(what.rounds, 'round')}"
        if what.tree is None:
            return f"{plural(what.rounds, 'round')} of boosting, with no tree drawn from them"
        if what.fidelity is not None:
            caption += f"; it agrees with them on {what.fidelity:.1%} of the rows kept from it"
        what = what.tree
    if format == "sql":
        return sql.write(what, names, table)
    if format == "dot":
        return dot.write(what, names, max_lines, caption)
    if isinstance(what, Scorecard):
        return scorecard.write(what, names, max_lines)
    if isinstance(what, Weights):
        if format == "rules":
            raise InputError("A linear model has weights, not rules. Show it as text, dot or sql.")
        return scoring.write_weights(what, names, max_lines)
    if isinstance(what, RuleList):
        return text.write_rules(what, names, max_lines)
    if format == "rules":
        written = text.write_rules(leaf_rules(what), names, max_lines)
    else:
        written = text.write_tree(what, names, max_lines)
    return f"{caption}\n{written}" if caption else written
