"""python -m tests.releases.pin: writes down what 0.1.0 offers, from its commit."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.releases import checkout, offer

HOSTS = [
    {"inventory_hostname": "a"},
    {"inventory_hostname": "b", "swift_container_name": "other"},
    {"inventory_hostname": "c", "swift_image_mode": "full", "swift_image_registry": "registry.example/team"},
    {"inventory_hostname": "d", "swift_image_ref": "registry.example/own:1"},
]
SWITCHES = [
    {"when": "2026-01-01T00:00:00Z", "releases": ["aaaaaaaaaaaa"]},
    {"when": "2026-01-02T00:00:00Z", "releases": ["bbbbbbbbbbbb", "cccccccccccc"]},
    None,
    {"when": "2026-01-03T00:00:00Z", "releases": ["cccccccccccc"]},
]
FILTER_CALLS = [
    ("container_env", {"OMP_NUM_THREADS": 8, "MOTTO": "一 two"}),
    ("container_env", None),
    ("image_orders", HOSTS),
    ("python_question", "/opt/my python/bin/python"),
    ("python_question", "auto_silent"),
    ("python_obstacle", "Python 3.6.8", "2.17.0"),
    ("python_obstacle", "Python 3.7.9", "2.17.0"),
    ("python_obstacle", "Python 3.7.9", "2.19.0"),
    ("python_obstacle", "sh: python3: not found", "2.19.0"),
    ("releases_to_reject", SWITCHES),
    ("releases_to_reject", []),
]


def compact(value, depth):
    """JSON in which everything below `depth` stays on one line."""
    if not depth or not value or not isinstance(value, (dict, list)):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        brackets, items = "[]", [compact(item, depth - 1) for item in value]
    else:
        brackets, items = "{}", [f"{json.dumps(key)}: {compact(item, depth - 1)}" for key, item in value.items()]
    return brackets[0] + "\n " + ",\n".join(items).replace("\n", "\n ") + "\n" + brackets[1]


def write(name, value, depth):
    (checkout.PINS / f"{name}.json").write_text(compact(value, depth) + "\n", encoding="utf-8")


def main():
    with tempfile.TemporaryDirectory() as collections:
        root = checkout.export(collections)
        roles, modules = (sorted(path.stem for path in root.glob(glob)) for glob in ("roles/*", "plugins/modules/*.py"))
        samples = [{"filter": name, "input": given, "arguments": more} for name, given, *more in FILTER_CALLS]
        results = offer.filter_results(collections, samples)
        write("commands", {"playbooks": offer.playbooks(root), "make_targets": offer.make_targets(root)}, 1)
        write("variables", offer.variables(collections, roles), 2)
        write("modules", offer.modules(collections, modules), 3)
        write("filters", [sample | {"result": result} for sample, result in zip(samples, results, strict=True)], 1)
        program = Path(__file__).with_name("plan_in_0_1_0.py").read_text()
        planned = subprocess.check_output([sys.executable, "-c", program], cwd=root, timeout=300)
        write("hashes", json.loads(planned), 2)


if __name__ == "__main__":
    main()
