"""Tests of the Python package, which they import from build/python, as do their subprocesses.

The fixtures `cli`, `module_cli` and `data` are those of the command line's tests, whose helper
modules can be imported too.
"""

import importlib.util
import os
import sys

import pytest
from places import ROOT

PACKAGE = ROOT / "build/python"

sys.path.insert(0, str(PACKAGE))
sys.path.append(str(ROOT / "tests/cli"))
os.environ["PYTHONPATH"] = str(PACKAGE)

_spec = importlib.util.spec_from_file_location("cli_fixtures", ROOT / "tests/cli/conftest.py")
_fixtures = sys.modules["cli_fixtures"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_fixtures)
cli, module_cli = _fixtures.cli, _fixtures.module_cli
data, device = _fixtures.data, _fixtures.device


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    """Relative paths are in `tmp_path`, and the user's cache is left alone."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
