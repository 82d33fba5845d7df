"""A model and its scores as plain text."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from induce.core.errors import listing, plural, printable
from induce.core.explain.text import amount, table
from induce.formats.columns import Column
from induce.workflows.learners import LEARNERS
from induce.workflows.scores import Scores

if TYPE_CHECKING:
    from induce.workflows.model import Model

WIDTH = 100
MOST_LINES = 40  # of a tree or a rule set
MOST_NAMES = 30  # of one kind of column
MOST_CLASSES = 30
MOST_IN_MATRIX = 12


def model_text(model: "Model") -> str:
    folded, whole = model.explain(max_lines=MOST_LINES), model.explain(max_lines=2 * MOST_LINES)
    learner, chosen = LEARNERS[model.learner], getattr(model.hypothesis, "chosen", {})
    tuned = ", ".join(f"{name} = {value:.4g}" for name, value in chosen.items())
    has_leaves = not getattr(
        model.hypothesis, "additive", learner.takes_vectors or learner.takes_texts
    )
    legend = ["(cases) or (cases/errors) in training"] * has_leaves
    legend += ["`induce show` or explain() unfolds more"] * (folded != whole)
    hypothesis = [
        f"{learner.title}{f', tuned to {tuned}' if tuned else ''}: {model.evidence}",
        textwrap.indent(f"{folded}\n{'; '.join(legend)}".rstrip(), "  "),
    ]
    scores = (
        scores_text(model.scores) if model.scores else "Accuracy on new rows was not estimated."
    )
    if model.scores and model.goal.is_plain and not model.settings.get("class_weight"):
        by_class = model.scores.by_class.items()
        if lost := [label for label, c in by_class if c.cases >= 10 and (c.recall or 0) < 0.05]:
            scores += (
                f"\n\nThe model all but never finds {listing(lost, 3)}. To count each class "
                "alike, however rare, add --metric balanced-accuracy."
            )
    parts = (
        _what_was_read(model),
        _leaderboard(model),
        "\n".join(hypothesis),
        scores,
        "" if learner.takes_texts else _rests_on(model),
    )
    return "\n\n".join(filter(None, parts))


def _leaderboard(model: "Model") -> str:
    if (board := model.leaderboard) is None:
        return ""
    timed = all(entry.seconds is not None for entry in board.entries)
    rows = [["  learner", "score", "95% interval", "size", "one fit"][: 4 + timed]]
    for e in board.entries:
        name = f"{'*' if e is board.chosen else ' '} {printable(e.name)}"
        unit = e.unit if e.size != 1 else {"leaves": "leaf"}.get(e.unit, e.unit[:-1])
        row = [name, f"{e.score.value:.1%}", f"{e.score.low:.1%} to {e.score.high:.1%}"]
        rows.append([*row, f"{e.size:,} {unit:<7}", *([f"{e.seconds:.3f} s"] if timed else [])])
    lines = ["No learners were compared, so the first was taken"]
    if board.entries:
        lines = [
            f"Learners compared by {printable(model.goal.title(model.classes))}, on {board.method}",
            *map(str.rstrip, table(rows).splitlines()),
            "  * is the most readable within one standard error of the best",
        ]
    for why in dict.fromkeys(why for _, why in board.cut):
        names = ", ".join(name for name, cause in board.cut if cause == why)
        line = printable(f"not compared: {names} ({why.rstrip('.')})")
        lines.append(textwrap.fill(line, WIDTH, initial_indent="  ", subsequent_indent="    "))
    return "\n".join(lines)


def _what_was_read(model: "Model") -> str:
    shares = model.class_weights / model.class_weights.sum()
    commonest = np.argsort(-shares, kind="stable")[:8]
    classes = [f"{model.classes[k]} ({shares[k]:.1%})" for k in commonest]
    opening = f"Learned from {plural(model.rows, 'row')}"
    opening += f", weighted by {printable(model.weight)}" if model.weight else ""
    opening += f"; left out {model.unlabelled:,} with no target" if model.unlabelled else ""
    lines = [
        opening,
        _entry("target", [f"{model.target}: {classes[0]}", *classes[1:]], len(shares)),
    ]
    for kind in ("number", "category", "date", "text", "left out"):
        columns = [c for c in model.inputs if ("left out" if c.why else c.kind) == kind]
        if columns:
            lines.append(_entry(kind, list(map(_described, columns[:MOST_NAMES])), len(columns)))
    if model.emphasis is not None:
        factors = [f"{model.classes[k]} x {model.emphasis[k]:.3g}" for k in commonest]
        lines.append(_entry("weighted", factors, len(shares)))
        lines.append(
            " " * 12
            + "for the metric, as are its cases and probabilities; --metric accuracy does without"
        )
    return "\n".join(lines)


def _described(column: Column) -> str:
    styles = {",": "decimal comma", "dmy": "day first", "mdy": "month first", "ymd": "year first"}
    unit = "100% is 1" if column.unit == "%" else column.unit
    notes = [column.why, unit, styles.get(column.style or ""), len(column.categories)]
    note = ", ".join(str(note) for note in notes if note)
    return f"{column.name} ({note})" if note else column.name


def _entry(label: str, items: list[str], n_items: int) -> str:
    items = [
        *map(printable, items),
        *[f"and {n_items - len(items):,} more"] * (n_items > len(items)),
    ]
    lines = [f"  {label:<9} {items[0]}"]
    for item in items[1:]:
        if len(lines[-1]) + len(item) + 3 > WIDTH:
            lines[-1:] = [lines[-1] + ",", " " * 12 + item]
        else:
            lines[-1] += ", " + item
    return "\n".join(lines)


def _rests_on(model: "Model") -> str:
    top = list(model.importances.items())[:8]
    if not top:
        return "The model uses no column: none helped to tell the classes apart."
    rows = [[printable(name), f"{share:.0%}"] for name, share in top]
    lines = ["Columns that the model rests on most", table(rows)]
    if top[0][1] > 0.9 and (model.accuracy or 0) > 0.98:
        lines.append(
            f"  {rows[0][0]} all but gives the answer away. If it is not known before "
            f"{printable(model.target)} is, --ignore it."
        )
    return "\n".join(lines)


def scores_text(scores: Scores) -> str:
    (low, high), metric = scores.score_interval, printable(scores.metric)
    lines = [
        f"{metric[0].upper()}{metric[1:]} {scores.score:.1%} "
        f"(95% interval {low:.1%} to {high:.1%}), by {printable(scores.method)}",
        f"Baseline {scores.score_baseline:.1%}, by always naming the "
        + ("commonest class" if metric == "accuracy" else "class that scores best")
        + ("; the model is not clearly better" if low <= scores.score_baseline else ""),
        "",
    ]
    if metric != "accuracy":
        lines.insert(
            2, f"Plain accuracy {scores.accuracy:.1%}, with a baseline of {scores.baseline:.1%}"
        )
    by_class = list(scores.by_class.items())
    if len(by_class) > MOST_CLASSES:
        by_class = sorted(by_class, key=lambda item: -item[1].cases)[:MOST_CLASSES]
    rows = [["class", "cases", "precision", "recall"]]
    for label, (cases, *shares) in by_class:
        rows.append(
            [printable(label), amount(cases), *("-" if s is None else f"{s:.1%}" for s in shares)]
        )
    lines.append(table(rows))
    if len(by_class) < len(scores.classes):
        lines.append(f"  and {len(scores.classes) - len(by_class):,} more, with fewer cases")
    return "\n".join([*lines, "", _confusion(scores)])


def _confusion(scores: Scores) -> str:
    names = [*map(printable, scores.classes), "(new class)"]
    if len(scores.classes) > MOST_IN_MATRIX:
        wrong = np.flatnonzero(scores.cells[:, 0] != scores.cells[:, 1])
        worst = wrong[np.argsort(-scores.cases[wrong], kind="stable")[:10]]
        rows = [[*(names[k] for k in scores.cells[i]), amount(scores.cases[i])] for i in worst]
        return "Commonest confusions (--json has the whole matrix)\n" + table(
            [["actual", "predicted", "cases"], *rows]
        )
    heads = names[:-1]
    if sum(len(name) + 2 for name in heads) + max(map(len, heads)) > WIDTH:
        heads = [f"({chr(ord('a') + k)})" for k in range(len(heads))]
        names[:-1] = [f"{head} {name}" for head, name in zip(heads, names, strict=False)]
    rows = [[name, *map(amount, row)] for name, row in zip(names, scores.confusion, strict=False)]
    return "Confusion matrix\n" + table([["actual \\ predicted", *heads], *rows])
