"""What a tree of the collection offers its users, as Ansible's own tools show it."""

import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path

OPTION_KEYS = ("type", "elements", "default", "choices", "required", "aliases")


def _ansible(collections, program, *args):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *args],
        env=environment | {"ANSIBLE_COLLECTIONS_PATH": str(collections), "ANSIBLE_NOCOLOR": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _documents(collections, kind, names):
    shown = _ansible(collections, "ansible-doc", "--json", "-t", kind, *(f"gpufleet.metax.{name}" for name in names))
    return {name.rpartition(".")[2]: document for name, document in json.loads(shown).items()}


def _options(options, prefix=""):
    """A suboption is listed as `option.suboption`."""
    flat = {}
    for name, option in (options or {}).items():
        flat[prefix + name] = {key: option[key] for key in OPTION_KEYS if option.get(key) is not None}
        flat |= _options(option.get("suboptions") or option.get("options"), f"{prefix}{name}.")
    return flat


def _results(results, prefix=""):
    flat = {}
    for name, result in (results or {}).items():
        flat |= {prefix + name: result["type"]} | _results(result.get("contains"), f"{prefix}{name}.")
    return flat


def playbooks(root):
    return sorted(path.stem for path in root.glob("playbooks/*.yml"))


def make_targets(root):
    return sorted(re.findall(r"^([a-z][a-z-]*):(?!=)", (root / "Makefile").read_text(), re.MULTILINE))


def variables(collections, roles):
    documents = _documents(collections, "role", roles)
    return {role: _options(document["entry_points"]["main"]["options"]) for role, document in documents.items()}


def modules(collections, names):
    return {
        name: {"options": _options(document["doc"].get("options")), "results": _results(document["return"])}
        for name, document in _documents(collections, "module", names).items()
    }


def filter_results(collections, samples):
    """Each sample names a filter, its input and its further arguments."""
    calls = [
        f"samples[{number}].input | gpufleet.metax.{sample['filter']}(*samples[{number}].arguments)"
        for number, sample in enumerate(samples)
    ]
    message = json.dumps({"msg": f"<{{{{ [{', '.join(calls)}] | to_json | b64encode }}}}>"})
    given = json.dumps({"samples": samples})
    shown = _ansible(collections, "ansible", "localhost", "-m", "debug", "-a", message, "-e", given)
    return json.loads(base64.b64decode(re.search(r"<([\w+/=]+)>", shown)[1]))
