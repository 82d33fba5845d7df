"""Who wrote it? python examples/novels.py FOLDER [UNKNOWN]

FOLDER holds texts in one language and encoding. It prints their tree; or, given a text of unknown
authorship, the works that are nearest to it. Texts of very different lengths are far apart whoever
wrote them, so each is cut to the length of the shortest, less the start with its title page.
A file under 200 bytes, or a twentieth of the median length, is left out.
"""

import statistics
import sys
from pathlib import Path

from induce import ncd_matrix, quartet_tree

if len(sys.argv) < 2:
    sys.exit(__doc__)
folder, *unknown = map(Path, sys.argv[1:3])
try:
    paths = [p for p in sorted(folder.iterdir()) if p.is_file() and not p.name.startswith(".")]
    works = {p.name: p.read_bytes() for p in paths if not any(map(p.samefile, unknown))}
    sought = [path.read_bytes() for path in unknown]
except OSError as error:
    sys.exit(f"{error.filename}: {error.strerror}.")

least = max(200, statistics.median([len(text) for text in works.values() if text] or [0]) // 20)
names = [name for name, text in works.items() if len(text) >= least]
if short := sorted(works.keys() - names):
    print(f"Left out, as under {least:,.0f} bytes: {', '.join(short)}", file=sys.stderr)
if any(len(text) < 200 for text in sought):
    sys.exit(f"{unknown[0]}: it is too short to show a style.")
if len(names) < 2:
    sys.exit(f"{folder}: it needs two texts or more.")

texts = [works[name] for name in names] + sought
length = min(map(len, texts))
texts = [text[length // 20 : length] for text in texts]
if len(set(stems := [Path(name).stem for name in names])) == len(names):
    names = stems

if unknown:
    [distances] = ncd_matrix(texts[-1:], against=texts[:-1])
    for i in distances.argsort()[:5]:
        print(f"{distances[i]:.3f}  {names[i]}")
else:
    print(tree := quartet_tree(ncd_matrix(texts), names), tree.evidence, sep="\n")
