"""The compressor "auto": each item is prepared once, and then coded against a panel of others."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from induce.compression import literals
from induce.compression.copies import ALIGNED, COPY, LANE, SHORTEST, Search
from induce.compression.corpus import Tile
from induce.compression.grams import Index, index_phrases, index_seeds
from induce.compression.jobs import Job, runs
from induce.compression.lanes import padded
from induce.compression.packing import PADDING, Packed, Singles, pack
from induce.compression.phrases import LENGTHS, RING, TOLL, Work, add_code_lengths
from induce.core.arrays import Floats, Longs, Records
from induce.core.blocks import spans

# These are part of the model.
PIECE = 1 << 15  # bytes of y whose copies and phrases are coded together
ESCAPE = 8  # bits that say that y is coded as if there were no x
MOST_PHRASES = 1 << 17  # of each length, counted in one item
_SEEDS, _STRIDES = 1 << 14, (4, 32)  # so many seeds an item, if they can be so far apart
_LARGE, _LONG_SEED = 1 << 17, 20  # in a large item, a short seed would be found by chance

# These only divide the work.
_MOST_LANES, _PANEL_PHRASES, _PANEL_BYTES = 512, 1 << 22, 1 << 27
_BLOCK = 1 << 15  # bytes of y
_SMALL = 1 << 13  # bytes that are not worth waking a thread for
_TILE = 2048  # items of y
_KEPT_BYTES = 1 << 23  # up to here, panels are kept for the next query, at about 40 bytes a byte


@dataclass(frozen=True)
class Modelled:
    """C(xy) is C(x) + C(y | x), or in a distance C(y) + C(x | y) if that is shorter."""

    items: Packed
    p: Singles  # of each byte of the text, as a literal
    bits: Floats
    _panels: dict[int, "Panel"] = field(default_factory=dict)  # by their first item

    @classmethod
    def of(cls, items: Sequence[bytes], job: Job) -> Self:
        packed = pack(items)
        results = job.map(_prepare, [packed.part(block)[0] for block in _blocks(packed)])
        p = np.concatenate([results[0][0], *(p[PADDING:] for p, _ in results[1:])])
        return cls(packed, p, np.concatenate([bits for _, bits in results]))

    def tiles(self, ys: Self, job: Job) -> Iterator[Tile]:
        panels, n_ys = panels_of(self.items), len(ys.bits)
        for k, xs in enumerate(panels):
            share = job.part(k / len(panels), (k + 1) / len(panels))
            panel = self._panels.get(xs.start) or build_panel(
                self.items.part(xs)[0], share.part(0, 0)
            )
            if len(self.p) <= _KEPT_BYTES:
                self._panels[xs.start] = panel
            for some in spans(n_ys, _TILE):
                part = share.part(some.start / n_ys, some.stop / n_ys)
                yield Tile(some, xs, conditional(panel, ys, some, part))

    def _followed_by(self, ys: Self, job: Job) -> Floats:
        joint = np.empty((len(self.bits), len(ys.bits)))
        for tile in self.tiles(ys, job):
            joint[tile.xs, tile.ys] = (self.bits[tile.xs] + tile.bits).T
        return joint

    def among(self, job: Job, diagonal: bool) -> Floats:
        joint = self._followed_by(self, job)
        for rows in spans(len(joint), 256):
            rest = slice(rows.start, None)
            shorter = np.minimum(joint[rows, rest], joint[rest, rows].T)
            joint[rows, rest], joint[rest, rows] = shorter, shorter.T
        return joint

    def before(self, ys: Self, job: Job) -> Floats:
        one_way = self._followed_by(ys, job.part(0, 0.5))
        return np.minimum(one_way, ys._followed_by(self, job.part(0.5, 1)).T)


def _blocks(items: Packed) -> list[slice]:
    """Even a small job is cut in a few equal blocks, for the threads to share."""
    ends = (items.ends - items.starts + PADDING).cumsum()
    n_blocks = max(ends[-1] // _BLOCK, min(ends[-1] // _SMALL, 4), 1)
    cuts = np.unique(
        np.r_[0, ends.searchsorted(np.arange(1, n_blocks + 1) * ends[-1] // n_blocks) + 1]
    )
    return [slice(*pair) for pair in itertools.pairwise(cuts.tolist())]


def _prepare(items: Packed) -> tuple[Singles, Floats]:
    p = literals.probabilities(items)
    logs = np.log2(p)
    bits = [0 - logs[a:b].sum(dtype=float) for a, b in zip(items.starts, items.ends, strict=True)]
    return p, np.array(bits)


@dataclass(frozen=True)
class Panel:
    items: Packed
    phrases: tuple[Index, ...]
    seeds: tuple[Index, Index]


def panels_of(items: Packed) -> list[slice]:
    lengths = items.ends - items.starts
    sizes = np.maximum(np.minimum(lengths, MOST_PHRASES), lengths * _PANEL_PHRASES // _PANEL_BYTES)
    return runs(sizes, _PANEL_PHRASES, _MOST_LANES)


def build_panel(items: Packed, job: Job) -> Panel:
    lengths = items.ends - items.starts
    phrases = np.minimum(lengths, MOST_PHRASES)
    seeds = -(-lengths // (lengths // _SEEDS).clip(*_STRIDES))
    large = lengths > _LARGE
    plans = [partial(index_phrases, items, length, phrases) for length in reversed(LENGTHS)]
    plans += [
        partial(index_seeds, items, SHORTEST, seeds * ~large),
        partial(index_seeds, items, _LONG_SEED, seeds * large),
    ]
    job = job.alone() if len(items.text) < _SMALL else job
    *of_phrases, short, long = job.map(operator.call, plans)
    return Panel(items, tuple(reversed(of_phrases)), (short, long))


def conditional(panel: Panel, ys: Modelled, which: slice, job: Job) -> Floats:
    """C(y | x), with a row for each y and a column for each x."""
    starts, ends = ys.items.starts[which], ys.items.ends[which]
    n_pieces = -(-(ends - starts) // PIECE)
    firsts = n_pieces.cumsum() - n_pieces
    owner = np.repeat(np.arange(len(starts)), n_pieces)
    begins = starts[owner] + PIECE * (np.arange(len(owner)) - firsts[owner])
    pieces = Packed(ys.items.text, begins, np.minimum(begins + PIECE, ends[owner]))
    lengths = np.zeros((len(starts), len(panel.items.starts)))
    if len(owner):
        around = np.column_stack([begins - starts[owner], ends[owner] - pieces.ends])
        parts = [(*pieces.part(block), around[block]) for block in _blocks(pieces)]
        blocks = [(some, ys.p[place], beside) for some, place, beside in parts]
        of_pieces = np.concatenate(job.map(partial(_code, panel), blocks))
        no_escape = -np.log2(1 - 2.0**-ESCAPE)
        lengths[n_pieces > 0] = np.add.reduceat(of_pieces, firsts[n_pieces > 0]) + no_escape
    # Each piece costs some bits, which a y that takes almost none by itself would feel.
    return np.minimum(lengths, (1 + TOLL) * ys.bits[which, None] + ESCAPE, out=lengths)


def _code(panel: Panel, block: tuple[Packed, Singles, Longs]) -> Floats:
    return code_pieces(panel, *block)[0]


def code_pieces(panel: Panel, pieces: Packed, p: Singles, around: Longs) -> tuple[Floats, Records]:
    """C(piece | x) for each piece and lane; and the copies that the last piece was coded with.

    `around` has how many bytes of its item come before each piece, and after.
    """
    n, n_lanes = len(p), len(panel.items.starts)
    indexes = (*panel.phrases, *panel.seeds)
    found = np.zeros((len(indexes), n - PADDING, 2), np.uint32)
    for index, out in zip(indexes, found, strict=True):
        if len(index.grams) > 1:
            index.find(pieces.text, out)
    longest = int((pieces.ends - pieces.starts).max())
    room = n_lanes * (longest // SHORTEST + 2 * (longest // ALIGNED) + 3)
    search = Search(
        lanes=np.empty(n_lanes, LANE),
        copies=np.empty(room, COPY),
        places=np.empty(n, np.int32),
        swaps=np.zeros((256, 257), np.int32),
    )
    work = Work(
        prices=np.empty(n, np.int32),
        odds=np.empty(n),
        offers=np.empty(n),
        forward=np.empty(RING * padded(n_lanes)),
        first_event=np.empty(n, np.int32),
        next_event=np.empty(2 * room, np.int32),
        counts=np.empty(n_lanes, np.int32),
    )
    phrases, seeds = (tuple(i.postings for i in some) for some in (panel.phrases, panel.seeds))
    lengths = np.zeros((len(pieces.starts), n_lanes))
    n_copies = add_code_lengths(
        pieces, around, p, -np.log2(p), panel.items, found, phrases, seeds, search, work, lengths
    )
    return lengths, search.copies[:n_copies]
