#!/bin/sh
# A compiler launcher that copies the object of the same name from the build folder $1, so that a
# test can build the project from a copy of its sources without compiling it again.
set -eu
build=$1
while [ "$1" != -o ]; do shift; done
object=$build/$2
# The objects of nanobind's own sources are named after the place of its package.
[ -f "$object" ] || object=$(find "$build/${2%%.dir/*}.dir" -name "${2##*/}" | head -n 1)
exec cp "$object" "$2"
