"""Long copies: stretches of y that are stretches of x but for some substituted bytes.

They are found as by BLAST, from a shared seed outwards until the score has dropped too far. Any
choice of copies gives a valid code, so only `saving` is part of the model; the rest is search.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from induce.compression.grams import Postings
from induce.compression.packing import Bytes, Packed, Singles, key_at
from induce.core.arrays import Ints, Records, record
from induce.core.kernel import inner, signed, unsigned
from induce.core.vector import part

SHORTEST = 12
NOVELTY = 4.0  # the weight of the literal model among the substitutions so far
BIT = 1 << 24  # prices are whole numbers, which add up exactly and without branches
_SUBSTITUTION = 3 * BIT  # roughly
_DROP = 24 * BIT
_MOST_SUBSTITUTIONS = 512  # in one direction; this bounds the work that a takeover wastes
_TAKEOVER = 8  # substitutions that a rival copy must spare
_REST = 48  # bytes that a lane passes over after a seed that led nowhere
ALIGNED = 512  # bytes between tries at the same place in x
_MARGIN = 12.0  # phrases would save about so many bits of a short copy

# y[start:end] comes from the panel's text, `shift` places on.
COPY = record(lane=np.int64, start=np.int64, end=np.int64, shift=np.int64, saving=np.float64)
# `latest` is the lane's last copy, or -1. Seeds before `tried` are passed over.
LANE = record(latest=np.int64, tried=np.int64)


class Piece(NamedTuple):
    """text[start:end] is a part of y that is coded on its own."""

    text: Bytes
    p: Singles  # of each byte of the text, as a literal
    prices: Ints  # the same in BITs, with the toll for phrases
    start: int
    end: int
    before: int  # bytes of y
    after: int


class Search(NamedTuple):
    lanes: Records  # LANE
    copies: Records  # COPY; a lane has at most one for each SHORTEST bytes, and two for ALIGNED
    places: Ints  # (len(text),) of a copy's substitutions
    swaps: Ints  # (256, 257) their counts by old and new byte, and in all; zero between copies


@inner
def _log2_choose(n: int, k: int) -> float:
    return (math.lgamma(n + 1.0) - math.lgamma(k + 1.0) - math.lgamma(n - k + 1.0)) / math.log(2)


@inner
def count_bits(count: int) -> float:
    """A code for the whole numbers: 1/2, 1/6, 1/12, ..."""
    return math.log2((count + 1.0) * (count + 2.0))


@inner
def _saving(y: Piece, x: Packed, copy: Any, s: Search) -> float:
    """The bits of the literals that a copy stands for, less its own.

    It gives its start, its length and its source, each uniformly; then how many bytes are
    substituted, which, and by what.
    """
    saved = n = 0
    length = copy.end - copy.start
    new, old = part(y.text, copy.start, length), part(x.text, copy.start + copy.shift, length)
    prices, places = part(y.prices, copy.start, length), s.places
    for k in range(length):
        saved += signed(prices[unsigned(k)])
    for k in range(length):
        places[unsigned(n)] = k
        n += new[unsigned(k)] != old[unsigned(k)]
    choices = float(y.end - y.start) * (y.end - copy.start)
    choices *= x.ends[copy.lane] - x.starts[copy.lane]
    which = count_bits(n) + _log2_choose(length, n)
    what = _substitutes_bits(old, new, part(y.p, copy.start, length), n, s)
    return saved / BIT - math.log2(choices) - which - what


@inner
def _substitutes_bits(old: Bytes, new: Bytes, literal: Singles, n: int, s: Search) -> float:
    """A byte tends to be replaced as it was before: in DNA, by a transition."""
    bits = 0.0
    for low in range(0, n, 16):  # a longer product could underflow
        above = below = 1.0
        for k in range(low, min(low + 16, n)):
            i = unsigned(s.places[unsigned(k)])
            swaps = s.swaps[old[i]]
            above *= swaps[new[i]] + NOVELTY * np.float64(literal[i])
            below *= swaps[256] + NOVELTY
            swaps[new[i]] += 1
            swaps[256] += 1
        bits += math.log2(below / above)
    for k in range(n):
        i = unsigned(s.places[unsigned(k)])
        s.swaps[old[i], new[i]] = s.swaps[old[i], 256] = 0
    return bits


@inner
def _extend(y: Piece, x: Bytes, shift: int, i: int, step: int, room: int) -> tuple[int, int]:
    """How many bytes to take from y[i] on, of `room` in the direction `step`; and their score."""
    score = best = taken = substitutions = 0
    for k in range(room):
        at = i + step * k
        same = y.text[unsigned(at)] == x[unsigned(at + shift)]
        score += same * (signed(y.prices[unsigned(at)]) + _SUBSTITUTION) - _SUBSTITUTION
        substitutions += not same
        taken, best = k + 1 if score >= best else taken, max(score, best)
        if score < best - _DROP or substitutions > _MOST_SUBSTITUTIONS:
            break
    return taken, best


@inner
def _challenge(y: Piece, x: Packed, i: int, room: int, shift: int, held: Any) -> tuple[int, int]:
    """How far y[i:] is exactly x at `shift`, and how many of those bytes `held` does not give."""
    run = spared = 0
    while run < room and y.text[i + run] == x.text[i + run + shift]:
        at = i + run
        spared += at >= held.end or y.text[at] != x.text[at + held.shift]
        run += 1
    return run, spared


@inner
def _try_seed(y: Piece, x: Packed, lane: int, i: int, shift: int, s: Search, n: int) -> int:
    """Add the copy that grows from y[i], if it is any good. Returns the number of copies."""
    state, copies = s.lanes[lane], s.copies
    room = min(y.end, x.ends[lane] - shift) - i
    free = y.start if state.latest < 0 else copies[state.latest].end
    if i < free:
        # In a table or a log, the wrong line of x may fit well enough to hide the right one.
        run, spared = _challenge(y, x, i, room, shift, copies[state.latest])
        if spared < _TAKEOVER:
            state.tried = i + max(run - SHORTEST, _REST)
            return n
    ahead, score = _extend(y, x.text, shift, i, 1, room)
    back, more = _extend(y, x.text, shift, i - 1, -1, i - max(free, x.starts[lane] - shift))
    if ahead < SHORTEST or score + more < 3 * BIT * math.log2(y.end - y.start):
        state.tried = i + max(ahead - SHORTEST, _REST)
        return n
    if i < free:
        copies[state.latest].end = i
    copy = copies[n]
    copy.lane, copy.start, copy.end, copy.shift = lane, i - back, i + ahead, shift
    state.latest, state.tried = n, i + SHORTEST
    return n + 1


@inner
def _is_new(s: Search, lane: int, i: int, shift: int) -> bool:
    state = s.lanes[lane]
    held = s.copies[max(state.latest, 0)]
    return not (state.latest >= 0 and i < held.end and shift == held.shift)


@inner
def _try_aligned(y: Piece, x: Packed, i: int, s: Search, n: int) -> int:
    """Try the places in each x that are as far from its start, and from its end, as i is in y.

    In a table or a log every seed recurs, and the index has only the first place of each.
    """
    key, before, after = key_at(y.text, i, SHORTEST), y.before + i - y.start, y.after + y.end - i
    for lane in range(len(s.lanes)):
        for side in range(2):
            at = x.ends[lane] - after if side else x.starts[lane] + before
            inside = x.starts[lane] <= at <= x.ends[lane] - SHORTEST
            if inside and key_at(x.text, at, SHORTEST) == key and _is_new(s, lane, i, at - i):
                n = _try_seed(y, x, lane, i, at - i, s, n)
    return n


@inner
def find_copies(
    y: Piece,
    x: Packed,
    found: NDArray[np.uint32],
    seeds: tuple[Postings, ...],
    s: Search,
) -> int:
    """Put the copies of every lane into `s.copies`, each lane's in order. Returns how many.

    `found` is (len(seeds), len(y.text), 2).
    """
    lanes, copies = s.lanes, s.copies
    for lane in range(len(lanes)):
        lanes[lane].latest, lanes[lane].tried = -1, 0
    n = 0
    for i in range(y.start, y.end - SHORTEST + 1):
        if (i - y.start) & (ALIGNED - 1) == 0:
            n = _try_aligned(y, x, i, s, n)
        for table in range(len(seeds)):
            for p in range(found[table, i, 0], found[table, i, 1]):
                lane = signed(seeds[table].lanes[p])
                shift = x.starts[lane] + signed(seeds[table].values[p]) - i
                if i >= lanes[lane].tried and _is_new(s, lane, i, shift):
                    n = _try_seed(y, x, lane, i, shift, s, n)
    kept = 0
    for c in range(n):
        copies[c].saving = _saving(y, x, copies[c], s)
        if copies[c].saving > _MARGIN:
            copies[kept] = copies[c]
            kept += 1
    return kept
