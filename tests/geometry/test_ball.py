import itertools
import json
import math
import pickle
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from helpers import python
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from induce import InduceWarning, InputError, enclosing_ball, load, save

TRIANGLE = np.array([(0.0, 0), (6, 0), (0, 8)])


def sphere(random, n, d):
    X = random.normal(size=(n, d))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def turned(random, X, d):
    return X @ np.linalg.qr(random.normal(size=(d, X.shape[1])))[0].T


def blurred(random, X):
    """By about as much as rounding or the tolerance, where ties are neither kept nor broken."""
    return X + 10 ** random.uniform(-16, -8) * random.normal(size=X.shape)


SHAPES = {
    "normal": lambda r, n, d: r.normal(size=(n, d)),
    "sorted": lambda r, n, d: np.sort(r.normal(size=(n, d)), axis=0),
    "heavy tails": lambda r, n, d: r.normal(size=(n, d)) * 10 ** r.uniform(-100, 100, (n, 1)),
    "sphere": sphere,
    "float32 sphere": lambda r, n, d: np.float32(sphere(r, n, d)),
    "blurred sphere": lambda r, n, d: blurred(r, sphere(r, n, d)),
    "part of a sphere": lambda r, n, d: abs(sphere(r, n, d)),
    "flat sphere": lambda r, n, d: blurred(r, turned(r, sphere(r, n, (d + 1) // 2), d)),
    "needle": lambda r, n, d: sphere(r, n, d) * 10 ** r.uniform(-9, 0, d),
    "grid": lambda r, n, d: r.integers(3, size=(n, d)) * 0.1,
    "cube": lambda r, n, d: turned(r, r.integers(2, size=(n, d)), d),
    "clusters": lambda r, n, d: blurred(r, sphere(r, d + 2, d)[r.integers(d + 2, size=n)]),
}


def assert_proved(ball, X, gap=1e-12):
    """Recompute both bounds. The centre's own rounding is allowed for."""
    X, evidence = np.float64(X), ball.evidence
    weights, rounding = evidence.weights, np.linalg.norm(np.spacing(ball.center))
    np.testing.assert_array_equal(evidence.points, X[ball.support])
    assert (np.diff(ball.support) > 0).all()
    assert len(ball.support) <= X.shape[1] + 1
    assert (weights.min() > 0, weights.sum()) == (True, pytest.approx(1, abs=1e-14))
    offsets = evidence.points - ball.center
    assert np.linalg.norm(weights @ offsets) <= 1e-13 * ball.radius + rounding
    lower = math.sqrt(weights @ np.square(offsets - weights @ offsets).sum(axis=1))
    upper = np.linalg.norm(X - ball.center, axis=1).max()
    claimed = evidence.lower_bound, evidence.upper_bound, ball.radius
    assert claimed == pytest.approx((lower, upper, upper), rel=1e-13, abs=0)
    assert upper - lower <= gap * upper + rounding


def same(a, b):
    return a.to_json() == b.to_json()


@pytest.mark.parametrize(
    ("points", "center", "radius"),
    [
        (TRIANGLE, [3, 4], 5),
        (TRIANGLE.repeat(10, axis=0), [3, 4], 5),
        ([(0, 0), (10, 0), (5, 1)], [5, 0], 5),
        ([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)], [0, 0, 0], 1),
        ([(7, -2)], [7, -2], 0),
        ([(0.1, 0.7)] * 5000, [0.1, 0.7], 0),
        ([[3], [-1], [2]], [1], 2),
        ([(3 * i, 4 * i) for i in range(1001)], [1500, 2000], 2500),
        (list(itertools.product(range(61), range(81))), [30, 40], 50),
        (list(itertools.product([0, 1], repeat=9)), [0.5] * 9, 1.5),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_round_answers_are_exact(points, center, radius, seed):
    ball = enclosing_ball(points, seed=seed)
    assert (ball.center.tolist(), ball.radius) == (center, radius)
    assert_proved(ball, points)


@pytest.mark.parametrize("d", [2, 20, 300])
def test_a_regular_simplex_needs_every_corner(d):
    ball = enclosing_ball(np.eye(d))
    assert ball.radius == pytest.approx(math.sqrt(1 - 1 / d), rel=1e-13)
    np.testing.assert_allclose([ball.center, ball.evidence.weights], 1 / d, rtol=1e-11)


@pytest.mark.parametrize("d", [2, 3, 10, 20])
def test_against_a_general_optimiser(d):
    X = np.random.default_rng(d).normal(size=(100, d))
    holds = {"type": "ineq", "fun": lambda v: v[0] - np.linalg.norm(X - v[1:], axis=1)}
    best = minimize(lambda v: v[0], [20, *X[0]], constraints=holds, method="SLSQP", tol=1e-12).x
    ball = enclosing_ball(X)
    assert ball.radius == pytest.approx(best[0], rel=1e-9)
    np.testing.assert_allclose(ball.center, best[1:], atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@given(seed=st.integers(0, 2**32))
def test_every_ball_is_proved(shape, seed):
    random = np.random.default_rng(seed)
    n, d = int(10 ** random.uniform(0, 3.7)), random.choice([1, 2, 2, 3, 3, 5, 10, 20])
    X = SHAPES[shape](random, n, d)
    assert_proved(enclosing_ball(X, seed=seed), X)


@pytest.mark.parametrize(
    ("shape", "n"), [("normal", 5000), ("cube", 5000), ("float32 sphere", 800)]
)
def test_hundreds_of_dimensions(shape, n):
    X = SHAPES[shape](np.random.default_rng(0), n, 300)
    assert_proved(enclosing_ball(X), X)


def test_a_loose_tolerance_is_kept_to():
    X = SHAPES["part of a sphere"](np.random.default_rng(0), 5000, 50)
    assert_proved(ball := enclosing_ball(X, tol=0.05), X, gap=0.05)
    assert ball.evidence.lower_bound < enclosing_ball(X).radius < ball.radius


@pytest.mark.parametrize("shape", ["normal", "sorted", "float32 sphere", "grid"])
def test_a_few_passes_suffice(shape):
    X = SHAPES[shape](np.random.default_rng(0), 300_000, 2)
    balls = [enclosing_ball(X, seed=seed) for seed in range(20)]
    assert max(ball.evidence.passes for ball in balls) <= 4
    assert [ball.radius for ball in balls] == pytest.approx([balls[0].radius] * 20, rel=1e-12)
    assert_proved(balls[0], X)


@pytest.mark.parametrize("scale", [1e-310, 1e-300, 1e-160, 1e-6, 1e160, 1e298])
@pytest.mark.parametrize(("d", "order"), [(2, "C"), (2, "F"), (3, "C"), (20, "C")])
def test_no_tolerance_is_absolute(scale, d, order):
    X = np.random.default_rng(0).normal(size=(5000, d)).copy(order)
    ball, scaled = enclosing_ball(X), enclosing_ball(X * scale)
    assert scaled.radius / scale == pytest.approx(ball.radius, rel=1e-12)
    np.testing.assert_allclose(scaled.center / scale, ball.center, atol=1e-11)
    assert scaled.distances(X * scale).max() / scale == pytest.approx(ball.radius, rel=1e-12)


@pytest.mark.parametrize("offset", [1e6, 1e9, 2.0**45])
def test_far_from_the_origin_only_the_centre_is_rounded(offset):
    X = np.random.default_rng(0).integers(-100, 100, (20_000, 3)) * 1.0
    near, far = enclosing_ball(X), enclosing_ball(X + offset)
    assert far.evidence.lower_bound == pytest.approx(near.radius, rel=1e-12)
    np.testing.assert_allclose(far.center - offset, near.center, 0, np.spacing(offset))
    assert_proved(far, X + offset)


@pytest.mark.parametrize(("spread", "outlier"), [(0, 1e-300), (0, 1e300), (1e-200, 1e200)])
@pytest.mark.parametrize("stop", [False, True])
def test_one_outlier_of_another_magnitude(spread, outlier, stop):
    X = spread * np.random.default_rng(0).normal(size=(100_000, 2))
    X[777, 0] = outlier
    ball = enclosing_ball(X, callback=lambda _: stop)
    assert ball.radius == pytest.approx(outlier if stop else outlier / 2, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.float16,
        np.uint8,
        np.longdouble,
        np.asfortranarray,
        np.ma.array,
        scipy.sparse.csr_array,
        pl.DataFrame,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pl.DataFrame(X).cast(pl.Decimal(10, 2)),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: X.repeat(2, axis=1)[::-1, ::2],
        lambda X: np.broadcast_to(X, X.shape),  # read-only
        lambda X: np.int32(X)[:, None],  # an OpenCV contour
    ],
)
def test_forms_of_input(form):
    ball = enclosing_ball(form(X := TRIANGLE.copy()))
    assert (ball.center.tolist(), ball.radius) == ([3, 4], 5)
    np.testing.assert_array_equal(X, TRIANGLE)


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_frame_names_the_columns(frame):
    ball = enclosing_ball(frame({"east": [0, 6, 0], "north": [0.0, 0, 8]}))
    assert "east  = 3\n  north = 4" in ball.explain()
    new = frame({"name": ["a", "b"], "north": [4, 16], "east": [3, 8]})
    assert ball.distances(new).tolist() == [0, 13]
    with pytest.raises(InputError, match="lacks the ball's columns 'north'"):
        ball.distances(frame({"east": [1], "up": [2]}))
    with pytest.raises(InputError, match="2 dimensions, but these points have 3"):
        ball.distances([[1, 2, 3]])


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ([], {}, "no points"),
        (np.empty((3, 0)), {}, "no points"),
        (pl.DataFrame(), {}, "no points"),
        ([1, 2, 3], {}, r"reshape\(-1, 1\)"),
        (np.ones((2, 2, 2)), {}, "a row each"),
        ([(1, 2), (3,)], {}, "of one length"),
        ("points.csv", {}, "read_table"),
        ([[1j]], {}, "real numbers"),
        ([(1, 2), (3, None)], {}, "index 1 has nan in column 1"),
        (np.ma.masked_equal(TRIANGLE, 6), {}, "index 1 has nan in column 0"),
        ([(1, 2), (-1e308, 1e308)], {}, r"within ±1e\+300"),
        (pl.DataFrame({"x": [1, None]}), {}, "index 1 has nan in column 'x'"),
        (pd.DataFrame({"x": [1], "name": ["a"]}), {}, "Drop or convert 'name'"),
        (scipy.sparse.eye_array(100_000), {}, "the limit is 134,217,728"),
        (np.broadcast_to(1.0, (20_000, 20_000)), {}, "the limit is 134,217,728"),
        (TRIANGLE, {"tol": 0}, "tol must be from 1e-12"),
        (TRIANGLE, {"seed": -1}, "seed must be"),
        (TRIANGLE, {"n_jobs": 0}, "n_jobs must be"),
        (TRIANGLE, {"time_limit": 0}, "time_limit must be"),
    ],
)
def test_bad_input(points, options, message):
    with pytest.raises(InputError, match=message):
        enclosing_ball(points, **options)


@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("d", "dtype"), [(2, "f4"), (3, "f8"), (7, "f8")])
@pytest.mark.parametrize("stop", [False, True])
def test_one_bad_value_among_many_is_found(bad, d, dtype, stop):
    X = np.random.default_rng(0).normal(size=(50_000, d)).astype(dtype)
    X[31_415, 1] = bad
    with pytest.raises(InputError, match=r"index 31415 has \S+ in column 1"):
        enclosing_ball(X, callback=lambda _: stop)


def test_threads_change_nothing():
    X = SHAPES["float32 sphere"](np.random.default_rng(0), 600_000, 3)
    with ThreadPoolExecutor(3) as pool:
        one, *others = pool.map(lambda n: enclosing_ball(X, n_jobs=n), [1, 2, 64])
    assert all(same(one, other) for other in others)


def test_a_snapshot_of_each_round():
    X, steps = np.random.default_rng(0).normal(size=(20_000, 2)), []

    def watch(step):
        steps.append(step)

    unwatched = enclosing_ball(X, callback=watch)
    assert {step.snapshot for step in steps} == {None}
    steps.clear()
    watch.snapshots = True
    assert same(ball := enclosing_ball(X, callback=watch), unwatched)
    rounds, fractions = [s.snapshot for s in steps], [s.fraction for s in steps]
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)
    assert {r.algorithm for r in rounds} == {"inner", "outer"}
    pool = np.arange(len(X))
    for r in reversed(rounds):
        assert r.radius == pytest.approx(enclosing_ball(X[r.sample]).radius, rel=1e-12)
        assert set(r.support) <= set(r.sample)
        outside = np.flatnonzero(np.linalg.norm(X - r.center, axis=1) > r.radius * (1 + 1e-9))
        pool = r.sample if r.algorithm == "outer" else pool
        expected = outside if r.algorithm == "outer" else np.intersect1d(outside, pool)
        np.testing.assert_array_equal(r.violators, expected)
    assert rounds[-1].center.tolist() == ball.center.tolist()


