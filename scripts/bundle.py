"""Copies programs and modules with the conda environment's libraries that they need.

cmake/bundle.cmake runs it with the environment's Python, and describes the layout. auditwheel
would do part of this, but only for wheels, and knows neither of what is loaded on first use nor of
the paths and symbols that `detached` changes.
"""

import argparse
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ENVIRONMENT = Path(sys.prefix)
STRIP = ENVIRONMENT / f"bin/{os.uname().machine}-conda-linux-gnu-strip"
GLIBC = re.compile(r"lib(c|m|mvec|dl|rt|pthread|resolv|util)\.so\.\d")
# wgpu opens the Vulkan loader by this name, and a process should have only one.
KEEPS_ITS_NAME = {"libvulkan.so.1"}
# Packages with licences to honour that own no library of the bundle: headers, the font, and the
# package that has FreeType's texts.
COMPILED_IN = {
    "cli11",
    "cpp-httplib",
    "fast_float",
    "font-ttf-dejavu-sans-mono",
    "freetype",
    "glm",
    "indicators",
    "nanobind",
    "nlohmann_json",
    "webgpu-headers",
}


@dataclass(frozen=True)
class Binary:
    source: Path
    copy: Path


def private_name(name: str) -> str:
    """The dynamic loader takes any loaded library of the same name, such as pyarrow's libarrow."""
    return name if name in KEEPS_ITS_NAME else f"lodestream-{name}"


def linked_libraries(binary: Path) -> dict[str, Path]:
    """All that `binary` links to, directly or not, by name; glibc is left out."""
    listing = subprocess.check_output(["ldd", binary], env={"PATH": os.defpath}, text=True)
    found = re.findall(r"^\t(\S+) => (.*?)(?: \(0x\w+\))?$", listing, re.MULTILINE)
    libraries = {name: Path(path) for name, path in found if not GLIBC.fullmatch(name)}
    for name, path in libraries.items():
        if not path.resolve().is_relative_to(ENVIRONMENT.resolve()):
            sys.exit(f"{binary} needs {name} ({path}), which must come from {ENVIRONMENT}")
    return libraries


def localise_unique_symbols(elf: bytearray) -> None:
    """Turns GNU_UNIQUE symbols into weak ones.

    The loader shares a unique symbol across the whole process, so that two copies of libstdc++
    would share half of their locale tables.
    """
    dynamic_symbols, unique, weak = 11, 10, 2
    rebind = bytes(weak << 4 | info & 15 if info >> 4 == unique else info for info in range(256))
    table, entry_size, count = struct.unpack_from("<40xQ10xHH", elf)
    for entry in range(table, table + count * entry_size, entry_size):
        kind, offset, size, symbol_size = struct.unpack_from("<4xI16xQQ16xQ", elf, entry)
        if kind == dynamic_symbols:
            infos = slice(offset + 4, offset + size, symbol_size)
            elf[infos] = elf[infos].translate(rebind)


def detached(source: Path) -> bytearray:
    """The file's bytes, with no tie to the environment or to other copies in a process."""
    # OpenSSL and others read settings from the environment's path, which on another machine
    # anybody might create. Nobody can create a file under /dev/null.
    folder = os.fsencode(ENVIRONMENT.resolve())
    nowhere = b"/dev/null".ljust(len(folder), b"/")[: len(folder)]
    elf = bytearray(re.sub(re.escape(folder) + rb"(?=[/ =])", nowhere, source.read_bytes()))
    localise_unique_symbols(elf)
    return elf


def write(binary: Binary, lib: Path, names: list[str]) -> None:
    """Writes the copy, stripped, to find the libraries `names` in `lib` by their private names."""
    copy = binary.copy
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.unlink(missing_ok=True)
    copy.write_bytes(detached(binary.source))
    copy.chmod(0o755)
    subprocess.run([STRIP, "--strip-unneeded", copy], check=True)

    run_path = "$ORIGIN" / lib.relative_to(copy.parent, walk_up=True)
    changes = ["--force-rpath", "--set-rpath", str(run_path)]
    if copy.parent == lib and ".so" in copy.name:
        changes += ["--set-soname", copy.name]
    for name in names:
        changes += ["--replace-needed", name, private_name(name)]
    subprocess.run([ENVIRONMENT / "bin/patchelf", *changes, copy], check=True)


def write_licences(sources: list[Path], folder: Path) -> None:
    """A folder of texts for each package that owns one of `sources`, and a table of them all."""
    root = ENVIRONMENT.resolve()
    resolved = (source.resolve() for source in sources)
    files = {str(path.relative_to(root)) for path in resolved if path.is_relative_to(root)}
    rows = ["package\tversion\tconda-forge build\tlicence"]
    folder.mkdir(parents=True, exist_ok=True)
    for record in sorted(root.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        name = package["name"]
        if name not in COMPILED_IN and files.isdisjoint(package["files"]):
            continue
        rows.append("\t".join(package.get(k, "") for k in ("name", "version", "build", "license")))
        # Installers leave most texts in their package cache.
        info = Path(package.get("extracted_package_dir", root / name), "info")
        if not info.is_dir():
            print(f"warning: no licence text for {name}: {info} is gone", file=sys.stderr)
        elif (info / "licenses").is_dir():
            shutil.copytree(info / "licenses", folder / name, dirs_exist_ok=True)
        for text in package["files"]:
            if text.startswith("share/licenses/"):
                (folder / name).mkdir(exist_ok=True)
                shutil.copy(root / text, folder / name)
    (folder / "packages.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")


def companion(name: Path, lib: Path) -> Binary:
    if name.is_absolute():
        return Binary(name, lib / name.name)
    folder = "lib" if ".so" in name.name else "bin"
    return Binary(ENVIRONMENT / folder / name, lib / private_name(name.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("destination", type=Path)
    for kind in ("--programs", "--modules", "--companions"):
        parser.add_argument(kind, type=Path, nargs="*", default=[])
    options = parser.parse_args()
    root = options.destination.resolve()
    lib = root / "lib"

    wanted = [Binary(path, root / "bin" / path.name) for path in options.programs]
    wanted += [Binary(path, root / path.name) for path in options.modules]
    wanted += [companion(name, lib) for name in options.companions]
    libraries: dict[str, Path] = {}
    for binary in wanted:
        libraries |= linked_libraries(binary.source)
    wanted += [Binary(path, lib / private_name(name)) for name, path in libraries.items()]

    binaries = {binary.copy: binary for binary in wanted}.values()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda binary: write(binary, lib, list(libraries)), binaries))
    write_licences([binary.source for binary in binaries], root / "licenses")


if __name__ == "__main__":
    main()
