"""The linear learners, as their definitions read. Each row of X ends with its constant."""

import numpy as np
from scipy.optimize import minimize


def signs(y):
    """A row of +1 and -1 for each hyperplane."""
    classes = np.unique(y)
    return np.where(y == (classes if len(classes) > 2 else classes[1:])[:, None], 1.0, -1.0)


def perceptron(X, y, passes, eta=1.0, l1=0.0, l2=0.0):
    """The weights after each row, and the places in that list of the mistakes."""
    w, paid, history, mistakes = np.zeros(X.shape[1]), np.zeros(X.shape[1]), [], []

    def truncate(columns):
        owed = len(history) * eta * l1
        for j in columns:
            new = max(w[j] - owed - paid[j], 0) if w[j] > 0 else min(w[j] + owed - paid[j], 0)
            w[j], paid[j] = new, paid[j] + new - w[j]

    for _ in range(passes):
        before = len(mistakes)
        for x, sign in zip(X, y, strict=True):
            truncate(np.flatnonzero(x[:-1]) if l1 else [])
            wrong = sign * (w @ x) <= 0
            w[:-1] *= 1 - eta * l2
            if wrong:
                w += eta * sign * x
                mistakes.append(len(history))
            history.append(w.copy())
        truncate(range(len(w) - 1) if l1 else [])
        history[-1] = w.copy()
        if len(mistakes) == before:
            break
    return np.array(history), mistakes


def pocket(X, y, passes):
    """Of zero, each pass's longest-lived weights and the last, the first with fewest errors."""
    history, mistakes = perceptron(X, y, passes)
    before, candidates = np.vstack([0 * X[0], history]), [0 * X[0]]
    for start in range(0, len(history), len(y)):
        ends = [t for t in mistakes if start <= t < start + len(y)] + [start + len(y)]
        candidates.append(before[ends[np.diff([start - 1, *ends]).argmax()]])
    return min([*candidates, history[-1]], key=lambda w: (y * (X @ w) <= 0).sum())


def objective(w, X, y, costs, penalty="l2", loss="squared_hinge"):
    shortfall = np.maximum(1 - y * (X @ w), 0)
    size = np.abs(w).sum() if penalty == "l1" else w @ w / 2
    return size + costs @ (shortfall if loss == "hinge" else shortfall**2)


def crammer_singer_objective(W, X, y, costs):
    scores, own = X @ W.T, y[:, None] == np.unique(y)
    return np.square(W).sum() / 2 + costs @ ((scores + ~own).max(axis=1) - scores[own])


def _least(function, bounds):
    options = {"ftol": 0, "gtol": 1e-10, "maxiter": 20_000, "maxfun": 50_000}
    x = np.zeros(len(bounds))
    for _ in range(4):  # it can stall where the problem is flat, until its memory is cleared
        x = minimize(function, x, jac=True, bounds=bounds, options=options).x
    return function(x)[0]


def least_objective(X, y, costs, penalty="l2", loss="squared_hinge"):
    """By a general optimiser, on a form of the problem that is smooth inside a box."""
    Z, d = X * y[:, None], X.shape[1]

    def negated_dual(alpha):
        w = alpha @ Z
        return w @ w / 2 - alpha.sum(), Z @ w - 1

    def split_primal(parts):
        w = parts[:d] - parts[d:]
        shortfall = np.maximum(1 - Z @ w, 0)
        size, slopes = (parts.sum(), 1) if penalty == "l1" else (parts @ parts / 2, parts)
        pull = 2 * (costs * shortfall) @ Z
        return size + costs @ shortfall**2, slopes + np.concatenate([-pull, pull])

    if loss == "hinge":
        return -_least(negated_dual, [(0, cost) for cost in costs])
    return _least(split_primal, [(0, None)] * 2 * d)


def least_crammer_singer_objective(X, y, costs):
    """The quadratic programme in the weights and a slack for each row."""
    own = (y[:, None] == np.unique(y)) * 1.0
    (n, k), size = own.shape, own.shape[1] * X.shape[1]
    pairs = [(i, c) for i in range(n) for c in range(k)]
    A = np.array([[*np.kron(own[i] - np.eye(k)[c], X[i]), *np.eye(n)[i]] for i, c in pairs])
    return minimize(
        lambda v: (v[:size] @ v[:size] / 2 + costs @ v[size:], np.append(v[:size], costs)),
        np.append(np.zeros(size), np.ones(n)),
        jac=True,
        constraints={
            "type": "ineq",
            "fun": lambda v: A @ v - (1 - own).ravel(),
            "jac": lambda v: A,
        },
        options={"ftol": 1e-11, "maxiter": 1000},
    ).fun
