"""Choosing a test: gain ratio, among the tests of at least average gain.

Quinlan (1993), chapters 2 and 3, with the penalty on thresholds of Quinlan (1996), "Improved use
of continuous attributes in C4.5".

A case is one int64, `weight << LABEL_BITS | class`, with the weight in fixed point. Sums of
weights are then exact, whatever their order. Information is in bits times cases.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from induce.core.arrays import Flags, Floats, Ints, Longs, Records, record
from induce.core.kernel import inner, kernel, unsigned
from induce.trees.columns import runs_at

LABEL_BITS = 16
LABEL_MASK = (1 << LABEL_BITS) - 1
SMALL = 1e-6  # amounts that differ by less are equal
FROM_TOP = 1 << 31  # a cut is i after i entries of the low run, FROM_TOP - i in the high run
LONG_RUN = 64  # from here on, a run is first swept in strides

_WHOLE = np.arange(1 << 13, dtype=np.float64)
_N_LOG_N = _WHOLE * np.log2(np.maximum(_WHOLE, 1))

TEST = record(column=int, cut=int, gain=float, ratio=float)
# The state of a sweep after a stride.
MARK = record(at=int, passed=int, near=int, info=float)
# The search for one column's threshold.
SEARCH = record(
    known=int,  # the weight of the cases whose value is known
    prior=float,  # their information before the cut
    least=int,  # a cut must leave from `least` to `most` on the near side
    most=int,
    n_cuts=int,  # that do
    cut=int,  # the best so far, with its near weight and its information
    near=int,
    info=float,
    noise=float,  # of rounding
)


class Scale(NamedTuple):
    """Fixed point."""

    unit: float  # the weight that 1 stands for
    shift: int
    irregular: int  # the bits that put a weight outside the table
    n_log_n: Floats


class Criterion(NamedTuple):
    scale: Scale
    min_cases: float
    fewest: int  # cases that could weigh min_cases
    max_depth: int
    n_classes: int  # in the whole training set
    n_categories: Ints  # (n_columns,) 0 for numbers
    in_average: Flags  # (n_columns,) False for a column with so many values that its gain misleads


class Tallies(NamedTuple):
    """Working space, by class, for one node at a time."""

    known: Longs
    known_terms: Floats
    near: Longs  # on the side of the cut where the sweep began
    terms: Floats  # n log n of the class on one side, plus that on the other
    marks: Records
    marked_near: Longs  # (marks * classes,)
    marked_terms: Floats
    search: Records  # (1,)


def new_tallies(n_cases: int, n_classes: int) -> Tallies:
    marks = 2 * math.isqrt(n_cases) + 8
    cells = min(marks * n_classes, 2 * n_cases + 2 * n_classes)
    known, near = np.empty(n_classes, np.int64), np.empty(n_classes, np.int64)
    by_mark = np.empty(marks, MARK), np.empty(cells, np.int64), np.empty(cells)
    return Tallies(
        known, np.empty(n_classes), near, np.empty(n_classes), *by_mark, np.empty(1, SEARCH)
    )


def pack_cases(y: Ints, weights: Floats) -> tuple[Longs, Scale]:
    """Cases as int64, at the finest scale at which no weight or sum overflows."""
    room = 61 - LABEL_BITS - math.frexp(weights.max())[1], 61 - math.frexp(weights.sum())[1]
    shift = min(44, *room)
    cases = np.rint(weights * 2.0**shift).astype(np.int64)
    np.maximum(cases, 1, out=cases)
    cases <<= LABEL_BITS
    cases |= y
    irregular = ~((len(_N_LOG_N) - 1) << shift) if shift >= 0 else -1
    return cases, Scale(2.0**-shift, max(shift, 0), irregular, _N_LOG_N)


@inner
def n_log_n(scale: Scale, weight: int) -> float:
    if not weight & scale.irregular:
        return float(scale.n_log_n[unsigned(weight >> scale.shift)])
    n = weight * scale.unit
    return n * math.log2(n)


@kernel
def find_tests(
    c: Criterion, stream: Ints, cases: Longs, by_class: Longs, t: Tallies, tests: Records
) -> int:
    """Write each column's best test, if it has one, to `tests`. Returns how many there are."""
    n_classes, total = len(by_class), 0
    for k in range(n_classes):
        total += by_class[k]
    at = n_tests = 0
    stale, prior = True, 0.0
    while at < len(stream):
        column = stream[at]
        unknown, low, high, at = runs_at(stream, at)
        known = total
        if stale or len(unknown):
            known, prior = _tally_known(c.scale, unknown, cases, by_class, t)
            stale = len(unknown) > 0
        if c.n_categories[column]:
            cut = 0
            gain, branches = _category_test(c, low, cases, n_classes, known, prior, t)
        else:
            cut, gain, branches = _threshold_test(c, low, high, cases, n_classes, known, prior, t)
            if gain <= SMALL * total * c.scale.unit:
                continue
        if gain >= 0:
            # The unknown cases count as one more branch.
            split_info = n_log_n(c.scale, total) - branches - n_log_n(c.scale, total - known)
            test = tests[n_tests]
            test.column, test.cut = column, cut
            test.gain, test.ratio = gain / (total * c.scale.unit), gain / split_info
            n_tests += 1
    return n_tests


