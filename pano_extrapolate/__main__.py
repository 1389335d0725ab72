"""`python -m pano_extrapolate`."""

import sys

from .cli import main

sys.exit(main())
