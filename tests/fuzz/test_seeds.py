"""A seed that is refused would leave the fuzzer at the door."""

import subprocess
from pathlib import Path

import pytest
import seeds

REPLAY = Path(__file__).resolve().parents[2] / "build/bin/lodestream_fuzz"


@pytest.mark.parametrize("target", seeds.TARGETS)
def test_every_seed_is_read(target, tmp_path):
    paths = seeds.write(target, tmp_path)
    result = subprocess.run([REPLAY, *paths], capture_output=True, text=True, timeout=120)
    assert result.stdout.splitlines() == [f"{path}: read" for path in paths], result.stderr
