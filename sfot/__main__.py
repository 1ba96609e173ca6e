import sys

from sfot.cli import main

sys.exit(main())
