"""Runs the command line as `python -m tilecast`."""

import sys

from tilecast.cli import main

sys.exit(main())
