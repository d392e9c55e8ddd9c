"""Includes point one way between the folders of src/, as the table in docs/architecture.md says.

All folders share one include path, so the compiler would let any of them use any other.
"""

import re
from graphlib import TopologicalSorter

from places import ROOT

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
FOLDERS = {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}


def stated_uses():
    page = (ROOT / "docs/architecture.md").read_text()
    table = re.search(r"^\| Folder \| Its job \| Uses \|\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    rows = [row.split("|") for row in table[1].splitlines()]
    return {cells[1].strip(" `"): set(re.findall(r"`(\w+)`", cells[-2])) for cells in rows}


def includes_in(folder):
    found = [
        (str(file.relative_to(ROOT)), name)
        for file in sorted((ROOT / folder).rglob("*"))
        if file.suffix in (".cpp", ".hpp", ".h")
        for name in INCLUDE.findall(file.read_text())
    ]
    assert found, folder
    return found


def trespasses(folder, allowed):
    barred = (FOLDERS - allowed) | {".."}
    return [(file, name) for file, name in includes_in(folder) if name.split("/")[0] in barred]


def test_the_table_has_every_folder():
    assert set(stated_uses()) == FOLDERS


def test_a_folder_includes_only_what_it_uses_and_what_that_uses():
    uses = stated_uses()
    reach = {}
    for folder in TopologicalSorter(uses).static_order():  # which refuses a cycle
        reach[folder] = {folder}.union(*(reach[used] for used in uses[folder]))
    assert [each for folder in uses for each in trespasses(f"src/{folder}", reach[folder])] == []


def test_the_public_headers_include_nothing_of_src():
    assert trespasses("include", set()) == []


def test_the_policy_takes_only_its_own_public_headers():
    names = {name for _, name in includes_in("src/lod") + includes_in("include/lodestream/lod")}
    assert {name for name in names if re.match(r"lodestream/(?!lod[./])", name)} == set()
