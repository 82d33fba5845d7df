"""enclosing_ball beside OpenCV's minEnclosingCircle, and alone where OpenCV cannot go.

OpenCV takes float32, so its time on float64 includes the conversion. Quality is the least possible
radius as a share of the distance from a contender's centre to the farthest point. The former is
bounded from below here, in extended precision, and a radius of ours that is 1e-9 off is an error.
"""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Case, Contender
from induce import enclosing_ball

MILLION = 1_000_000
TOLERANCE = 1e-9


def _normal(random, n, d):
    return random.normal(size=(n, d))


def _sphere(random, n, d):
    X = _normal(random, n, d)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def _by(key, X):
    return X[key(*X.T).argsort()]


SHAPES = {
    "normal": _normal,
    "square": lambda random, n, d: random.random((n, d)),
    "disc": lambda random, n, d: _sphere(random, n, d) * random.random((n, 1)) ** (1 / d),
    "sphere": _sphere,
    "sphere, by angle": lambda *size: _by(np.arctan2, _sphere(*size)),
    "normal, by x": lambda *size: _by(lambda x, _: x, _normal(*size)),
    "normal, outwards": lambda *size: _by(np.hypot, _normal(*size)),
    "grid": lambda _, n, d: np.indices((round(n ** (1 / d)),) * d).reshape(d, -1).T,
}
FORMS = {
    "float32": partial(np.ascontiguousarray, dtype=np.float32),
    "float64": partial(np.ascontiguousarray, dtype=np.float64),
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
}
ARRAYS = "float32", "float64"
JOBS = [
    *((shape, MILLION, 2, form) for shape in SHAPES for form in ARRAYS),
    *(("normal", MILLION, 2, form) for form in ("pandas", "Polars")),
    *(("disc", n, 2, "float32") for n in (10, 1000, 100_000, 4 * MILLION, 16 * MILLION)),
    *(
        (shape, n, d, form)
        for n, d in [(MILLION, 3), (MILLION, 10), (MILLION, 20), (100_000, 300)]
        for shape, form in [("normal", "float64"), ("sphere", "float64"), ("sphere", "float32")]
    ),
]


def _opencv(points):
    return cv2.minEnclosingCircle(np.ascontiguousarray(points, np.float32))


def _reach(X, center):
    return max(
        np.linalg.norm(part - np.float64(center), axis=1).max() for part in np.array_split(X, 10)
    )


def _least_radius(X, ball):
    support, weights = np.longdouble(X[ball.support]), np.longdouble(ball.evidence.weights)
    mean = np.average(support, axis=0, weights=weights)
    return float(np.sqrt(np.average(np.square(support - mean).sum(axis=1), weights=weights)))


def cases(only: str) -> Iterator[Case]:
    for shape, n, d, form in JOBS:
        name = (
            f"ball: {shape.replace('sphere', 'circle') if d == 2 else shape}, {n:,} x {d}, {form}"
        )
        if only not in name:
            continue
        points = FORMS[form](SHAPES[shape](np.random.default_rng(0), n, d))
        X, ball = np.asarray(points), enclosing_ball(points)
        least, reach = _least_radius(X, ball), _reach(X, ball.center)
        if (
            ball.evidence.weights.min() < 0
            or np.ptp([least, reach, ball.radius]) > TOLERANCE * least
        ):
            raise AssertionError(f"{name}: radius {ball.radius} is not {least} to {reach}")
        contenders = [Contender("induce", partial(enclosing_ball, points), least / reach)]
        if d == 2:
            quality, target = least / _reach(X, _opencv(points)[0]), 3 if n == MILLION else None
            contenders.append(Contender("OpenCV", partial(_opencv, points), quality, target))
        yield Case(name, contenders, TOLERANCE)
