#!/bin/sh
# Sets up a controller from this bundle, with no network: sh setup.sh [FOLDER]
# FOLDER, by default ~/ansible, gets Ansible. The collection goes where ansible-galaxy puts it. PYTHON names a Python.
set -eu
bundle=$(cd "$(dirname "$0")" && pwd)
target=${1:-$HOME/ansible}

version=$("${PYTHON:-python3}" - "$bundle" <<'PYTHON'
import hashlib, json, os, sys
os.chdir(sys.argv[1])
again = "Copy the bundle again, or run bundle.yml, which mends it."
try:
    with open("manifest.json", "rb") as manifest:
        parts = json.load(manifest)["parts"]
    for part in ("controller/wheels", "controller/collection"):
        for name, (size, checksum) in parts[part]["files"].items():
            with open(os.path.join(part, name), "rb") as data:
                if hashlib.sha256(data.read()).hexdigest() != checksum:
                    sys.exit("%s/%s is damaged. %s" % (part, name, again))
except OSError as error:
    sys.exit("%s cannot be read (%s). %s" % (error.filename, error.strerror, again))
except (ValueError, KeyError):
    sys.exit("manifest.json is damaged or unfinished. " + again)
print(parts["controller/wheels"]["controller"]["python"])
PYTHON
)

python=${PYTHON:-$(command -v "python$version" || echo python3)}
if ! "$python" -V | grep -q "^Python $version\."; then
    echo "The bundle's wheels are for Python $version, and $python is $("$python" -V). Name that Python in PYTHON, or" \
        "correct the controller's python in the file of metax_offline_systems and run bundle.yml again." >&2
    exit 1
fi

# Debian's Python comes without pip, so pip runs from its wheel.
"$python" -m venv --without-pip "$target"
cd "$bundle/controller/wheels"
"$target/bin/python" "$PWD/$(echo pip-*.whl)/pip" install --isolated --quiet --no-index --no-compile --disable-pip-version-check ./*.whl
"$target/bin/python" -m compileall -qq -j0 -x 'ansible_collections|ansible_test|/pip/' "$target/lib" || true
LC_ALL=C.UTF-8 "$target/bin/ansible-galaxy" collection install --force --no-deps "$bundle"/controller/collection/*.tar.gz </dev/null
echo "Now run: $target/bin/ansible-playbook -i INVENTORY gpufleet.metax.site -e metax_offline_bundle=$bundle"
