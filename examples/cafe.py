"""Write a made-up café's receipts, one a line: python examples/cafe.py cafe.csv"""

import random
import sys
from pathlib import Path

MENU = {"coffee": 0.4, "tea": 0.25, "bread": 0.3, "cake": 0.15, "toast": 0.1, "soup": 0.08}
HABITS = [
    ("toast", "jam", 0.6),
    ("toast", "coffee", 0.6),
    ("cake", "tea", 0.4),
    ("soup", "bread", 0.7),
]

chance, receipts = random.Random(0).random, []
while len(receipts) < 2000:
    items = [item for item, share in MENU.items() if chance() < share]
    items += [then for first, then, share in HABITS if first in items and chance() < share]
    if items:
        receipts.append(",".join(dict.fromkeys(items)))
Path(sys.argv[1]).write_text("\n".join(receipts) + "\n")