@kernel
def best_test(c: Criterion, tests: Records) -> int:
    """The index of the test to use, or -1."""
    gains, counted = 0.0, 0
    for i in range(len(tests)):
        if c.in_average[tests[i].column]:
            gains += tests[i].gain
            counted += 1
    best, best_ratio = -1, 0.0
    for i in range(len(tests) if counted else 0):
        if tests[i].gain >= gains / counted - 1e-3 and tests[i].ratio > best_ratio + SMALL:
            best, best_ratio = i, tests[i].ratio
    return best


@inner
def _tally_known(
    scale: Scale, unknown: Ints, cases: Longs, by_class: Longs, t: Tallies
) -> tuple[int, float]:
    """The weight and the information of the cases whose value is known."""
    for k in range(len(by_class)):
        t.known[k] = by_class[k]
    for i in range(len(unknown)):
        case = cases[unsigned(unknown[i] >> 1)]
        t.known[case & LABEL_MASK] -= case >> LABEL_BITS
    known, terms = 0, 0.0
    for k in range(len(by_class)):
        t.known_terms[k] = n_log_n(scale, t.known[k])
        known += t.known[k]
        terms += t.known_terms[k]
    return known, n_log_n(scale, known) - terms


@inner
def _move(run: Ints, at: int, stride: int, cases: Longs, near: Longs) -> tuple[int, int, int]:
    """Add at least `stride` entries to `near`, ending with a whole value.

    Returns the next place, the weight added, and the cuts that were passed.
    """
    weight = values = 0
    end = at + stride
    while at < len(run):
        entry = run[unsigned(at)]
        if (at >= end) & entry:
            break
        case = cases[unsigned(entry >> 1)]
        near[case & LABEL_MASK] += case >> LABEL_BITS
        weight += case >> LABEL_BITS
        values += entry & 1
        at += 1
    return at, weight, values - 1


@inner
def _category_test(
    c: Criterion, run: Ints, cases: Longs, n_classes: int, known: int, prior: float, t: Tallies
) -> tuple[float, float]:
    """The gain of one branch a value (-1 if not allowed), and n log n summed over the branches."""
    rest = t.marked_near  # what is left for the commonest value
    for k in range(n_classes):
        t.near[k], rest[k] = 0, t.known[k]
    at = large_enough = 0
    branches = terms = 0.0
    while at < len(run):
        start = at
        at, weight, _ = _move(run, at, 1, cases, t.near)
        few = at - start < n_classes
        for i in range(at - start if few else n_classes):
            k = cases[unsigned(run[start + i] >> 1)] & LABEL_MASK if few else i
            terms += n_log_n(c.scale, t.near[k])
            rest[k] -= t.near[k]
            t.near[k] = 0
        branches += n_log_n(c.scale, weight)
        large_enough += weight * c.scale.unit > c.min_cases - SMALL
        known -= weight
    for k in range(n_classes):
        terms += n_log_n(c.scale, rest[k])
    branches += n_log_n(c.scale, known)
    large_enough += known * c.scale.unit > c.min_cases - SMALL
    gain = prior - (branches - terms)
    return (-1.0 if large_enough < 2 else gain if gain > 0 else 0.0), branches


@inner
def _threshold_test(
    c: Criterion,
    low: Ints,
    high: Ints,
    cases: Longs,
    n_classes: int,
    known: int,
    prior: float,
    t: Tallies,
) -> tuple[int, float, float]:
    """The best cut, its gain less the cost of naming it, and n log n summed over its two sides."""
    min_side = 0.1 * known * c.scale.unit / c.n_classes
    min_side = c.min_cases if min_side <= c.min_cases else 25.0 if min_side > 25 else min_side
    s = t.search[0]
    s.known, s.prior, s.info, s.n_cuts, s.cut = known, prior, prior, 0, 0
    s.noise = 1e-13 * abs(n_log_n(c.scale, known))
    s.least = int((min_side - SMALL) / c.scale.unit) + 1
    beyond = 0
    for side in range(2):
        run = high if side else low
        if len(run):
            # If no case has the commonest value, the two runs end at the same cut. Count it once.
            s.most = known - (s.least if s.least > beyond else beyond + 1)
            beyond = _search_run(c.scale, run, side == 1, cases, n_classes, t)
    if s.cut == 0:
        return 0, -1.0, 0.0
    branches = n_log_n(c.scale, s.near) + n_log_n(c.scale, known - s.near)
    return s.cut, prior - s.info - math.log2(s.n_cuts), branches


