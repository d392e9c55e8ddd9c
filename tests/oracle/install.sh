#!/bin/sh
# install.sh FOLDER: installs Luxar there, apart from the product's environment.
set -eu
here=$(dirname "$0")
"$here/../../scripts/sync_environment.sh" "$here/environment.yml" "$1"
"$1/bin/python" -m pip install --quiet --root-user-action=ignore luxar==2026.10.22 playwright
