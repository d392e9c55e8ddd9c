"""Usage: python -m bench.lod [REPEATS], after building the target lod_select."""

import sys

from bench.lod import selection
from bench.results import markdown_table

print(markdown_table(selection(int(sys.argv[1]) if len(sys.argv) > 1 else 3)))
