"""The smallest enclosing ball by its definition, in exact arithmetic."""

import itertools
from fractions import Fraction


def exact(points):
    return [[Fraction(float(x)) for x in point] for point in points]


def square(a, b):
    return sum((x - y) ** 2 for x, y in zip(a, b, strict=True))


def mean(points, weights):
    columns = zip(*points, strict=True)
    return [sum(w * x for w, x in zip(weights, c, strict=True)) / sum(weights) for c in columns]


def circumcenter(points):
    """The point of their affine hull that is equally far from all; None if they are dependent."""
    base, *others = points
    # Twice the edges' inner products, by the law of cosines, beside their squared lengths.
    rows = [
        [*(square(p, base) + square(q, base) - square(p, q) for q in others), square(p, base)]
        for p in others
    ]
    for i in range(len(rows)):
        if not rows[i][i]:
            return None
        pivot = rows[i] = [x / rows[i][i] for x in rows[i]]
        for k in set(range(len(rows))) - {i}:
            rows[k] = [x - rows[k][i] * y for x, y in zip(rows[k], pivot, strict=True)]
    weights = [row[-1] for row in rows]
    return mean(points, [1 - sum(weights), *weights])


def smallest_ball(points):
    """The centre and squared radius: the best circumcentre of any d + 1 points or fewer."""
    points = list(dict.fromkeys(map(tuple, exact(points))))
    sizes = range(1, len(points[0]) + 2)
    subsets = (subset for size in sizes for subset in itertools.combinations(points, size))
    centers = filter(None, map(circumcenter, subsets))
    reach, center = min((max(square(p, c) for p in points), c) for c in centers)
    return center, reach


def variance(points, weights):
    """No ball that holds the points has a smaller squared radius, whatever the weights >= 0."""
    points, (weights,) = exact(points), exact([weights])
    center = mean(points, weights)
    return sum(w * square(p, center) for w, p in zip(weights, points, strict=True)) / sum(weights)
