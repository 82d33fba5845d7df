"""The support of a ball: affinely independent points, all equally far from the centre.

The centre is a weighted mean of these vertices. While no weight is negative, no smaller ball holds
them. The edges from the first vertex are kept as a QR factorisation, so that a vertex comes or
goes in O(d * size).
"""

import math
from typing import NamedTuple

import numpy as np

from induce.core.arrays import Floats, Longs
from induce.core.kernel import inner, kernel
from induce.core.vector import add_scaled, copy, dot, part
from induce.geometry.distances import square_between


class Simplex(NamedTuple):
    """Each array has room for one more vertex than there can be: the candidate."""

    size: Longs  # (1,) how many vertices
    vertices: Longs  # rows of the points
    weights: Floats
    center: Floats  # (d,)
    axes: Floats  # (room, d) orthonormal; vertex i adds axis i - 1
    edges: Floats  # (room, room) from vertex 0 to vertex i, along the first i axes
    shares: Floats  # the weights that give the candidate's foot in the vertices' affine hull


def empty_simplex(n: int, d: int) -> Simplex:
    room = min(n, d + 1) + 1
    counts = np.zeros(1, np.int64), np.empty(room, np.int64)
    factors = np.empty((room, d)), np.empty((room, room))
    return Simplex(*counts, np.empty(room), np.empty(d), *factors, np.empty(room))


@kernel
def start_at(s: Simplex, points: Floats, p: int) -> None:
    """The ball of one point."""
    s.size[0], s.vertices[0], s.weights[0] = 1, p, 1.0
    copy(points[p], s.center, len(s.center))


@inner
def square_to(s: Simplex, points: Floats, p: int) -> float:
    return square_between(points[p], s.center, 1.0)


@inner
def squared_radius(s: Simplex, points: Floats) -> float:
    return square_to(s, points, s.vertices[0])


@kernel
def project(s: Simplex, points: Floats, p: int) -> float:
    """Make p the candidate. Returns its squared height above the vertices' affine hull.

    The perpendicular is left in the next free axis, and its foot in `shares`.
    """
    k, d = s.size[0], len(s.center)
    rise, edge, point, base = s.axes[k - 1], s.edges[k], points[p], points[s.vertices[0]]
    for j in range(d):
        rise[j] = point[j] - base[j]
    for i in range(k - 1):
        edge[i] = 0.0
    for _ in range(2):  # twice is enough to keep Gram-Schmidt orthogonal
        for i in range(k - 1):
            along = dot(s.axes[i], rise)
            edge[i] += along
            add_scaled(rise, -along, s.axes[i])
    rest = part(s.shares, 1, k - 1)
    copy(edge, rest, k - 1)
    s.shares[0] = 1.0
    for i in range(k - 1, 0, -1):
        s.shares[i] /= s.edges[i, i - 1]
        s.shares[0] -= s.shares[i]
        add_scaled(rest, -s.shares[i], part(s.edges[i], 0, i - 1))
    return dot(rise, rise) if k < len(s.vertices) - 1 else 0.0


@kernel
def shift(s: Simplex, weight: float) -> None:
    """Hand `weight` to the candidate. The centre rises, and stays equally far from each vertex.

    The candidate's square, less the vertices', falls by 2 * weight * its squared height.
    """
    k = s.size[0]
    add_scaled(s.weights, -weight, part(s.shares, 0, k))
    add_scaled(s.center, weight, s.axes[k - 1])


@inner
def admit(s: Simplex, p: int, squared_height: float, weight: float) -> None:
    """Make a vertex of the candidate."""
    k, height = s.size[0], math.sqrt(squared_height)
    axis = s.axes[k - 1]
    for j in range(len(axis)):
        axis[j] /= height
    s.size[0], s.vertices[k], s.weights[k], s.edges[k, k - 1] = k + 1, p, weight, height


@inner
def dismiss(s: Simplex, gone: int) -> None:
    """Remove a vertex. Givens rotations make the edges triangular again."""
    k = s.size[0] = s.size[0] - 1
    base = s.edges[1, 0] if gone == 0 else 0.0  # the next vertex, where the edges now start
    for i in range(gone, k):
        s.vertices[i], s.weights[i] = s.vertices[i + 1], s.weights[i + 1]
        copy(s.edges[i + 1], s.edges[i], i + 1)
        s.edges[i, 0] -= base
    for i in range(max(gone, 1), k):
        length = math.hypot(s.edges[i, i - 1], s.edges[i, i])
        cos, sin = s.edges[i, i - 1] / length, s.edges[i, i] / length
        for later in range(i, k):
            a, b = s.edges[later, i - 1], s.edges[later, i]
            s.edges[later, i - 1], s.edges[later, i] = cos * a + sin * b, cos * b - sin * a
        u, v = s.axes[i - 1], s.axes[i]
        for j in range(len(u)):
            u[j], v[j] = cos * u[j] + sin * v[j], cos * v[j] - sin * u[j]
