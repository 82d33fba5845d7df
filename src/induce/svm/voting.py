"""From the decision values of pairs of classes, (n_pairs, n_rows), to classes and probabilities."""

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.calibration import softmax
from induce.core.kernel import kernel

DOUBTFUL = -1


def scores_of(values: Floats, n_classes: int) -> Floats:
    """Votes, plus less than a third for the summed values, as scikit-learn has them."""
    if n_classes == 2:
        return values.T
    votes, sums = np.zeros((2, n_classes, values.shape[1]))
    _count_votes(values, votes, sums)
    return np.asarray(votes + sums / (3 * (abs(sums) + 1))).T


def winners(values: Floats, n_classes: int, break_ties: bool) -> Ints:
    """Without `break_ties`, a tie in votes goes to the first class, as in LIBSVM."""
    if n_classes == 2:
        return np.asarray(values[0] > 0, np.int32)
    scores = scores_of(values, n_classes)
    return np.asarray((scores if break_ties else scores.round()).argmax(axis=1), np.int32)


def sure_winners(values: Floats, errors: Floats, n_classes: int) -> Ints:
    """DOUBTFUL wherever values that are out by `errors` could change the winner."""
    if n_classes == 2:
        return np.where(abs(values[0]) > errors[0], values[0] > 0, np.int32(DOUBTFUL))
    wins, losses = np.zeros((2, n_classes, values.shape[1]))
    _count_sure_votes(values, errors, wins, losses)
    best = wins.argmax(axis=0).astype(np.int32)
    rivals = (n_classes - 1 - losses >= wins.max(axis=0)).sum(axis=0)
    return np.where(rivals == 1, best, np.int32(DOUBTFUL))


def coupled(log_odds: Floats, n_classes: int) -> Floats:
    """The class probabilities that best fit the pairs' (Wu, Lin and Weng, 2004, method 2)."""
    if n_classes == 2:
        return softmax(log_odds.T)
    k, (first, second) = n_classes, np.triu_indices(n_classes, 1)
    r = np.zeros((log_odds.shape[1], k, k))  # r[i, j] is the chance that i beats j
    r[:, first, second] = chances = 1 / (1 + np.exp(-log_odds.T.clip(-16, 16)))
    r[:, second, first] = 1 - chances
    # The minimum of p.Q.p where p sums to 1. Adding 1 to Q moves no minimum and makes Q definite.
    Q = 1 - r * r.transpose(0, 2, 1)
    Q[:, np.arange(k), np.arange(k)] += (r * r).sum(axis=1)
    p = np.linalg.solve(Q, np.ones(k)).clip(min=1e-15)
    return np.asarray(p / p.sum(axis=1, keepdims=True))


@kernel
def _count_votes(values: Floats, votes: Floats, sums: Floats) -> None:
    pair = 0
    for i in range(len(votes)):
        for j in range(i + 1, len(votes)):
            for r in range(values.shape[1]):
                value = values[pair, r]
                votes[i, r] += value >= 0
                votes[j, r] += value < 0
                sums[i, r] += value
                sums[j, r] -= value
            pair += 1


@kernel
def _count_sure_votes(values: Floats, errors: Floats, wins: Floats, losses: Floats) -> None:
    pair = 0
    for i in range(len(wins)):
        for j in range(i + 1, len(wins)):
            for r in range(values.shape[1]):
                first, second = (
                    values[pair, r] > errors[pair, r],
                    values[pair, r] < -errors[pair, r],
                )
                wins[i, r] += first
                losses[j, r] += first
                wins[j, r] += second
                losses[i, r] += second
            pair += 1
