"""Who wrote it? python examples/novels.py FOLDER [UNKNOWN]

FOLDER holds texts in one language and encoding. It prints their tree; or, given a text of unknown
authorship, the works that are nearest to it. Texts of very different lengths are far apart whoever
wrote them, so each is cut to the length of the shortest, less the start with its title page.
"""

import sys
from pathlib import Path

from induce import ncd_matrix, quartet_tree

if len(sys.argv) < 2:
    sys.exit(__doc__)
folder, *unknown = map(Path, sys.argv[1:3])
known = [
    p for p in sorted(folder.glob("[!.]*")) if p.is_file() and not any(map(p.samefile, unknown))
]
texts = [path.read_bytes() for path in known + unknown]
length = min(map(len, texts))
texts = [text[length // 20 : length] for text in texts]
names = [path.stem for path in known]

if unknown:
    [distances] = ncd_matrix(texts[-1:], against=texts[:-1])
    for i in distances.argsort()[:5]:
        print(f"{distances[i]:.3f}  {names[i]}")
else:
    print(tree := quartet_tree(ncd_matrix(texts), names), tree.evidence, sep="\n")