@pytest.mark.parametrize(
    ("stop", "why"),
    [({"callback": lambda _: True}, "the callback"), ({"time_limit": 1e-9}, "the time limit")],
)
@pytest.mark.parametrize("d", [2, 100])
def test_a_ball_that_is_cut_short_still_holds_every_point(stop, why, d):
    X = np.random.default_rng(0).normal(size=(10_000, d))
    assert_proved(ball := enclosing_ball(X, **stop), X, gap=ball.evidence.gap + 1e-12)
    assert ball.evidence.lower_bound < enclosing_ball(X).radius < ball.radius
    claim, ending = str(ball.evidence).split("relative ")[1].split("; ")
    assert (float(claim) >= ball.evidence.gap, ending) == (True, f"cut short by {why}")
    assert enclosing_ball(TRIANGLE, **stop).evidence.stopped_by is None  # it came too late


def test_ctrl_c_is_heard_among_the_pivots():
    steps = []

    def press(step):
        steps.append(step)
        signal.raise_signal(signal.SIGINT)

    press.snapshots = True
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            enclosing_ball(np.eye(1000), callback=press)
    finally:
        signal.signal(signal.SIGINT, before)
    assert [step.snapshot for step in steps] == [None]  # before the first round had ended


def test_a_second_process_compiles_nothing_and_imports_little():
    enclosing_ball(np.random.default_rng(0).normal(size=(1000, 2)))
    code = """
        import logging, sys, numpy as np, induce
        logging.basicConfig(stream=sys.stdout)
        logging.getLogger("induce.compile").setLevel(logging.INFO)
        for X in np.random.default_rng(0).normal(size=(3, 1000, 5)):
            induce.enclosing_ball(np.float32(X[:, :2]), tol=np.float32(0.1))
            induce.enclosing_ball(X.copy("F")).distances(X)
        print({"sklearn", "polars", "pandas"} & set(sys.modules))
    """
    assert python(code) == "set()"


