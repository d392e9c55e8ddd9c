"""Where the tests find the checkout and the program."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / os.environ.get("LODESTREAM_BIN", "build/bin/lodestream")
