"""An inverted index: for each substring of one length, the items of a panel that hold it.

One look-up then serves every item of the panel. An item's place in its panel is its lane.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from induce.compression.lanes import padded
from induce.compression.packing import Bytes, Packed, key_at, slot_of
from induce.core.arrays import Ints, Longs, Records, record
from induce.core.kernel import inner, kernel, signed, unsigned

CONTEXT = 2  # bytes that a phrase must follow
_DENSE = 4  # a gram in more than one lane of so many is listed for all, which then go abreast

# While the index is built, `begin` counts the gram's entries and `end` is the latest of them.
_GRAM = record(key=np.int64, begin=np.int32, end=np.int32)
_ENTRY = record(gram=np.int32, lane=np.int32, first=np.int32, share=np.float32)


class Postings(NamedTuple):
    """Each gram has a stretch of these. If it is as long as the panel, `lanes` is not set."""

    lanes: NDArray[np.uint16]
    values: NDArray[Any]


class Index(NamedTuple):
    length: int
    slots: Ints  # a hash table of grams. Gram 0 stands for any that is absent
    grams: Records  # _GRAM
    postings: Postings

    def find(self, text: Bytes, out: NDArray[np.uint32]) -> None:
        """out[i] is the stretch of postings of the gram that begins at text[i]."""
        _find(text, self.length, self.slots, self.grams, out)


def index_phrases(items: Packed, length: int, samples: Longs) -> Index:
    """A value is the share of the gram, among those of the item that begin with its context.

    `samples` is how many evenly spaced grams to take of each item, at most.
    """
    from_context = Packed(items.text, items.starts - CONTEXT, items.ends)
    return _index(from_context, CONTEXT + length, samples, "share", len(samples) // _DENSE)


def index_seeds(items: Packed, length: int, samples: Longs) -> Index:
    """A value is where in the item the gram is first found."""
    return _index(items, length, samples, "first", len(samples))


def _index(items: Packed, length: int, samples: Longs, value: str, most_sparse: int) -> Index:
    places = np.maximum(items.ends - items.starts - length + 1, 0)
    samples = np.minimum(samples, places)
    most = int(samples.sum())
    slots = np.zeros(1 << (3 * most // 2).bit_length(), np.int32)
    grams, entries = np.empty(most + 1, _GRAM), np.empty(most, _ENTRY)
    contexts = np.zeros(1 << 8 * CONTEXT, np.int32)
    n_grams, n_entries = _tally(
        items.text, items.starts, places, samples, length, slots, grams, entries, contexts
    )
    grams.resize(n_grams, refcheck=False)
    entries = entries[:n_entries]
    size = _allot(grams, most_sparse, padded(len(samples)))
    lanes, values = np.zeros(size, np.uint16), np.zeros(size, _ENTRY[value])
    _post(grams, entries, entries[value].view(np.int32).copy(), lanes, values.view(np.int32))
    return Index(length, slots, grams, Postings(lanes, values))


@inner
def _probe(key: int, slots: Ints, grams: Records) -> int:
    """The slot of the key, or else the empty one where it belongs."""
    slot = slot_of(key, len(slots) - 1)
    while True:
        gram = unsigned(slots[unsigned(slot)])
        if gram == 0 or grams[gram].key == key:
            return slot
        slot = (slot + 1) & (len(slots) - 1)


@inner
def _context_at(text: Bytes, at: int) -> int:
    return signed(text[unsigned(at)]) << 8 | signed(text[unsigned(at + 1)])


@kernel
def _tally(
    text: Bytes,
    starts: Longs,
    places: Longs,
    samples: Longs,
    length: int,
    slots: Ints,
    grams: Records,
    entries: Records,
    contexts: Ints,
) -> tuple[int, int]:
    """Make an entry for each gram of each lane. Returns how many grams and entries there are."""
    grams[0].key, grams[0].begin, grams[0].end = 0, 0, 0
    n_grams, n_entries = 1, 0
    for lane in range(len(starts)):
        start, own = starts[lane], n_entries
        stride = places[lane] / max(samples[lane], 1)
        for k in range(samples[lane]):
            first = int(k * stride)
            key = key_at(text, start + first, length)
            slot = unsigned(_probe(key, slots, grams))
            if not slots[slot]:
                gram = grams[unsigned(n_grams)]
                gram.key, gram.begin, gram.end, slots[slot] = key, 0, -1, n_grams
                n_grams += 1
            gram = grams[unsigned(slots[slot])]
            if gram.end < own:
                entry = entries[unsigned(n_entries)]
                entry.gram, entry.lane, entry.first, entry.share = slots[slot], lane, first, 1
                gram.begin, gram.end = gram.begin + 1, n_entries
                n_entries += 1
            else:
                entries[unsigned(gram.end)].share += 1
            contexts[unsigned(_context_at(text, start + first))] += 1
        for e in range(own, n_entries):
            entries[e].share /= contexts[_context_at(text, start + entries[e].first)]
        for e in range(own, n_entries):
            contexts[_context_at(text, start + entries[e].first)] = 0
    return n_grams, n_entries


@kernel
def _allot(grams: Records, most_sparse: int, n_lanes: int) -> int:
    """Give each gram room for its postings: a full row, or a stretch that is empty as yet."""
    size = 0
    for g in range(1, len(grams)):
        gram, count = grams[g], signed(grams[g].begin)
        dense = count > most_sparse
        gram.begin, gram.end = size, size + n_lanes * dense
        size += n_lanes if dense else count
    return size


@kernel
def _post(
    grams: Records, entries: Records, given: Ints, lanes: NDArray[np.uint16], values: Ints
) -> None:
    for e in range(len(entries)):
        gram, lane = grams[unsigned(entries[e].gram)], entries[e].lane
        # Lanes come in order, so only a full row can already be longer than this lane's number.
        dense = gram.end - gram.begin > lane
        place = unsigned(gram.begin + lane if dense else gram.end)
        lanes[place], values[place] = lane, given[e]
        gram.end += not dense


@kernel
def _find(text: Bytes, length: int, slots: Ints, grams: Records, out: NDArray[np.uint32]) -> None:
    for i in range(len(out)):
        gram = grams[unsigned(slots[unsigned(_probe(key_at(text, i, length), slots, grams))])]
        out[i, 0], out[i, 1] = gram.begin, gram.end
