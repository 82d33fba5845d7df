"""Place a new virus: python examples/viruses.py FOLDER [NEW]

FOLDER holds a FASTA file for each known genome. It prints their tree; or, given the FASTA file of
a new genome, its nearest relatives. Nothing is aligned first, and either strand will do.
"""

import sys

from induce import InputError, compare_files, rank_files

if len(sys.argv) < 2:
    sys.exit(__doc__)
try:
    print(rank_files(sys.argv[2], sys.argv[1]) if len(sys.argv) > 2 else compare_files(sys.argv[1]))
except (OSError, InputError) as error:
    sys.exit(str(error))
