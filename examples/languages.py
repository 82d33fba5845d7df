"""A family tree of languages: python examples/languages.py FOLDER [FAMILIES]

FOLDER holds one text in many languages, such as the Universal Declaration of Human Rights, all in
one script and encoding. It prints the tree, and the families that it falls into.
"""

import sys

from induce import InputError, compare_files

if len(sys.argv) < 2:
    sys.exit(__doc__)
try:
    tree = compare_files(sys.argv[1]).tree
except (OSError, InputError) as error:
    sys.exit(str(error))
print(tree, tree.evidence, sep="\n")
k = int(sys.argv[2]) if len(sys.argv) > 2 else round(len(tree.names) ** 0.5)
families = tree.cut(k)
for family in range(k):
    print(f"{family + 1}:", ", ".join(tree.names[i] for i in tree.order if families[i] == family))
