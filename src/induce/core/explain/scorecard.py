"""Scorecards as text."""

from collections.abc import Iterator

import numpy as np

from induce.core.errors import plural, printable
from induce.core.explain import text
from induce.core.explain.data import Names, Points, Scorecard
from induce.core.explain.scoring import Score, rule_of, titles_of

MOST_SCORES = 8  # side by side in a folded card


def _conditions(part: Points, names: Names) -> Iterator[tuple[str, int]]:
    """Each with its row of the points. What scores nothing is shown only among ranges."""
    feature = names.features[part.feature]
    name = printable(feature.name)
    edges = [text.value_of(feature, edge) for edge in part.edges.tolist()]
    if feature.categories is not None:
        yield from ((f"{name} = {edge}", i) for i, edge in enumerate(edges))
        if part.points[-1].any():
            yield f"any other {name}" if edges else f"any {name}", len(edges)
    elif not edges:
        yield f"any {name}", 0
    else:
        yield f"{name} <= {edges[0]}", 0
        yield from ((f"{edges[i - 1]} < {name} <= {edges[i]}", i) for i in range(1, len(edges)))
        yield f"{name} > {edges[-1]}", len(edges)


def _lines(
    card: Scorecard, names: Names, most: int | None
) -> tuple[list[tuple[str, list[str]]], int]:
    """The lines that fit, the base first, and how many do not. Only the first column is cut."""
    lines, hidden = [("to start", card.base)], 0
    for part in card.parts:
        some = [(condition, part.points[i]) for condition, i in _conditions(part, names)]
        room = len(some) if most is None else max(most - len(lines), 1)
        room = room if len(lines) == 1 or (room >= len(some) and not hidden) else 0
        lines, hidden = lines + some[:room], hidden + len(some[room:])
    size = np.median([abs(points).max() for _, points in lines])
    digits = 3 - int(np.floor(np.log10(np.clip(size or 1, 1e-9, 1)) + 0.999))

    def written(value: float) -> str:
        return f"{value:+.{digits}f}" if round(value, digits) else "0"

    return [(line, list(map(written, points.tolist()))) for line, points in lines], hidden


def write(card: Scorecard, names: Names, max_lines: int | None) -> str:
    lines, hidden = _lines(card, names, max_lines)
    heads = ["points"] if len(card.base) == 1 else list(map(printable, names.classes))
    shown = len(heads) if max_lines is None else MOST_SCORES
    rows = [[line, *points[:shown]] for line, points in [("", heads), *lines]]
    more = [plural(hidden, "more line")] * (hidden > 0)
    more += [plural(len(heads) - shown, "more class", "more classes")] * (len(heads) > shown)
    return "\n".join(
        [
            rule_of(len(card.base), names),
            "a score is the sum of the points that apply; a missing value has none",
            text.table(rows),
            *([f"  [{'; '.join(more)}]"] if more else []),
        ]
    )


def scores_of(card: Scorecard, names: Names, max_lines: int | None) -> list[Score]:
    ((_, base), *lines), hidden = _lines(card, names, max_lines)
    titles = titles_of(len(base), names)[: None if max_lines is None else MOST_SCORES]
    return [
        Score(title, base[k], [(p[k], f"if {line}") for line, p in lines if p[k] != "0"], hidden)
        for k, title in enumerate(titles)
    ]
