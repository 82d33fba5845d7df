"""Which rows a perceptron's pass visits, how often, and in what order before it is shuffled."""

import numpy as np

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor
from induce.core.distinct import digests_of
from induce.core.errors import InputError
from induce.core.matrix import Matrix
from induce.core.sampling import sample

_MOST_REPEATS = 16  # visits to the average row in a pass


def by_value(X: Matrix, y: Ints, executor: Executor) -> Ints:
    """The rows in an order that depends on what they hold, and not on where they stand."""
    rows, bits = np.arange(len(y), dtype=np.int32), len(y).bit_length()
    keys = digests_of(X, rows, executor)
    keys >>= bits
    keys += y
    keys <<= bits
    keys |= rows  # sorting these is several times quicker than an argsort
    keys.sort()
    keys &= (1 << bits) - 1
    return keys.astype(np.int32)


def repeated(rows: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Each row as often as its weight, and by row the share of a step at each visit.

    There are no shares if all are 1. Weights too large to repeat get fewer visits and longer steps.
    """
    if weights.min() == weights.max() == 1:
        return rows, np.empty(0)
    room = max(_MOST_REPEATS * int(np.count_nonzero(weights)), 1 << 16)
    repeats = np.ceil(weights / max(1, weights.sum() / room))
    return rows.repeat(repeats.astype(np.int64)[rows]), weights / np.maximum(repeats, 1)


def hold_out(visits: Ints, y: Ints, fraction: float, seed: int) -> tuple[Ints, Ints]:
    """The visits to learn from, and a random share of each class's to judge by."""
    held = np.ones(len(visits), np.bool_)
    held[sample(y[visits], 1 - fraction, 1, np.random.default_rng(seed))] = False
    if not held.any():
        raise InputError("early_stopping has no row to hold out. Raise validation_fraction.")
    return visits[~held], visits[held]
