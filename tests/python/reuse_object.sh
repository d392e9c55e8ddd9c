#!/bin/sh
# A compiler launcher that copies the object of the same name from the build folder $1, so that a
# test can build the project from a copy of its sources without compiling it again.
set -eu
build=$1
shift
previous=
for word; do
  [ "$previous" != -o ] || output=$word
  previous=$word
done
object=$build/$output
# The objects of nanobind's own sources are named after the place of its package.
[ -f "$object" ] || object=$(find "$build/${output%%.dir/*}.dir" -name "${output##*/}" | head -n 1)
[ ! -f "$object" ] || exec cp "$object" "$output"
# A build with tests has no unity object of src/lod.
exec "$@" -O0
