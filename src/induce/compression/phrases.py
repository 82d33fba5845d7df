"""C(y | x), for every x of a panel at once.

Outside its long copies, y is a sequence of literals, from its own model, and of short phrases that
follow the same two bytes in x, each as probable as it is frequent there. The probability of y is
the sum over all such parses, which the forward algorithm takes. A choice of the one best parse
would lose the weak evidence that relates distant items.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from induce.compression.copies import BIT, Piece, Search, count_bits, find_copies
from induce.compression.grams import CONTEXT, Postings
from induce.compression.lanes import ABREAST, add_products, carry
from induce.compression.packing import Packed, Singles
from induce.core.arrays import Floats, Ints, Longs, Records
from induce.core.kernel import inner, kernel, signed, unsigned
from induce.core.vector import exp2

LENGTHS = (1, 6)
SHARES = (0.75, 0.25)  # of the probability that is offered to phrases
# The offer costs a literal this share of the bits that recent literals took. So an x that is of
# no use makes y dearer by this share, however well y compresses.
TOLL = 0.04
FIRST_BITS, MOST_BITS, RECENT = 4.0, 8.0, 64

RING = 8  # a power of two above the longest phrase
_RESCALE_EVERY, _RESCALE_ABOVE = 16, 2.0**300


class Work(NamedTuple):
    prices: Ints  # (len(text),) as in Piece
    odds: Floats  # (len(text),) 1 / the probability of a literal, toll included
    offers: Floats  # (len(text),) the probability that a phrase begins here
    forward: Floats  # (RING * n_lanes,) P(y so far), as a multiple of that of literals alone
    first_event: Ints  # (len(text),) event 2c is the start of copy c, and 2c + 1 its end
    next_event: Ints  # (2 * len(copies),)
    counts: Ints  # (n_lanes,) of copies


@kernel
def add_code_lengths(
    y: Packed,
    around: Longs,
    p: Singles,
    bits: Singles,
    x: Packed,
    found: NDArray[np.uint32],
    phrases: tuple[Postings, ...],
    seeds: tuple[Postings, ...],
    s: Search,
    w: Work,
    out: Floats,
) -> int:
    """out[k, lane] += C(piece k of y | lane). `p` and `bits` are those of y's literals.

    `found` is (len(phrases) + len(seeds), len(y.text), 2), from each index's `find`. Returns how
    many copies the last piece has.
    """
    n_copies = 0
    for k in range(len(y.starts)):
        piece = Piece(y.text, p, w.prices, y.starts[k], y.ends[k], around[k, 0], around[k, 1])
        lengths = out[k]
        spent = _price_literals(piece, bits, w)
        n_copies = find_copies(piece, x, found[len(phrases) :], seeds, s)
        _charge_copies(piece, spent, s.copies[:n_copies], w, lengths)
        _sum_parses(piece, found, phrases, s.copies, w, lengths)
    return n_copies


@inner
def _price_literals(y: Piece, bits: Singles, w: Work) -> float:
    """Returns the bits of the piece as literals alone."""
    recent, spent = FIRST_BITS, 0
    for i in range(unsigned(y.start), unsigned(y.end)):
        w.offers[i] = TOLL * min(recent, MOST_BITS)
        recent = recent * (1 - 1 / RECENT) + bits[i] * (1 / RECENT)
    for i in range(unsigned(y.start), unsigned(y.end)):
        toll = w.offers[i]
        w.prices[i] = price = np.int32((bits[i] + toll) * BIT + 0.5)
        spent += signed(price)
        stay = exp2(-toll)
        w.odds[i], w.offers[i] = 1 / (stay * y.p[i]), 1 - stay
    return spent / BIT


@inner
def _charge_copies(y: Piece, spent: float, copies: Records, w: Work, lengths: Floats) -> None:
    """Add the bits of literals and copies, and list the copies by where they start and end."""
    for i in range(y.start, y.end + 1):
        w.first_event[i] = -1
    for lane in range(len(lengths)):
        lengths[lane] += spent + count_bits(0)
        w.counts[lane] = 0
    for c in range(len(copies) - 1, -1, -1):  # so that one copy ends before the next starts
        copy = copies[c]
        w.next_event[2 * c], w.first_event[copy.start] = w.first_event[copy.start], 2 * c
        w.next_event[2 * c + 1], w.first_event[copy.end] = w.first_event[copy.end], 2 * c + 1
        count = w.counts[copy.lane]
        lengths[copy.lane] += count_bits(count + 1) - count_bits(count) - copy.saving
        w.counts[copy.lane] += 1


@inner
def _sum_parses(
    y: Piece,
    found: NDArray[np.uint32],
    phrases: tuple[Postings, ...],
    copies: Records,
    w: Work,
    lengths: Floats,
) -> None:
    """Take from `lengths` what the phrases save. Row i of the ring is for y before text[i]."""
    ring, width = w.forward, len(w.forward) // RING
    for j in range(len(ring)):
        ring[j] = 1.0
    for i in range(y.start, y.end + 1):
        now, before = (i & RING - 1) * width, (i - 1 & RING - 1) * width
        for lane in range(0, width, ABREAST):
            carry(ring, now + lane, before + lane)
        _add_phrases(y, i, LENGTHS[0], SHARES[0], found[0], phrases[0], w)
        _add_phrases(y, i, LENGTHS[1], SHARES[1], found[1], phrases[1], w)
        event = signed(w.first_event[unsigned(i)])
        while event >= 0:
            lane = copies[event >> 1].lane
            if event & 1:
                ring[now + lane] = 1.0
            else:  # no parse goes on from here until the copy ends
                _bank(w, lane, ring[now + lane], 0.0, lengths)
            event = signed(w.next_event[event])
        if (i - y.start) % _RESCALE_EVERY == 0:
            for lane in range(len(lengths)):
                gain = ring[unsigned(now + lane)]
                if gain > _RESCALE_ABOVE:
                    _bank(w, lane, gain, 1 / gain, lengths)
    for lane in range(len(lengths)):
        lengths[lane] -= math.log2(ring[y.end % RING * width + lane])


@inner
def _add_phrases(
    y: Piece, i: int, length: int, share: float, found: NDArray[np.uint32], of: Postings, w: Work
) -> None:
    """Add the parses that end in the phrase y[i - length : i], in the lanes that have it."""
    start, ring, width = i - length, w.forward, len(w.forward) // RING
    if start < y.start:
        return
    weight = share * w.offers[unsigned(start)]
    for k in range(length):
        weight *= w.odds[unsigned(start + k)]
    now, then = (i & RING - 1) * width, (start & RING - 1) * width
    begin, end = found[unsigned(start - CONTEXT), 0], found[unsigned(start - CONTEXT), 1]
    if end - begin == width:
        for lane in range(0, width, ABREAST):
            add_products(ring, now + lane, then + lane, weight, of.values, begin + lane)
    else:
        for j in range(begin, end):
            lane = signed(of.lanes[j])
            ring[unsigned(now + lane)] += weight * of.values[j] * ring[unsigned(then + lane)]


@inner
def _bank(w: Work, lane: int, gain: float, scale: float, lengths: Floats) -> None:
    lengths[lane] -= math.log2(gain)
    for j in range(lane, len(w.forward), len(w.forward) // RING):
        w.forward[j] *= scale
