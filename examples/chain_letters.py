"""Recover the history of a chain letter: python examples/chain_letters.py FOLDER

Bennett, Li and Ma did this with real letters, of which we know no public copy. These ones are
made up: a letter is copied along a known tree, with slips at each copying. They are written to
FOLDER, which must be new or empty, and the tree that is found is checked against the truth.
"""

import random
import sys
from pathlib import Path

from induce import compare_files

LETTER = """
This letter has come to you for luck. It was begun by a ferryman in a northern port, and it has
been round the world eleven times. Within five days of reading it you will hear good news, provided
that you send it on. This is no joke. Send no money, for fortune has no price. A schoolmaster made
his copies the same evening, and by the weekend he had won a house beside the sea. A baker put the
letter in a drawer and forgot it; his ovens went cold, and stayed cold until he found it again and
posted twenty copies. A young woman had a faded copy that she could hardly read. She promised to
type it afresh, but put it off, and was plagued by punctures, leaks and lost keys. When at last she
typed it, an uncle she had never met left her an orchard. A colonel laughed at the letter and threw
it on the fire. Nine days later his horse, his hat and his pension were gone. Make twenty copies,
and give them to friends who you think have need of luck. Do not sign your name and do not change a
word. The chain must not be broken. Wait a few days, and see what happens. It works even if you are
not superstitious. Remember that it must leave your hands within ninety-six hours.
"""
GENERATIONS, SLIPS = 4, 8


def copied(words: list[str], draw: random.Random) -> list[str]:
    words = words.copy()
    for _ in range(SLIPS):
        i = draw.randrange(len(words))
        misspelt = "".join(draw.sample(words[i], len(words[i])))
        words[i : i + 1] = draw.choice([[], [misspelt], [words[i], draw.choice(words)]])
    return words


if len(sys.argv) != 2 or any(Path(sys.argv[1]).glob("*")):
    sys.exit(__doc__)
folder, draw = Path(sys.argv[1]), random.Random(0)
folder.mkdir(parents=True, exist_ok=True)

# A letter's name is its line of descent: "abb" and "aba" were both copied from "ab".
letters = {"": LETTER.split()}
for _ in range(GENERATIONS):
    letters = {
        name + child: copied(words, draw) for name, words in letters.items() for child in "ab"
    }
for name, words in letters.items():
    (folder / f"{name}.txt").write_text(" ".join(words), encoding="utf-8")

tree = compare_files(folder).tree
everyone = frozenset(letters)
ancestors = {name[:n] for name in letters for n in range(1, GENERATIONS)} - {"b"}  # "a" implies it
branches = [frozenset(name for name in letters if name.startswith(a)) for a in ancestors]
found = sum(branch in tree.splits or everyone - branch in tree.splits for branch in branches)
print(tree, tree.evidence, sep="\n")
print(f"These letters are made up. The tree has {found} of the {len(branches)} true branches.")
