"""The choice between rows and bitsets, made afresh for each database. Costs are in nanoseconds."""

import math

from induce.core.arrays import Floats, Records
from induce.core.kernel import inner, kernel

PER_VISIT = 1.5  # to a cell of a row; rows cost more than this, but leave smaller databases
PER_CANDIDATE, PER_WORD = 4.0, 0.25
NARROW = 32  # words, below which a smaller database has little to gain
SPARE_WORDS = 1 << 12  # bitsets may take this many, and one for each cell of the rows
GRADES = 32  # of frequency, between the minimum and all of the baskets


@kernel
def prefers_bitsets(
    columns: Records,
    n_active: int,
    count: int,
    min_count: int,
    shape: tuple[int, int, float],
    ways: Floats,
) -> bool:
    """Whether bitsets are the cheaper way to search a database of `count` baskets.

    `shape` has the cells of its rows, and what `survey` gave.
    """
    cells, width, visits = shape
    by_rows = PER_VISIT * visits * n_active / max(len(columns), 1) + 100.0 * n_active
    if width * (1 + len(columns)) > cells + SPARE_WORDS:
        return False
    candidates = n_active * (len(columns) - n_active / 2)
    each = PER_CANDIDATE + PER_WORD * width
    if width > NARROW and candidates * each < by_rows:
        candidates += _candidates(columns, n_active, count, min_count, ways)
    return candidates * each < by_rows


@inner
def _candidates(columns: Records, n_active: int, count: int, min_count: int, ways: Floats) -> float:
    """How many the search would count if the items were independent."""
    grade = math.log(count / min_count) / GRADES + 1e-12
    for g in range(GRADES):  # the frequent itemsets so far, by how rare they are
        ways[g] = 0.0
    candidates = 0.0
    for j in range(n_active - 1, -1, -1):
        step = min(int(math.log(count / columns[j].count) / grade + 0.5), GRADES - 1)
        for g in range(GRADES - 1, -1, -1):
            candidates += ways[g]
            if g + step < GRADES:
                ways[g + step] += ways[g]
        ways[step] += 1.0
        if candidates > 1e15:
            break
    return candidates
