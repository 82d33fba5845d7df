"""The ball against exact arithmetic. These run with the compiler off too."""

import math

import naive_ball
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from induce import enclosing_ball
from induce.geometry import clarkson, distances, welzl
from induce.geometry.simplex import empty_simplex

SEEDS = st.integers(0, 2**32)
LAYOUTS = [np.array, np.asfortranarray, np.float32, lambda X: np.asfortranarray(X, np.float32)]


def few_points(random):
    """Small whole numbers, so that points repeat, line up and share circles."""
    d = random.integers(1, 5)
    n = random.integers(1, [9, 9, 8, 7][d - 1])
    return random.integers(random.choice([2, 3, 5, 1000]), size=(n, d)) * 1.0


def assert_smallest(ball, X):
    center, square = naive_ball.smallest_ball(X)
    assert ball.radius == pytest.approx(math.sqrt(square), rel=1e-13, abs=0)
    np.testing.assert_allclose(ball.center, np.float64(center), 1e-14, 1e-12 * ball.radius)


@given(seed=SEEDS, layout=st.sampled_from(LAYOUTS), by_welzl=st.booleans())
def test_a_few_points(seed, layout, by_welzl):
    X = few_points(np.random.default_rng(seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(welzl, "MOST_DIMENSIONS", 4 * by_welzl)
        ball = enclosing_ball(layout(X), seed=seed)
    assert_smallest(ball, X)
    assert ball.distances(layout(X)).max() == pytest.approx(ball.radius, rel=1e-15)


@given(seed=SEEDS)
def test_welzl_alone(seed):
    """In a whole search, pivoting would mend its mistakes unseen."""
    X = few_points(np.random.default_rng(seed))
    X /= 2.0 ** math.frexp(X.max())[1]
    s = empty_simplex(*X.shape)
    assert welzl.welzl(s, X, np.arange(len(X)), 1e-12)
    center = np.float64(naive_ball.smallest_ball(X)[0])
    np.testing.assert_allclose(s.center, center, atol=1e-12)
    np.testing.assert_allclose(
        s.weights[: s.size[0]] @ X[s.vertices[: s.size[0]]], center, 0, 1e-12
    )


@given(seed=SEEDS, layout=st.sampled_from(LAYOUTS))
def test_a_few_points_hidden_among_many(seed, layout):
    """Midpoints change nothing. Samples and blocks are made small, so that every round is met."""
    random = np.random.default_rng(seed)
    corners = few_points(random)
    between = corners[random.integers(len(corners), size=(300, 4))].mean(axis=1)
    X = random.permutation(np.vstack([corners, between]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clarkson, "_CACHED", random.choice([1, 1000]))
        patch.setattr(clarkson, "_WORK", random.choice([1, 1 << 20]))
        patch.setattr(clarkson, "_MOST_ROUNDS", random.choice([1, 200]))
        patch.setattr(distances, "_BLOCK", 100)
        assert_smallest(enclosing_ball(layout(X), seed=seed), corners)


@given(seed=SEEDS)
def test_the_proof_holds_in_exact_arithmetic(seed):
    random = np.random.default_rng(seed)
    X = random.integers(-1, 2, (random.integers(2, 30), random.integers(4, 13))) * 0.1
    ball = enclosing_ball(X, seed=seed)
    (center,) = naive_ball.exact([ball.center])
    upper = max(naive_ball.square(point, center) for point in naive_ball.exact(X))
    lower = naive_ball.variance(X[ball.support], ball.evidence.weights)
    assert (ball.evidence.weights > 0).all()
    assert [ball.evidence.lower_bound, ball.radius, math.sqrt(lower)] == pytest.approx(
        [math.sqrt(upper)] * 3, rel=1e-13, abs=0
    )
