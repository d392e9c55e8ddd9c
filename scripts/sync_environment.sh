#!/bin/sh
# Usage: scripts/sync_environment.sh ENVIRONMENT.yml FOLDER
# Makes FOLDER a conda-forge environment with the packages that the file lists, without root.
# Does nothing if it is one already, and starts afresh after an interrupted run or a move.
set -eu
scripts=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$(dirname "$2")"
prefix=$(realpath "$2")
stamp=$prefix/conda-meta/lodestream-synced # the folder's path, then the packages
scratch=$prefix.unfinished                 # outlives only a run that did not finish

packages=$(sed -n '/^dependencies:/,$ s/^ *- *\([^ #]*\).*/\1/p' "$1")
wanted=$(printf '%s\n%s' "$prefix" "$packages")

is_synced() {
  [ ! -e "$scratch" ] && [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$wanted" ]
}

# Unpacks py-rattler, the Python package of the rattler conda installer, into $scratch/lib, and
# sets $python to an interpreter that can load it.
fetch_rattler() {
  set -- install --quiet --only-binary :all: --target "$scratch/lib" 'py-rattler>=0.16,<0.31'
  for python in python3 python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 python; do
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null || continue
    if "$python" -m pip --version >/dev/null 2>&1; then
      PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 PIP_ROOT_USER_ACTION=ignore "$python" -m pip "$@"
    elif "$python" -m venv --clear "$scratch/venv" >/dev/null 2>&1; then
      PIP_USER=0 "$scratch/venv/bin/python" -m pip "$@"
    elif command -v uv >/dev/null; then
      uv pip "$@" --python "$python"
    else
      continue
    fi
    return
  done
  echo "Set-up needs one of micromamba, mamba, conda, or Python 3.9+ with pip, venv or uv." >&2
  echo "micromamba is a single file and needs no root: put it on PATH and run make again." >&2
  return 1
}

install_packages() {
  [ -d "$prefix/conda-meta" ] && action=install || action=create
  set -f # the packages are words, not file patterns
  # After `shell init` these names are shell functions, and the variables name the programs.
  for tool in micromamba "${MAMBA_EXE:-mamba}" mamba conda "${CONDA_EXE:-conda}"; do
    command -v "$tool" >/dev/null || continue
    "$tool" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      $packages
    return
  done
  fetch_rattler &&
    PYTHONPATH=$scratch/lib "$python" "$scripts/install_with_rattler.py" "$prefix" $packages
}

is_synced && exit
exec 9<"$1"
flock 9 2>/dev/null || true # waits for another make; some cluster file systems have no locks
is_synced && exit

if [ -e "$scratch" ] || { [ -f "$stamp" ] && [ "$(head -n 1 "$stamp")" != "$prefix" ]; }; then
  rm -rf "$prefix" "$scratch"
elif [ -e "$prefix" ] && [ ! -d "$prefix/conda-meta" ] && ! rmdir "$prefix" 2>/dev/null; then
  echo "$2 exists and is not a conda environment; move it away and run make again." >&2
  exit 1
fi

echo "Installing the packages of $1 into $2; the first time takes a minute or two." >&2
before=$(ls "$prefix/conda-meta" 2>/dev/null || true)
mkdir "$scratch"
if install_packages 9<&-; then
  echo "$wanted" >"$stamp"
  rm -rf "$scratch"
else
  # A failure that changed nothing, such as having no network, must not cost a working environment.
  if [ -n "$before" ] && [ "$before" = "$(ls "$prefix/conda-meta")" ]; then rm -rf "$scratch"; fi
  exit 1
fi
