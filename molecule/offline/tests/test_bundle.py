import json
import re
import shlex
import shutil
from contextlib import contextmanager

import pytest

from lab import SSH_KEY
from tests.support import fleet, stages
from tests.support.fleet import Outcome, node, play, run, sh
from tests.support.offline import NODES, carry, cut_the_network, tie_packages, untouched
from tests.support.releases import new_release, runs

OK = dict.fromkeys(NODES, "ok")


def listed(output):
    return dict(re.findall(r"^((?:controller|systems|images|assets|installers)/\S+) +(has it|\S+)", output, re.M))


def times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_it_lists_before_it_fetches_and_carries_on_after_a_kill(bundle):
    before, after = listed(bundle.interrupted), listed(bundle.resumed.output)
    assert bundle.interrupted.index("To fetch into") < bundle.interrupted.index("fetching the")
    assert ([size[-1] for size in before.values()], len(before)) == (["M"] * 5, 5)
    assert [part for part in after if after[part] == "has it"][:2] == ["controller/wheels", "systems/debian-13-x86_64"]
    assert bundle.resumed.states == OK | {"control": "ok"}
    parts = json.loads((bundle.folder / "manifest.json").read_text())["parts"]
    weight = sum(size for part in parts.values() for size, _ in part["files"].values())
    assert sum(path.stat().st_size for path in times(bundle.folder)) < weight * 1.01
    assert parts["systems/debian-13-x86_64"]["drivers"] == ["3.7.0.23", "3.8.0.10"]


def test_a_second_run_adds_only_what_has_changed_or_is_damaged(bundle):
    stages.enter(fleet.ROOT / "molecule/offline/inventory")
    assert play("bundle", "--check", **bundle.variables).code == 0
    before = times(bundle.folder)
    assert set(listed(play("bundle", **bundle.variables).output).values()) == {"has it"}
    assert times(bundle.folder) == before
    damaged = next(bundle.folder.glob("systems/debian*/dkms*"))
    damaged.write_bytes(damaged.read_bytes()[::-1])
    assert play("bundle", **bundle.variables, metax_driver_version="3.9.0").code == 0
    changed = {path.name for path, time in times(bundle.folder).items() if before.get(path) != time}
    assert {damaged.name, "metax-driver_3.9.0.14_amd64.deb", "metax-driver-3.9.0.14-1.x86_64.rpm"} <= changed
    assert [name for name in changed if re.search(r"docker|\.whl|\.tar\.gz|model", name)] == []


def test_a_controller_from_the_bundle_alone_takes_bare_nodes_to_verified_containers(bundle, tmp_path):
    stages.bare()
    tie_packages()
    cut_the_network()
    folder = carry(bundle.folder, "control", "/media")
    shutil.copytree(fleet.ROOT / "molecule/offline/inventory", tmp_path / "inventory")
    shutil.copy(SSH_KEY, tmp_path / "inventory/.key")
    carry(tmp_path / "inventory", "control", "/media")
    assert "Now run: /root/ansible/bin/ansible-playbook" in sh("control", f"cd; sh {folder}/setup.sh")

    def at_the_site(playbook, *args, **more):
        variables = {"metax_offline_bundle": folder, "ansible_ssh_private_key_file": "/media/inventory/.key"}
        words = ["-i", "/media/inventory", f"gpufleet.metax.{playbook}", *args]
        words += ["-e", json.dumps(bundle.inventory | variables | more)]
        command = f"cd; LC_ALL=C.UTF-8 ansible/bin/ansible-playbook {shlex.join(words)} </dev/null >log 2>&1"
        code = node("control").run("sh -c %s", command).rc
        print(output := sh("control", "cat /root/log"))
        return Outcome(code, output, 0)

    assert at_the_site("preflight").states == OK | {"control": "skipped"}
    first = at_the_site("site")
    assert (first.code, first.states) == (0, OK | {"control": "skipped"})
    for name in NODES:
        assert "verified; 8 GPUs healthy" in first.rows[name].text
        assert sh(name, "docker exec swift cat /assets/tiny/config.json") == "{}"
        assert sh(name, "find /var/lib/metax-fleet/downloads -type f") == ""
    assert sh("apt", "dpkg-query -W tied-sibling").split() == ["tied-sibling", "2.0"]
    assert sh("dnf", "rpm -q tied-sibling").startswith("tied-sibling-2.0")
    assert at_the_site("site").changes == 0
    changed = at_the_site("upgrade_driver", metax_driver_version="3.7.0")
    assert (changed.states, "driver 3.7.0.23" in changed.rows["dnf"].text) == (OK, True)


