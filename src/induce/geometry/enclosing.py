"""`enclosing_ball`"""

import math
from dataclasses import dataclass
from typing import Any

from induce.core import settings
from induce.core.blocks import Threads
from induce.core.steps import Callback, Steps
from induce.geometry.ball import FINEST, Ball, BallEvidence
from induce.geometry.clarkson import Clarkson
from induce.geometry.distances import distances_from
from induce.geometry.kept import Kept
from induce.geometry.points import check_values, read_points


@dataclass(frozen=True)
class Options:
    tol: float
    seed: int

    def __post_init__(self) -> None:
        tolerance = settings.number(f"from {FINEST:g} to below 1", lambda tol: FINEST <= tol < 1)
        settings.check(self, tol=tolerance, seed=settings.whole(0))


def enclosing_ball(
    points: Any,
    *,
    tol: float = FINEST,
    seed: int = 0,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
) -> Ball:
    """The smallest ball that holds every point, with the proof.

    >>> ball = enclosing_ball([(0, 0), (6, 0), (0, 8), (2, 2)])
    >>> ball.center.tolist(), ball.radius, ball.support.tolist()
    ([3.0, 4.0], 5.0, [1, 2])

    Parameters
    ----------
    points : a row each, as an array, a list, a sparse matrix, or a pandas or Polars frame.
    tol : by how much the radius may exceed the least possible, as a share of itself.
    seed : for the samples. The ball is unique, but among ties its support is not.
    time_limit : seconds. A ball that is cut short still holds every point, but may be too large.
    callback : is given each `Step`, and stops the search by returning True. A snapshot is a
        `Round` of Clarkson's algorithms.
    """
    options, steps, executor = Options(tol, seed), Steps(callback, time_limit), Threads(n_jobs)
    X, names = read_points(points)
    kept = Kept(X, names)
    search = Clarkson(kept, float(options.tol), options.seed, steps, executor)
    center, radius = search.outer()
    if not radius < math.inf:  # cut short before it met a point that is bad, or very far away
        check_values(X, names)
        radius = float(distances_from(X, center, executor).max())
    places, weights = kept.support()
    lower = min(kept.lower_bound(), radius)
    stopped_by = steps.stopped if radius - lower > options.tol * radius else None
    evidence = BallEvidence(
        kept.values[places], weights, lower, radius, X.n_rows, search.passes, stopped_by
    )
    return Ball(center, radius, kept.rows[places], evidence, names)
