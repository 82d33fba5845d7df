"""C(x): an adaptive model of each byte of an item, given the item's own earlier bytes.

The counts that follow the last 0, 1 and 2 bytes are interpolated as by Witten and Bell, with an
escape weight for each order that is learned along the way. On top of them, a match model expects
what came next when the last few bytes were last seen, however long ago.
"""

from typing import NamedTuple

import numpy as np

from induce.compression.jobs import check_in
from induce.compression.packing import Bytes, Packed, Singles, key_at, slot_of
from induce.core.arrays import Floats, Ints, Longs, Records, record
from induce.core.blocks import spans
from induce.core.kernel import inner, kernel, signed, unsigned

FIRST_ESCAPE, LEAST_ESCAPE, MOST_ESCAPE, ESCAPE_RATE = 3.0, 0.1, 1e4, 0.05
MATCH = 12  # bytes that must recur before the match model speaks
LONG_RUN = 16  # runs of right guesses from here up are trusted alike
FIRST_TRUST, LEAST_TRUST, TRUST_RATE = 0.5, 2.0**-16, 1 / 32
FLOOR = 2.0**-32  # under every probability

_CONTEXTS = 1 + 256 + 256 * 256
_STEP = 1 << 20  # bytes a call

_ROW = record(context=np.int32, total=np.int32, kinds=np.int32)
_PROGRESS = record(current=np.int64, rows=np.int64, match=np.int64, run=np.int64)


class Memory(NamedTuple):
    row_of: Ints  # (_CONTEXTS,) 0 for a context that has not been met
    rows: Records  # _ROW
    counts: Ints  # (n_rows, 256)
    escapes: Floats  # (3,) by order
    last_seen: Ints  # by a hash of MATCH bytes: how far into the item they last ended
    trust: Floats  # (LONG_RUN + 1,) in the match model, by its run of right guesses
    progress: Records  # (1,) _PROGRESS


def probabilities(items: Packed) -> Singles:
    """Of each byte of the text. The padding has 1."""
    longest = int((items.ends - items.starts).max())
    n_rows = min(258 + longest, 1 + _CONTEXTS)
    masks = (1 << np.frexp(items.ends - items.starts)[1].astype(np.int64).clip(8, 25)) - 1
    memory = Memory(
        np.zeros(_CONTEXTS, np.int32),
        np.empty(n_rows, _ROW),
        np.empty((n_rows, 256), np.int32),
        np.empty(3),
        np.empty(masks.max() + 1, np.int32),
        np.empty(LONG_RUN + 1),
        np.zeros(1, _PROGRESS),
    )
    p = np.ones(len(items.text), np.float32)
    for span in spans(len(p), _STEP):
        check_in()
        _predict(*items, masks, span.start, span.stop, memory, p)
    return p


@kernel
def _predict(
    text: Bytes,
    starts: Longs,
    ends: Longs,
    masks: Longs,
    low: int,
    high: int,
    m: Memory,
    p: Singles,
) -> None:
    """Fill in p[low:high], going on from where the last call ended."""
    at = m.progress[0]
    while at.current < len(starts) and starts[at.current] < high:
        start, end, mask = starts[at.current], ends[at.current], masks[at.current]
        if start >= low:
            _forget(m, mask)
        for i in range(max(start, low), min(end, high)):
            counted = _count(text, i, m)
            p[unsigned(i)] = FLOOR + (1 - 256 * FLOOR) * _match(text, start, i, mask, m, counted)
        if end > high:
            return
        at.current += 1


@inner
def _forget(m: Memory, mask: int) -> None:
    at = m.progress[0]
    for row in range(1, at.rows + 1):
        m.row_of[m.rows[row].context] = 0
    at.rows = at.match = at.run = 0
    for order in range(3):
        m.escapes[order] = FIRST_ESCAPE
    for slot in range(mask + 1):
        m.last_seen[slot] = 0
    for run in range(LONG_RUN + 1):
        m.trust[run] = FIRST_TRUST


@inner
def _count(text: Bytes, i: int, m: Memory) -> float:
    """The probability of text[i] by the counts, which then take it in."""
    byte, last = text[unsigned(i)], signed(text[unsigned(i - 1)])
    f0, w0 = _observe(m, 0, 0, byte)
    f1, w1 = _observe(m, 1, 1 + last, byte)
    f2, w2 = _observe(m, 2, 257 + 256 * last + signed(text[unsigned(i - 2)]), byte)
    p0 = f0 + w0 / 256
    p1 = f1 + w1 * p0
    p2 = f2 + w2 * p1
    # Each escape weight climbs the gradient of log p2.
    rate = ESCAPE_RATE / p2
    _learn(m, 2, rate * w2 * (p1 - p2))
    _learn(m, 1, rate * w2 * w1 * (p0 - p1))
    _learn(m, 0, rate * w2 * w1 * w0 * (1 / 256 - p0))
    return p2


@inner
def _observe(m: Memory, order: int, context: int, byte: int) -> tuple[float, float]:
    """What a context gives to the byte, and what it leaves to the shorter ones."""
    place = unsigned(m.row_of[unsigned(context)])
    if place == 0:
        m.progress[0].rows += 1
        m.row_of[context] = place = unsigned(m.progress[0].rows)
        for other in range(256):
            m.counts[place, other] = 0
        row = m.rows[place]
        row.context, row.total, row.kinds, m.counts[place, byte] = context, 1, 1, 1
        return 0.0, 1.0
    row, count = m.rows[place], m.counts[place, byte]
    escape = m.escapes[order] * row.kinds
    scale = 1 / (row.total + escape)
    m.counts[place, byte] += 1
    row.total += 1
    row.kinds += count == 0
    return count * scale, escape * scale


@inner
def _learn(m: Memory, order: int, change: float) -> None:
    m.escapes[order] = min(max(m.escapes[order] * (1 + change), LEAST_ESCAPE), MOST_ESCAPE)


@inner
def _match(text: Bytes, start: int, i: int, mask: int, m: Memory, counted: float) -> float:
    """Mix in the match model's guess, if it has one. Then it moves on, or looks for a match."""
    at, p = m.progress[0], counted
    if at.match:
        trust, right = m.trust[at.run], text[start + at.match] == text[i]
        p = (1 - trust) * counted + trust * right
        trust += TRUST_RATE * (trust * right / p - trust)  # a step of EM
        m.trust[at.run] = min(max(trust, LEAST_TRUST), 1 - LEAST_TRUST)
        at.match, at.run = (at.match + 1, min(at.run + 1, LONG_RUN)) if right else (0, 0)
    if i + 1 - start >= MATCH:
        key = key_at(text, i + 1 - MATCH, MATCH)
        slot = unsigned(slot_of(key, mask))
        if not at.match and key_at(text, start + m.last_seen[slot] - MATCH, MATCH) == key:
            at.match = m.last_seen[slot]
        m.last_seen[slot] = i + 1 - start
    return p
