"""How much a separator rests on each column: how far its scores move when the column alone is
taken from another row (Fisher, Rudin and Dominici, 2019)."""

from typing import Any

import numpy as np
from scipy import sparse

from induce.core.arrays import Floats, Ints
from induce.core.blocks import Executor, spans
from induce.core.classifier import Separator
from induce.core.matrix import as_matrix

MOST_ROWS, MOST_SWAPS, MOST_ENTRIES, MOST_SCORES = 1000, 10_000, 5_000_000, 4_000_000


def reliance(
    separator: Separator,
    vectors: Any,
    sources: Ints,
    n_features: int,
    seed: int,
    hurried: bool,
    executor: Executor,
) -> Floats:
    """Shares by feature. The terms of one source are swapped together."""
    random = np.random.default_rng(seed)
    score = getattr(separator, "decisions", separator.scores)  # votes would hide small moves
    n_scores = score(as_matrix(vectors[:1]), executor).shape[1]
    most = min(MOST_SWAPS, 5 * MOST_SCORES // n_scores) // (10 if hurried else 1) + 1
    some = random.permutation(vectors.shape[0])[: min(MOST_ROWS, most // 5 + 2)]
    rows = sparse.csr_array(vectors[some])
    n = rows.shape[0]
    change = (rows[np.roll(np.arange(n), 1)] - rows).tocoo()
    swaps, swap = np.unique(
        change.row.astype(np.int64) * n_features + sources[change.col], return_inverse=True
    )
    most = min(most, MOST_ENTRIES * n // (rows.nnz + 1) + 1)
    taken = np.sort(random.permutation(len(swaps))[:most])
    if not len(taken):
        return np.zeros(n_features)
    row, feature = np.divmod(swaps[taken], n_features)
    moves = sparse.csr_array((change.data, (swap, change.col)), (len(swaps), rows.shape[1]))[taken]
    before = score(as_matrix(rows), executor)
    moved = [
        ((score(as_matrix(rows[row[at]] + moves[at]), executor) - before[row[at]]) ** 2).sum(axis=1)
        for at in spans(len(taken), 1 + MOST_SCORES // n_scores)
    ]
    totals = np.bincount(feature, np.concatenate(moved), n_features)
    return np.asarray(totals / (totals.sum() or 1))
