"""Usage: install_with_rattler.py FOLDER PACKAGE...

Creates or updates a conda-forge environment on a machine that has no conda installer.
"""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

import rattler


async def sync(prefix: Path, packages: list[str]) -> None:
    installed = [rattler.PrefixRecord.from_path(f) for f in prefix.glob("conda-meta/*.json")]
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        locked_packages=installed,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(sync(Path(sys.argv[1]), sys.argv[2:]))