def test_a_long_explanation_is_folded():
    ball = enclosing_ball(np.eye(100))
    assert len(ball.explain().splitlines()) == 203
    assert len((text := ball.explain(max_lines=20)).splitlines()) <= 20
    assert ("[93 more columns]" in text, "[93 more support points]" in text) == (True, True)
    with pytest.raises(InputError, match="only as text"):
        ball.explain("sql")


def saved(folder):
    X = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 3)))
    with pytest.warns(InduceWarning, match="holds the coordinates of . support points"):
        save(ball := enclosing_ball(X), folder / "ball")
    return ball, folder / "ball"


def test_a_ball_comes_back_whole(tmp_path):
    ball, path = saved(tmp_path)
    for copy in load(path), pickle.loads(pickle.dumps(ball)):
        assert (same(copy, ball), str(copy), copy.columns) == (True, str(ball), ball.columns)


def test_format_1_still_opens():
    ball = load(Path(__file__).parents[1] / "workflows/saved/format-1-Ball.induce")
    assert (ball.center.tolist(), ball.radius, ball.columns) == ([3, 4], 5, ("east", "north"))
    assert (ball.support.tolist(), ball.evidence.weights.tolist()) == ([1, 2], [0.5, 0.5])


def test_an_edited_ball_is_refused_or_works(tmp_path):
    with zipfile.ZipFile(saved(tmp_path)[1]) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    state, refused = json.loads(parts["manifest.json"])["state"], set()
    places = [*state, *state["evidence"]]
    for name, value in itertools.product(places, [None, -1, "x", [], {}, [[1]], 0.5, math.nan]):
        manifest = json.loads(parts["manifest.json"])
        (manifest["state"] if name in state else manifest["state"]["evidence"])[name] = value
        with zipfile.ZipFile(tmp_path / "edited", "w") as archive:
            for member, content in (parts | {"manifest.json": json.dumps(manifest)}).items():
                archive.writestr(member, content)
        try:
            ball = load(tmp_path / "edited")
        except InputError:
            refused.add(name)
        else:
            assert str(ball)
            assert ball.distances(np.eye(3)).shape == (3,)
    assert refused == set(places)
