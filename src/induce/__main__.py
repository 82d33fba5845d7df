import sys

from induce.cli import main

sys.exit(main())
