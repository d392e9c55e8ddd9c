#!/bin/sh
# Installs lodestream::lod, then builds and runs a project outside the tree against it.
#
#     check.sh CMAKE BUILD_FOLDER [CMAKE_OPTION...]    the library of this build
#     check.sh CMAKE system                            built alone by the distribution's compiler
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cmake=$1
build=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ "$build" = system ]; then
  if [ ! -x /usr/bin/g++ ] || [ ! -e /usr/include/hwy/highway.h ]; then
    echo "skipped: needs the distribution's g++ and libhwy-dev"
    exit 77
  fi
  # CMake would otherwise also search the environment that it came from.
  set -- "$@" -DCMAKE_CXX_COMPILER=/usr/bin/g++ -DCMAKE_C_COMPILER=/usr/bin/gcc \
    -DCMAKE_IGNORE_PREFIX_PATH="$(dirname "$(dirname "$cmake")")" --no-warn-unused-cli
  export PATH=/usr/bin:/bin
  unset CMAKE_PREFIX_PATH CFLAGS CXXFLAGS LDFLAGS
  build=$scratch/library
  "$cmake" -S "$here/../../.." -B "$build" -DLODESTREAM_LOD_ONLY=ON -DCMAKE_CXX_FLAGS=-O1 "$@"
  "$cmake" --build "$build" --parallel 2
fi

"$cmake" --install "$build" --component lod --prefix "$scratch/prefix"
"$cmake" -S "$here" -B "$scratch/user" -DCMAKE_PREFIX_PATH="$scratch/prefix" "$@"
"$cmake" --build "$scratch/user" --parallel 2
"$scratch/user/from_c"
"$scratch/user/example/terrain" >"$scratch/printed"
cat "$scratch/printed"
grep -q budget-limited "$scratch/printed"
