"""A ball, and the proof that none much smaller holds the same points."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from induce.core import frames
from induce.core.arrays import Floats, Longs
from induce.core.blocks import Threads
from induce.core.errors import InputError, listing, plural, printable, shown
from induce.core.explain.text import number
from induce.core.state import State, array_of, require
from induce.core.steps import cut_short
from induce.geometry.distances import LARGEST, distances_from
from induce.geometry.points import Names, check_values, read_points

FINEST = 1e-12  # tolerance; well above the rounding of the bounds themselves

_LINES = 40  # of a printed ball
_MOST_SHOWN = 6  # coordinates of each support point


@dataclass(frozen=True, eq=False)
class BallEvidence:
    """The least possible radius lies between `lower_bound` and `upper_bound`.

    From any centre, the weighted mean squared distance to `points` is at least their weighted
    variance, so one of them is at least the root of that away. This is the lower bound.
    """

    points: Floats = field(repr=False)  # the support, a row each
    weights: Floats = field(repr=False)  # positive, with sum 1; weights @ points is the centre
    lower_bound: float
    upper_bound: float  # from the centre to the farthest of all the points
    n_points: int
    passes: int  # over all the points
    stopped_by: str | None = None

    @property
    def gap(self) -> float:
        """The most by which the radius could shrink, as a share of itself."""
        return 1 - self.lower_bound / self.upper_bound if self.upper_bound else 0.0

    def __str__(self) -> str:
        gap = FINEST if self.gap <= FINEST else min(1.05 * self.gap, 1)  # never rounded down
        return (
            f"{plural(len(self.points), 'support point')}; the radius is the least possible, "
            f"within a relative {gap:.2g}{cut_short(self.stopped_by)}"
        )


@dataclass(frozen=True, eq=False)
class Ball:
    """What `enclosing_ball` found. No point is farther than `radius` from `center`."""

    center: Floats
    radius: float
    support: Longs  # ascending indices of the points that fix the ball; at most d + 1
    evidence: BallEvidence = field(repr=False)
    columns: Names = None  # if the points had names for them

    @property
    def holds(self) -> str:
        return f"the coordinates of {plural(len(self.support), 'support point')}"

    def distances(self, points: Any, *, n_jobs: int | None = None) -> Floats:
        """From the centre to each point. A frame's columns are taken by name, if the ball's are."""
        if self.columns and frames.is_frame(points):
            labels = {str(label): label for label in points.columns}
            if absent := [name for name in self.columns if name not in labels]:
                raise InputError(f"The frame lacks the ball's columns {listing(absent)}.")
            if tuple(map(str, points.columns)) != self.columns:
                points = points[[labels[name] for name in self.columns]]
        X, names = read_points(points)
        if X.n_columns != len(self.center):
            has, have = plural(len(self.center), "dimension"), f"{X.n_columns:,}"
            raise InputError(f"The ball has {has}, but these points have {have}.")
        check_values(X, names)
        return distances_from(X, self.center, Threads(n_jobs))

    def explain(
        self, format: str = "text", *, max_lines: int | None = None, table: str = "data"
    ) -> str:
        """The radius, the centre and the support, as text. It takes what any `explain` does."""
        if format != "text":
            raise InputError(f"A ball can be shown only as text, not as {shown(format)}.")
        d, evidence = len(self.center), self.evidence
        names = [printable(name) for name in self.columns or (f"x{j}" for j in range(d))]
        width = max(map(len, names))
        center = [f"{n:<{width}} = {number(x)}" for n, x in zip(names, self.center, strict=True)]
        support = []
        for i in np.argsort(-evidence.weights.round(9), kind="stable"):
            values = ", ".join(map(number, evidence.points[i, :_MOST_SHOWN]))
            support.append(
                f"data row {self.support[i] + 1:,} (weight {evidence.weights[i]:.3g}): "
                f"{values}{', ...' * (d > _MOST_SHOWN)}"
            )
        most = None if max_lines is None else max(1, max_lines // 2 - 3)
        return "\n".join(
            [
                f"radius {number(self.radius)}",
                "centre:",
                *_folded(center, most, "more column"),
                "the centre is the weighted mean of the support points:",
                *_folded(support, most, "more support point"),
            ]
        )

    def __str__(self) -> str:
        points, d = plural(self.evidence.n_points, "point"), plural(len(self.center), "dimension")
        return (
            f"A ball around {points} in {d}\n\n{self.explain(max_lines=_LINES)}\n\n{self.evidence}"
        )

    def to_json(self) -> dict[str, Any]:
        state = self.to_state()
        state["evidence"] = _plain(state["evidence"]) | {"gap": self.evidence.gap}
        return _plain(state)

    def to_state(self) -> State:
        return vars(self) | {"evidence": dict(vars(self.evidence))}

    @classmethod
    def from_state(cls, state: State) -> Self:
        proof, columns, radius = state["evidence"], state["columns"], state["radius"]
        center = array_of(state, "center", np.float64, None)
        support = array_of(state, "support", np.int64, None)
        evidence = BallEvidence(
            **proof
            | {"points": array_of(proof, "points", np.float64, len(support), len(center))}
            | {"weights": array_of(proof, "weights", np.float64, len(support))}
        )
        require(len(center) and len(support), "the ball is empty")
        require(abs(np.vstack([center, evidence.points])) <= 2 * LARGEST, "a value is not finite")
        require(support >= 0, "a row is negative")
        require((evidence.weights > 0) & (evidence.weights <= 1), "a weight is out of range")
        require(math.isclose(evidence.weights.sum(), 1), "the weights do not sum to 1")
        require(
            0 <= evidence.lower_bound <= evidence.upper_bound == radius < math.inf, "bad radius"
        )
        require([isinstance(n, int) for n in (evidence.n_points, evidence.passes)], "bad count")
        require(isinstance(evidence.stopped_by, str | None), "bad reason for stopping")
        if columns is not None:
            require(len(columns) == len(center), "the columns do not match the centre")
            require([isinstance(name, str) for name in columns], "a column has no name")
        return cls(center, radius, support, evidence, columns and tuple(columns))


def _folded(lines: list[str], most: int | None, noun: str) -> list[str]:
    hidden = len(lines) - len(kept := lines[:most])
    return [f"  {line}" for line in kept + [f"[{plural(hidden, noun)}]"] * (hidden > 0)]


def _plain(state: State) -> dict[str, Any]:
    return {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in state.items()}
