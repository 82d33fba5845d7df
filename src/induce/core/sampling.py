"""Random choices of rows that keep each class's share."""

import numpy as np

from induce.core.arrays import Ints


def deal(y: Ints, n_folds: int, random: np.random.Generator) -> Ints:
    """Each row's fold. The classes are shuffled, and dealt out in turn."""
    shuffled = random.permutation(len(y))
    fold_of = np.empty(len(y), np.int32)
    fold_of[shuffled[np.argsort(y[shuffled], kind="stable")]] = np.arange(len(y)) % n_folds
    return fold_of


def sample(y: Ints, share: float, fewest: int, random: np.random.Generator) -> Ints:
    """Ascending rows: about `share` of each class, but `fewest` of any that has as many."""
    shuffled = random.permutation(len(y))
    ordered, counts = shuffled[np.argsort(y[shuffled], kind="stable")], np.bincount(y)
    place = np.arange(len(y)) - (counts.cumsum() - counts)[y[ordered]]
    return np.sort(ordered[place < np.maximum(share * counts, fewest)[y[ordered]]]).astype(np.int32)
