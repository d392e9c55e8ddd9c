#!/bin/sh
# Usage: scripts/tidy.sh BUILD_FOLDER [PATH_REGEX...]
# Runs clang-tidy on every core, over all compiled files or those that match.
set -eu
env=$(cd "$(dirname "$0")/../.env" && pwd)
build=$1
shift

# GCC finds the environment's headers by itself; Clang has to be told. Highway kernels are
# checked once, not once per instruction set.
exec "$env/bin/python" "$env/bin/run-clang-tidy" -clang-tidy-binary "$env/bin/clang-tidy" \
  -p "$build" -j "$(nproc)" -quiet -hide-progress \
  -extra-arg="-isystem$env/include" -extra-arg=-DHWY_COMPILE_ONLY_STATIC "$@"
