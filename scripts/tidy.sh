#!/bin/sh
# Usage: scripts/tidy.sh BUILD_FOLDER [PATH_REGEX...]
# Runs clang-tidy on every core, over all compiled files or those that match.
set -eu
env=$(cd "$(dirname "$0")/../.env" && pwd)
build=$1
shift

# GCC finds the environment's headers by itself; Clang has to be told. The common headers are parsed
# once, although the files' flags differ in ways that do not matter to them.
headers=$(cd "$build" && pwd)/common_headers.pch
"$env/bin/clang++-22" -std=c++20 -O2 -DNDEBUG -pthread -isystem "$env/include" -x c++-header \
  -fpch-instantiate-templates "$(dirname "$0")/../cmake/common_headers.hpp" -o "$headers"

# Highway kernels are checked once, not once per instruction set.
exec "$env/bin/python" "$env/bin/run-clang-tidy" -clang-tidy-binary "$env/bin/clang-tidy" \
  -p "$build" -j "$(nproc)" -quiet -hide-progress \
  -extra-arg=-include-pch -extra-arg="$headers" -extra-arg=-Xclang -extra-arg=-fno-validate-pch \
  -extra-arg="-isystem$env/include" -extra-arg=-DHWY_COMPILE_ONLY_STATIC "$@"
