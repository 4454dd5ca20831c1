#!/bin/sh
# ansible-test sanity on the built collection, which it wants under ansible_collections/.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
ansible-galaxy collection install --no-deps --force -p "$scratch" dist/*.tar.gz
# ansible-test would download its pip bootstrap script from Ansible's servers. It takes one from its cache instead,
# so it gets a home of its own with one that needs only the package index.
export HOME="$PWD/.venv/sanity"
mkdir -p "$HOME/.ansible/test/cache"
cat >"$HOME/.ansible/test/cache/get_pip_24_2.py" <<'PYTHON'
import subprocess, sys
subprocess.check_call([sys.executable, "-m", "ensurepip"])
subprocess.check_call([sys.executable, "-m", "pip", "install", *(word for word in sys.argv if "==" in word)])
PYTHON
cd "$scratch/ansible_collections/gpufleet/metax"
ansible-test sanity --python "$(python -c 'import sysconfig; print(sysconfig.get_python_version())')" "$@"
