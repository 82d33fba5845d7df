"""A matrix of distances in PHYLIP's square form."""

import re
from collections.abc import Iterator, Sequence

from induce.core.arrays import Floats
from induce.core.errors import printable


def phylip_lines(names: Sequence[str], distances: Floats) -> Iterator[str]:
    """Names are padded to ten letters, but not cut: with longer ones this is relaxed PHYLIP."""
    yield f"{len(names):5}"
    for name, row in zip(_words(names), distances, strict=True):
        yield f"{name:<10} " + " ".join(map("{:.6f}".format, row.tolist()))


def _words(names: Sequence[str]) -> list[str]:
    """The format has no quotes, so spaces and the punctuation of trees become underscores."""
    words: dict[str, None] = {}
    for name in names:
        word = stem = re.sub(r"[\s():;,\[\]']", "_", printable(name)) or "_"
        copy = 1
        while word in words:
            word = f"{stem}_{(copy := copy + 1)}"
        words[word] = None
    return list(words)
