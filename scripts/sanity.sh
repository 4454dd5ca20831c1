#!/bin/sh
# ansible-test sanity on the built collection, which it wants under ansible_collections/.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
ansible-galaxy collection install --no-deps --force -p "$scratch" dist/*.tar.gz
cd "$scratch/ansible_collections/gpufleet/metax"
ansible-test sanity --python "$(python -c 'import sysconfig; print(sysconfig.get_python_version())')" "$@"
