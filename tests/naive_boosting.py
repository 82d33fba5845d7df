"""The boosters as their papers give them, with every test of every column tried in turn."""

import numpy as np


def tests_of(column, categorical):
    """Which rows go left, in the order in which ties are settled."""
    gaps = np.isnan(column)
    yield gaps
    for value in np.unique(column[~gaps]):
        if categorical:
            yield column == value
        else:
            yield column <= value
            yield (column <= value) | gaps


def squares(responses, weights):
    mean = weights @ responses / weights.sum()
    return weights @ ((responses - mean) ** 2).sum(axis=1)


def leaves_of(X, n_categories, responses, weights, depth, least):
    """A least-squares tree, as a leaf's number for each row."""
    leaves, best, gain = np.zeros(len(X), int), None, 1e-13 * weights.sum()
    for j in range(X.shape[1] if depth else 0):
        for left in tests_of(X[:, j], n_categories[j]):
            if min(weights[left].sum(), weights[~left].sum()) > least * (1 - 1e-8):
                after = sum(squares(responses[side], weights[side]) for side in (left, ~left))
                if (found := squares(responses, weights) - after) > gain * (1 + 1e-8):
                    best, gain = left, found
    for k, side in enumerate([] if best is None else [best, ~best]):
        below = leaves_of(X[side], n_categories, responses[side], weights[side], depth - 1, least)
        leaves[side] = 2 * below + k + 1
    return leaves


def means(leaves, responses, weights):
    """Each row's leaf: its mean response and its weight."""
    same = leaves[:, None] == leaves
    return same * weights @ responses / (same @ weights)[:, None], (same @ weights)[:, None]


def adaboost(X, y, start, n_categories, rounds, rate=1.0, capped=False, real=False):
    """Yields each round's weighted error, its say, and the scores so far."""
    n_classes, cases = y.max() + 1, max(start.sum(), len(y))
    labels, scores, factors = np.eye(n_classes)[y], np.zeros((len(y), n_classes)), np.ones(len(y))
    for _ in range(rounds):
        weights = start * (np.minimum(factors, 1) if capped else factors)
        weights /= weights.sum()
        shares, sizes = means(leaves_of(X, n_categories, labels, weights, 1, 1e-9), labels, weights)
        named = (shares >= shares.max(axis=1, keepdims=True) * (1 - 1e-9)).argmax(axis=1)
        error = weights[named != y].sum()
        if error >= 1 - 1 / n_classes - 1e-10:
            return
        if real:
            say, votes = rate, np.log(shares * sizes + 1 / (cases * n_classes))
        else:
            odds = (1 - error) / error if error > 1e-10 else 2 * cases + 1
            say, votes = rate * np.log(odds * (n_classes - 1)), np.eye(n_classes)[named]
        votes = say * (votes - votes.mean(axis=1, keepdims=True))
        scores, factors = scores + votes, factors * np.exp(-votes[np.arange(len(y)), y])
        yield error, say, scores
        if error <= 1e-10:
            return


def logitboost(X, y, start, n_categories, rounds, rate=1.0, depth=1, min_cases=0):
    """Yields the scores after each round."""
    n_classes, cases = y.max() + 1, max(start.sum(), len(y))
    scores = np.zeros((len(y), n_classes))
    for _ in range(rounds):
        p, steps = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True), []
        for k in range(n_classes):
            residual = (y == k) - p[:, k]
            z = np.clip(residual / (p[:, k] * (1 - p[:, k])), -4, 4)[:, None]
            weights = start * residual / z[:, 0]
            least = weights.sum() * max(min_cases / cases, 1e-9)
            steps.append(means(leaves_of(X, n_categories, z, weights, depth, least), z, weights)[0])
        steps = np.hstack(steps)
        scores = scores + rate * (1 - 1 / n_classes) * (steps - steps.mean(axis=1, keepdims=True))
        yield scores