@inner
def _search_run(
    scale: Scale, run: Ints, from_top: bool, cases: Longs, n_classes: int, t: Tallies
) -> int:
    """Count a run's cuts and find the best. Returns the run's weight.

    A long run is swept in strides. Only a stride that could hold a better cut is swept again
    cut by cut, so most cases cost an addition and no logarithm.
    """
    s = t.search[0]
    for k in range(n_classes):
        t.near[k], t.terms[k] = 0, t.known_terms[k]
    stride = 1
    if len(run) >= LONG_RUN:
        stride = int(math.sqrt(len(run))) // 2 + 1
        stride = stride if 2 * stride > n_classes else n_classes // 2 + 1
    at = near = weight = n_marks = m = 0
    end = len(run)
    while True:
        near, marked = _sweep(scale, run[:end], at, near, stride, from_top, cases, n_classes, t)
        if m == 0:
            weight, n_marks, stride = near, marked, 1
        m = _next_promising(scale, m + 1, n_marks, n_classes, t)
        if m >= n_marks:
            return weight
        at, near, end = t.marks[m - 1].at, t.marks[m - 1].near, t.marks[m].at
        for k in range(n_classes):
            t.near[k] = t.marked_near[(m - 1) * n_classes + k]
            t.terms[k] = t.marked_terms[(m - 1) * n_classes + k]
        s.n_cuts -= _cuts_counted(s, near, t.marks[m].near, t.marks[m].passed)


@inner
def _cuts_counted(s: Any, before: int, near: int, passed: int) -> int:
    """How many of a stride's cuts are sure to leave enough cases on both sides."""
    if not s.least <= near <= s.most:
        return 0
    return 1 + passed if before >= s.least else 1


@inner
def _sweep(
    scale: Scale,
    run: Ints,
    at: int,
    near: int,
    stride: int,
    from_top: bool,
    cases: Longs,
    n_classes: int,
    t: Tallies,
) -> tuple[int, int]:
    """Try the cut after each stride from `at` on. Returns the near weight and the marks left."""
    s = t.search[0]
    terms, info = 0.0, s.prior
    for k in range(n_classes):
        terms += t.terms[k]
    n_marks = passed = 0
    while True:
        if stride > 1:
            mark = t.marks[n_marks]
            mark.at, mark.passed, mark.near, mark.info = at, passed, near, info
            for k in range(n_classes):
                t.marked_near[unsigned(n_marks * n_classes + k)] = t.near[k]
                t.marked_terms[unsigned(n_marks * n_classes + k)] = t.terms[k]
            n_marks += 1
        if at == len(run):
            return near, n_marks
        start = at
        at, weight, passed = _move(run, at, stride, cases, t.near)
        few = at - start < n_classes  # then the cases name the classes that have changed
        for i in range(at - start if few else n_classes):
            k = cases[unsigned(run[unsigned(start + i)] >> 1)] & LABEL_MASK if few else i
            term = n_log_n(scale, t.near[k]) + n_log_n(scale, t.known[k] - t.near[k])
            terms += term - t.terms[k]
            t.terms[k] = term
        counted = _cuts_counted(s, near, near + weight, passed)
        s.n_cuts += counted
        near += weight
        info = n_log_n(scale, near) + n_log_n(scale, s.known - near) - terms
        if counted and info <= s.info + s.noise:
            cut = FROM_TOP - at if from_top else at
            if info < s.info - s.noise or cut < s.cut:  # of equal cuts, the lowest
                s.info, s.cut, s.near = info, cut, near


@inner
def _next_promising(scale: Scale, m: int, n_marks: int, n_classes: int, t: Tallies) -> int:
    """The first stride from m on whose inner cuts are uncounted or could beat the best.

    The information at a cut is h(near) - sum of terms[k](near[k]), and h and each term are
    convex. Over a stride, a term lies under its chord, and h at most `sag` under its own.
    """
    s = t.search[0]
    if m >= n_marks:
        return m
    to_beat = s.prior - math.log2(s.n_cuts if s.n_cuts > 1 else 1)
    to_beat = (s.info if s.info < to_beat else to_beat) + 4 * s.noise
    while m < n_marks:
        before, after = t.marks[m - 1], t.marks[m]
        if after.passed and after.near >= s.least and before.near <= s.most:
            if before.near < s.least or after.near > s.most:
                return m
            moved = float(after.near - before.near)
            rise = after.info - before.info
            now, then = m * n_classes, (m - 1) * n_classes
            for k in range(n_classes):
                rise += t.marked_terms[unsigned(now + k)] - t.marked_terms[unsigned(then + k)]
            slope = rise / moved
            curvature = 1 / before.near + 1 / (s.known - after.near)
            bound = before.info - moved * moved * curvature * scale.unit / (8 * math.log(2))
            for k in range(n_classes):
                i, j = unsigned(now + k), unsigned(then + k)
                change = slope * (t.marked_near[i] - t.marked_near[j])
                change -= t.marked_terms[i] - t.marked_terms[j]
                bound += change if change < 0 else 0.0
            if bound <= to_beat:
                return m
        m += 1
    return m
