"""Group pieces of music by their notes: python examples/music.py FOLDER [GROUPS]

FOLDER holds MIDI files. Their text, which often names the composer, is not looked at. Pieces by
one composer tend to fall together, as Cilibrasi, Vitanyi and de Wolf found.
"""

import sys

from induce import InputError, compare_files

if len(sys.argv) < 2:
    sys.exit(__doc__)
try:
    print(compare_files(sys.argv[1], k=int(sys.argv[2]) if len(sys.argv) > 2 else None))
except (OSError, InputError) as error:
    sys.exit(str(error))
