#!/bin/sh
# Installs the whole engine, then builds examples/film outside the tree and films a table with it.
#
#     check_package.sh CMAKE BUILD_FOLDER PREFIX_PATH [CMAKE_OPTION...]
set -eu
example=$(cd "$(dirname "$0")/../../examples/film" && pwd)
cmake=$1
build=$2
libraries=$3
shift 3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$cmake" --install "$build" --prefix "$scratch/prefix"
"$cmake" -S "$example" -B user -DCMAKE_PREFIX_PATH="$scratch/prefix;$libraries" "$@"
"$cmake" --build user

export XDG_CACHE_HOME="$scratch/cache"
printf 'x,y,z\n0,0,0\n1,2,3\n3,1,2\n' >points.csv
test "$(user/film points.csv points.mp4)" = "60 frames"
test -s points.mp4
prefix/bin/lodestream build points.csv -o points.zarr
