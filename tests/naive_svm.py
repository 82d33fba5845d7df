"""The support vector machine by its definition, in float64, by an interior-point method."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist


def gram(A, B, kernel="rbf", gamma=1.0, degree=3, coef0=0.0):
    if kernel == "rbf":
        return np.exp(-gamma * cdist(A, B, "sqeuclidean"))
    if kernel == "linear":
        return A @ B.T
    products = gamma * A @ B.T + coef0
    return products**degree if kernel == "poly" else np.tanh(products)


def dual_objective(K, beta):
    """`beta` is y * alpha."""
    return abs(beta).sum() - beta @ K @ beta / 2


def solve(K, y, bounds):
    """Maximise the dual over 0 <= alpha <= bounds with y.alpha = 0. Returns y * alpha and b."""
    Q, n = K * np.outer(y, y), len(y)
    alpha, room, low, high, b = bounds / 2, bounds / 2, np.ones(n), np.ones(n), 0.0
    for _ in range(200):
        gap = alpha @ low + room @ high
        if gap < 1e-10 * alpha.sum() and abs(Q @ alpha - 1 + b * y - low + high).max() < 1e-6:
            return y * alpha, b
        target = 0.1 * gap / (2 * n)
        factor = cho_factor(Q + np.diag(low / alpha + high / room + 1e-13 * Q.diagonal()))
        pull = 1 - Q @ alpha - b * y + target / alpha - target / room
        free, tilt = cho_solve(factor, np.column_stack([pull, y])).T
        db = (y @ free + y @ alpha) / (y @ tilt)
        step = free - db * tilt
        steps = [
            step,
            -step,
            (target - low * step) / alpha - low,
            (target + high * step) / room - high,
        ]
        now = [alpha, room, low, high]
        length = 1 / max(1, *((-d / x).max() / 0.99 for d, x in zip(steps, now, strict=True)))
        alpha, room, low, high = (x + length * d for d, x in zip(steps, now, strict=True))
        b += length * db
    raise AssertionError("the reference did not converge")


def duals(model, K):
    """Each pair's dual objective, from a fitted estimator. K is over its support vectors."""
    coef = model.dual_coef_.toarray() if hasattr(model.dual_coef_, "toarray") else model.dual_coef_
    label = np.repeat(np.arange(len(model.n_support_)), model.n_support_)
    found = []
    for i, j in zip(*np.triu_indices(len(model.n_support_), 1), strict=True):
        beta = np.where(label == i, coef[j - 1], np.where(label == j, coef[i], 0))
        used = np.flatnonzero(beta)
        found.append(dual_objective(K(used), beta[used]))
    return np.array(found)
