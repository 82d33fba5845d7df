"""Dividing a node's cases by a test.

Cases are only ever divided in two. A test with one branch a category halves the categories again
and again, which costs the logarithm of their number and needs no second mechanism.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from induce.core.arrays import Floats, Ints, Longs, Records, record
from induce.core.kernel import inner, kernel, unsigned
from induce.core.matrix import Matrix, value
from induce.trees.columns import DROPPED, one_value, runs_at
from induce.trees.gain import FROM_TOP, LABEL_BITS, LABEL_MASK, SMALL, Criterion
from induce.trees.nodes import add_node

NEAR, FAR, UNKNOWN = range(3)
Sides = NDArray[np.int8]

# One side of a division. `node` is the divided node itself while several categories remain.
PART = record(side=int, node=int, share=float)


class Training(NamedTuple):
    """The whole training set's sorted columns, in which thresholds are looked up."""

    X: Matrix
    rows: Ints
    common: Floats
    stream: Ints
    places: Longs


@kernel
def divide(
    c: Criterion,
    data: Training,
    nodes: Records,
    n_nodes: int,
    node: int,
    cut: int,
    stream: Ints,
    rows: Ints,
    cases: Longs,
    sides: Sides,
    parts: Records,
) -> int:
    """Divide by the column with which `stream` starts. Returns the new number of nodes.

    Fills `sides` for each case, and `parts` with the smaller side first.
    """
    column, n = stream[0], len(cases)
    unknown, low, high, _ = runs_at(stream, 0)
    has_common = len(unknown) + len(low) + len(high) < n
    categorical = c.n_categories[column] > 0
    if categorical:
        cut = _halfway(low, n - len(unknown), has_common)
    run, other, cut = (low, high, cut) if cut <= len(low) else (high, low, FROM_TOP - cut)
    share = _assign_sides(run[:cut], unknown, cases, sides)
    near = value(data.X, rows[run[cut - 1] >> 1], column)
    far = data.common[column]
    if cut < len(run) or not has_common:
        far = value(data.X, rows[(run[cut] if cut < len(run) else other[-1]) >> 1], column)
    whole_near = whole_far = True
    if categorical:
        whole_near = one_value(run[:cut])
        whole_far = cut == len(run) or (not has_common and one_value(run[cut:]))
    else:
        below, above = (near, far) if near < far else (far, near)
        nodes[node].threshold = _threshold(data, column, below, above)
    for side in range(2):
        part = parts[side if 2 * cut <= n - len(unknown) else 1 - side]
        part.side, part.node, part.share = side, node, 1 - share if side else share
        if whole_far if side else whole_near:
            add_node(nodes, n_nodes, node, far if side else near)
            part.node = n_nodes
            n_nodes += 1
    return n_nodes


@inner
def _halfway(run: Ints, n_known: int, has_common: bool) -> int:
    """A cut between two categories, near the middle of the known cases."""
    cut = n_known // 2 if n_known // 2 < len(run) else len(run)
    while cut < len(run) and not run[cut] & 1:
        cut += 1
    if cut == len(run) and not has_common:
        cut -= 1
        while not run[cut] & 1:
            cut -= 1
    return cut


@inner
def _assign_sides(near: Ints, unknown: Ints, cases: Longs, sides: Sides) -> float:
    """Returns the near side's share of the known weight, if there are unknown cases to share."""
    for i in range(len(cases)):
        sides[i] = FAR
    for i in range(len(near)):
        sides[unsigned(near[i] >> 1)] = NEAR
    for i in range(len(unknown)):
        sides[unsigned(unknown[i] >> 1)] = UNKNOWN
    near_weight, known_weight = 0, 0
    for i in range(len(cases) if len(unknown) else 0):
        near_weight += cases[i] >> LABEL_BITS if sides[i] == NEAR else 0
        known_weight += cases[i] >> LABEL_BITS if sides[i] != UNKNOWN else 0
    return near_weight / known_weight if known_weight else 0.0


@inner
def _threshold(data: Training, column: int, below: float, above: float) -> float:
    """The greatest value in the whole training set that does not pass the midpoint."""
    middle = below / 2 + above / 2
    middle += abs(middle) * 4e-16  # so that 0.2 counts as halfway from 0.1 to 0.3
    unknown, low, high, _ = runs_at(data.stream, data.places[column])
    n_common = len(data.rows) - len(unknown) - len(low) - len(high)
    best, lo, hi = below, 0, len(low) + n_common + len(high)
    last = hi - 1
    while lo < hi:
        rank = (lo + hi) >> 1
        v = data.common[column]
        if not len(low) <= rank < len(low) + n_common:
            entry = low[rank] if rank < len(low) else high[last - rank]
            v = value(data.X, data.rows[entry >> 1], column)
        if v <= middle and v < above:
            best, lo = v if v > best else best, rank + 1
        else:
            hi = rank
    return best


@kernel
def take_side(
    side: int,
    share: float,
    sides: Sides,
    rows: Ints,
    cases: Longs,
    out_rows: Ints,
    out_cases: Longs,
    renumbering: Ints,
) -> int:
    """Copy out one side's cases, with its share of each unknown one. It may work in place."""
    n = 0
    for i in range(len(cases)):
        case = cases[i]
        if sides[i] == UNKNOWN:
            weight = int((case >> LABEL_BITS) * share + 0.5)
            case = (weight if weight > 0 else 1) << LABEL_BITS | case & LABEL_MASK
        out_rows[unsigned(n)], out_cases[unsigned(n)] = rows[i], case
        kept = sides[i] != 1 - side
        renumbering[i] = DROPPED + kept * (2 * n - DROPPED)
        n += kept
    return n


@kernel
def count_classes(c: Criterion, cases: Longs, by_class: Longs, new_label: Ints) -> int:
    """Weigh the classes present and renumber them from 0, since deep nodes have few.

    Returns their number, or 0 if the node must be a leaf.
    """
    highest = 0
    for i in range(len(cases)):
        highest = cases[i] & LABEL_MASK if cases[i] & LABEL_MASK > highest else highest
    for k in range(highest + 1):
        by_class[k] = 0
    for i in range(len(cases)):
        by_class[cases[i] & LABEL_MASK] += cases[i] >> LABEL_BITS
    n_classes = total = largest = 0
    for k in range(highest + 1):
        weight = by_class[k]
        new_label[k], by_class[n_classes] = n_classes, weight
        n_classes += weight > 0
        total += weight
        largest = weight if weight > largest else largest
    if total * c.scale.unit < 2 * c.min_cases - SMALL or (total - largest) * c.scale.unit < SMALL:
        return 0
    for i in range(len(cases) if n_classes <= highest else 0):
        cases[i] = cases[i] & ~LABEL_MASK | new_label[cases[i] & LABEL_MASK]
    return n_classes
