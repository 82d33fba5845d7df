"""Turning DNA sequences to one strand, whichever each was written from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

K = 12  # bases in a word

_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBDHV", b"TGCAYRMKVHDB")
_CODES = bytes.maketrans(b"ACGT", bytes(range(4)))


def is_nucleic(sequence: bytes) -> bool:
    """In a protein, these six letters are about a third."""
    return 10 * len(sequence.translate(None, b"ACGTUN")) < len(sequence)


def reverse_complement(sequence: bytes) -> bytes:
    return sequence.translate(_COMPLEMENT)[::-1]


def to_one_strand(sequences: Sequence[bytes]) -> list[bytes]:
    """Each is turned to the strand that shares more words with those before it, the longest first.

    The result depends neither on their strands nor on their order. RNA is written as DNA.
    """
    turned = list(sequences)
    nucleic = [i for i, sequence in enumerate(sequences) if is_nucleic(sequence)]
    for i in nucleic:
        turned[i] = min(dna := turned[i].replace(b"U", b"T"), reverse_complement(dna))
    seen = np.zeros(4**K, np.int32)  # counts, since a few large genomes hold every word
    for i in sorted(nucleic, key=lambda i: (-len(turned[i]), turned[i])):
        strands = [
            (strand, _words(strand)) for strand in (turned[i], reverse_complement(turned[i]))
        ]
        turned[i], words = max(strands, key=lambda strand: int(seen[strand[1]].sum()))
        seen[words] += 1
    return turned


def _words(sequence: bytes) -> NDArray[np.int32]:
    """Ambiguous bases are passed over."""
    codes = np.frombuffer(sequence.translate(_CODES), np.uint8)
    words = codes[codes < 4].astype(np.int32)
    words = words[:-2] << 4 | words[1:-1] << 2 | words[2:]
    for length in 3, 6:
        words = words[:-length] << 2 * length | words[length:]
    return words