def test_this_machine_as_the_maker_writes_straight_into_the_bundle(bundle, tmp_path):
    """A node plays this machine, and an installed collection packs itself."""
    stages.bare("control")
    assert play("build", "--limit=control", swift_image_revision=2, **bundle.inventory).code == 0
    folder = carry(bundle.folder, "control", "/home/ops")
    for path in (
        bundle.root / "systems.json",
        shutil.copytree(fleet.ROOT / "molecule/offline/inventory", tmp_path / "i"),
    ):
        carry(path, "control", "/home/ops")
    sh("control", f"rm -r {folder}/images {folder}/systems/rocky*/*.rpm; chown -R ops /home/ops")
    variables = {
        "metax_offline_bundle": folder,
        "metax_offline_systems": "systems.json",
        "metax_offline_maker": "localhost",
    }
    given = shlex.quote(json.dumps(bundle.inventory | variables))
    fill = f"ansible/bin/ansible-playbook -i i gpufleet.metax.bundle -e {given}"
    script = f"cd; export LC_ALL=C.UTF-8; sh {folder}/setup.sh; {fill} </dev/null 2>&1 | cat"
    output = node("control").check_output("runuser ops -c %s", script)
    assert Outcome(0, output, 0).states == OK | {"localhost": "ok"}, output
    assert ("taking" in output, node("control").file("/var/lib/metax-fleet/offline").exists) == (False, False)
    sh("control", f"ls {folder}/images/*/*.tar.gz {folder}/systems/rocky*/dkms*.rpm && runuser ops -c 'rm -r {folder}'")


@pytest.mark.parametrize("place", ["one node", "shared storage"])
def test_the_bundle_may_lie_on(bundle, place):
    stages.bare()
    cut_the_network()
    folder = carry(bundle.folder, "dnf", "/media" if place == "one node" else "/srv/shared")
    if place == "shared storage":
        # No SSH user can read it, so nothing can come through a pipe.
        sh("dnf", f"chown root {folder}; chmod 700 {folder}")
    variables = bundle.inventory | {"metax_offline_bundle": folder}
    assert run("--limit=apt", **variables).states == {"apt": "ok"}
    sh("apt", "docker rm -f swift; docker rmi -f $(docker images -q)")
    release = new_release()
    assert (play("rollout", "--limit=apt", **variables | release).states, runs("apt", release)) == ({"apt": "ok"}, True)


@contextmanager
def replaced(path, content):
    aside = path.rename(path.parents[3] / "aside")
    try:
        if content:
            path.write_bytes(content(aside.read_bytes()))
        yield str(path.relative_to(path.parents[2]))
    finally:
        aside.replace(path)


def test_a_damaged_file_a_missing_file_and_another_kernel_are_named_before_any_change(bundle, tmp_path):
    stages.bare()
    cut_the_network()
    before, variables = untouched(), bundle.inventory | {"metax_offline_bundle": str(bundle.folder)}
    image, package = next(bundle.folder.glob("images/*/*.tar.gz")), next(bundle.folder.glob("systems/rocky*/gcc*"))
    for path, content, said in ((image, lambda data: data[:-1] + b"?", "is damaged"), (package, None, "is missing")):
        with replaced(path, content) as name:
            for playbook in ("site", "upgrade_driver", "rollout"):
                outcome = play(playbook, "--limit=metax_gpu", **variables)
                assert [f"{name} {said}. Nothing was changed" in row.text for row in outcome.rows.values()] == [
                    True
                ] * 2
    # The lab's nodes share one kernel. With this personality, it gives another release.
    sh(
        "apt",
        """printf '#!/bin/sh\\nexec setarch --uname-2.6 /usr/bin/python3 "$@"\\n' >/run/other; chmod 755 /run/other""",
    )
    outcome = run("--limit=apt", **variables, ansible_python_interpreter="/run/other")
    assert (
        outcome.code,
        re.match(r"apt runs kernel 2\.6\.\S+, and the offline bundle", outcome.rows["apt"].text) is not None,
    ) == (2, True)
    assert untouched() == before
