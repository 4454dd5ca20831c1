#!/bin/sh
# Creates .venv, in which this checkout resolves as the collection gpufleet.metax.
set -eu
cd "$(dirname "$0")/.."

if [ ! -x .venv/bin/pip ]; then
    found=
    for python in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            found=$python
            break
        fi
    done
    if [ -z "$found" ]; then
        echo "No Python 3.11 or later with venv support was found. Install one (python3-venv on Debian and" \
            "Ubuntu), or name it: make setup PYTHON=/path/to/python3" >&2
        exit 1
    fi
    "$found" -m venv .venv
fi

# Most of the bundled collections are never imported; compiling them would triple the time.
.venv/bin/python -m pip install --quiet --no-compile -r requirements.txt

mkdir -p .venv/collections/ansible_collections/gpufleet
ln -sfn ../../../.. .venv/collections/ansible_collections/gpufleet/metax
site=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo ../../../collections >"$site/gpufleet-metax.pth"
# Where Python may not write bytecode, every run would otherwise compile Ansible afresh.
.venv/bin/python -m compileall -qq -j0 -x 'ansible_collections|ansible_test|/pip/' "$site" || true
