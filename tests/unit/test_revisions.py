"""Released recipes never change, and a fleet keeps the revision that it has."""

import hashlib
import re

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._container._leftovers import OUR_CACHE
from plugins.plugin_utils._core._ledger import Board
from plugins.plugin_utils._core._outcome import Entry
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._image import _build_context, _delivery, _lock, _recipe
from plugins.plugin_utils._image._adoption import SILENT, Fleet
from plugins.plugin_utils._report import _table
from plugins.plugin_utils._report._command import Command
from tests.support import plans

# Each tag of 0.1.0, with the start of the SHA-256 of its Dockerfile.
FIRST = {
    "4.0-fast-170042d5b07b": "c65bd54a0eed",
    "4.0-full-13bd3f14a83a": "e8d9dfd84eea",
    "4.1-fast-d80df6433b52": "3654dc847943",
    "4.1-full-be33c3017374": "f5c2b31868c8",
    "4.2-fast-4d32284e1c0e": "dc11d96de4f9",
    "4.2-full-f908c13acf9a": "f10648bc8700",
    "4.4-fast-6e0f44677a59": "7a54bf932666",
    "4.4-full-a7cb1d8591ec": "e2495323c044",
}
SECOND = """4.0-fast-a9cb0d821f09 4.0-full-87f9ab80954b 4.1-fast-651d9306702f 4.1-full-aca107d325fb
    4.2-fast-9525854c289d 4.2-full-a09b2fe12071 4.4-fast-eabc14ca5800 4.4-full-2eb0291089a7""".split()


def given(tag="4.4-fast", run=None, **variables):
    line, mode = tag.split("-")[:2]
    own = {"line": line, "mode": mode} | variables
    return Variables.of({f"swift_image_{name}": value for name, value in own.items()}, run)


def image(*args, **variables):
    return given(*args, **variables).read(_recipe.WantedImage)


def dockerfile(*args, **variables):
    own = given(*args, **variables)
    return _build_context.rendered(own.read(_build_context.Addresses), own.read(_recipe.WantedImage))["Dockerfile"]


def adopting(number):
    return Run(revision=lambda _container: number)


@pytest.mark.parametrize("tag", FIRST)
def test_revision_1_keeps_its_tag_and_its_dockerfile(tag):
    assert {image(tag, revision=1).built, image(tag, adopting(1)).built} == {f"swift:{tag}"}
    assert hashlib.sha256(dockerfile(tag, revision="1").encode()).hexdigest()[:12] == FIRST[tag]


@pytest.mark.parametrize("tag", SECOND)
def test_revision_2_keeps_its_tag(tag):
    assert {image(tag).built, image(tag, adopting(1), revision=2).built} == {f"swift:{tag}"}


@pytest.mark.parametrize("value", [0, 3, "newest", True, 1.5, [2]])
def test_another_revision_is_refused(value):
    with pytest.raises(Refusal, match="swift_image_revision"):
        image(revision=value)


@pytest.mark.parametrize("tag", FIRST)
def test_a_lock_holds_only_versions_and_none_of_the_vendors_packages(tag):
    entries = dict(line.split("==") for line in image(tag).lock.splitlines()[1:])
    assert all(re.fullmatch(r"[a-z0-9-]+ \d[\w.]*", " ".join(entry)) for entry in entries.items())
    assert not entries.keys() & {"torch", "torchvision", "triton", "flash-attn", "deepspeed", "vllm", "ms-swift"}
    assert (entries["numpy"], entries["scipy"] < "1.18") == ("1.26.4", True)
    assert tag[:3] != "4.0" or entries["transformers"] == "4.57.6"


def test_the_lock_is_hashed_with_the_recipe(tmp_path, monkeypatch):
    before = image()
    (tmp_path / "2").mkdir()
    (tmp_path / "2/4.4-fast.txt").write_text(before.lock.replace("\nscipy==", "\nscipy==0."))
    monkeypatch.setattr(_lock, "FOLDER", tmp_path)
    assert image().built != before.built


@pytest.mark.parametrize(
    ("package", "entry"),
    [("TRL==0.24.0", "trl==0.24.0"), ("trl", "trl"), ("Qwen_VL.utils[decord] >= 1", "qwen-vl-utils>=1")],
)
def test_a_users_package_replaces_its_entry(package, entry):
    lines, usual = (set(image(packages=own).lock.splitlines()) for own in ([package], []))
    assert (lines - usual, len(usual - lines)) == ({f"{entry}  # from swift_image_packages"}, 1)


def test_a_package_that_only_the_vendor_builds_comes_from_its_index():
    assert "install_from_vendor deepspeed==0.16.5 flash-attn;" in dockerfile("4.1-fast", packages=["flash-attn"])


def test_lean_is_for_the_full_mode_and_keeps_what_the_user_asks_for():
    with pytest.raises(Refusal, match="swift_image_lean is for the full mode"):
        image(lean=True)
    last_stage = dockerfile("4.4-full", lean=True, os_packages=["vim"]).rpartition("\nFROM ")[2]
    installed = re.search(r"dnf_install (.*);", last_stage)[1].split()
    assert ({"gcc", "g++", "ninja-build", "vim"} - set(installed), "cmake" in installed) == (set(), False)
    assert image("4.4-full", lean=True).built != image("4.4-full").built


@pytest.mark.parametrize("revision", [1, None])
@pytest.mark.parametrize(
    ("tag", "lean"), [(tag, False) for tag in FIRST] + [(tag, True) for tag in FIRST if "full" in tag]
)
def test_prune_knows_the_cache_of_every_step(tag, lean, revision):
    text = dockerfile(tag, lean=lean, revision=revision).replace("\\\n", "")
    steps = re.findall(r"^(?:RUN|COPY|ADD) .*", text, re.MULTILINE)
    assert (bool(steps), [step for step in steps if not OUR_CACHE.search(step)]) == (True, [])


@pytest.mark.parametrize("step", ["COPY lock.txt /app/", "COPY --from=trimmed /opt /opt/app", "RUN . /tools/steps.sh"])
def test_prune_leaves_the_cache_of_similar_steps(step):
    assert not OUR_CACHE.search(step)


def node(*holds, **runs):
    return {"runs": runs, "holds": list(holds), "silent": False}


def fleet_of(folder, **seen):
    fleet = Fleet(Board(folder), lambda: list(seen))
    for host, answer in seen.items():
        if answer:
            fleet.record(host, answer)
    return fleet


@pytest.mark.parametrize(
    ("own", "others", "revision"),
    [
        (node(), [node(), SILENT], 2),
        (node(), [node(1, swift=1)], 1),
        (node(), [node(1, 2, swift=2), node(1, swift=1)], 1),
        (node(), [node(1, 2, swift=2)], 2),
        (node(), [node(1)], 1),
        (node(1, 2), [], 1),
        (node(2), [node(1, swift=1)], 1),
        (node(1, 2, swift=1), [node(2, swift=2)], 1),
        (node(1, 2, swift=2, serve=1), [node(1, swift=1)], 2),
        (node(1, serve=1), [node(2, swift=2)], 1),
    ],
)
def test_a_node_keeps_what_it_runs_and_otherwise_follows_its_fleet(tmp_path, own, others, revision):
    fleet = fleet_of(tmp_path, own=own, **{f"n{number}": other for number, other in enumerate(others)})
    built = _delivery.orders([{"inventory_hostname": "own"}], fleet.revisions())[0]["swift_image_revision"]
    assert (fleet.revision("own", "swift"), built) == (revision, revision)


def test_the_fleet_is_asked_until_a_node_runs_the_first_revision(tmp_path):
    fleet = fleet_of(tmp_path, new=node(), trial=node(1, 2, swift=2), off=SILENT, old=None, other=None)
    assert fleet.open_questions() == (["old", "other"], ["off"])
    fleet.record("old", node(1, swift=1))
    assert fleet.open_questions() == ([], [])


def test_a_builder_builds_each_nodes_own_revision():
    hosts = [{"inventory_hostname": name} for name in "abc"] + [{"inventory_hostname": "d", "swift_image_revision": 2}]
    orders = _delivery.orders(hosts, {"a": 1, "b": 2, "c": 1, "d": 1})
    assert [(order["swift_image_revision"], order["reference"]) for order in orders] == [
        (number, image(revision=number).built) for number in (1, 2)
    ]


def test_prune_keeps_each_revision_until_one_is_named():
    both = {image(revision=number).built for number in (1, 2)}
    assert set(plans.settings("upkeep").wanted) == both
    assert plans.settings("upkeep", swift_image_revision=2).wanted == [image().built]
    builder = Run(order={"orders": _delivery.orders([{}])})
    assert set(plans.settings("upkeep", builder, swift_image_ref="own:1").wanted) == both | {"own:1"}


@pytest.mark.parametrize(
    ("adopted", "variables", "told"),
    [(1, {}, True), (2, {}, False), (1, {"swift_image_revision": 1}, False), (1, {"swift_image_ref": "own:1"}, False)],
)
def test_only_a_fleet_that_has_not_chosen_is_told_of_the_newer_revision(adopted, variables, told):
    asked = plans.probes("swift_image", adopting(adopted), **variables)
    bare = {"images": dict.fromkeys(asked["images"]["references"]), "build": {"running": False}}
    notes = plans.notes(plans.plan("swift_image", bare, adopting(adopted), **variables))
    assert ["libGL" in note and "swift_image_revision: 2" in note for note in notes] == [True] * told
    assert ("revisions" in asked) == (not variables)


OLD, NEW = {"numpy": "1", "scipy": "1.18", "torchao": "9"}, {"numpy": "1", "scipy": "1.17", "libgl1 (deb)": "1.0"}


@pytest.mark.parametrize(
    ("answer", "note"),
    [
        (
            {"running": OLD, "wanted": NEW},
            "own:2 changes scipy 1.18 to 1.17; adds libgl1 (deb) 1.0; removes torchao 9.",
        ),
        ({"running": OLD, "wanted": OLD}, "own:2 has the same packages as the running image."),
        ({"running": OLD}, "To see which packages own:2 changes, bring it to the node first with stage.yml."),
        (None, "own:2 was not compared with the running image. No python."),
    ],
)
def test_a_rollout_says_which_packages_change(answer, note):
    probed = {"image_packages": answer} if answer else {"refusals": {"image_packages": "No python."}}
    assert plans.notes(plans.plan("image_changes", probed, swift_image_ref="own:2")) == [note]


@pytest.mark.parametrize(
    ("lists", "lines"),
    [
        (
            [OLD, NEW, OLD],
            [
                "Package libgl1 (deb): absent on n0, n2; 1.0 on n1",
                "Package scipy: 1.18 on n0, n2; 1.17 on n1",
                "Package torchao: 9 on n0, n2; absent on n1",
            ],
        ),
        ([OLD, None, OLD], ["The images of n0, n2 have the same packages."]),
        ([OLD, None], ["There is no second image to compare with that of n0."]),
        ([None, None], []),
    ],
)
def test_the_table_compares_the_nodes_that_listed_their_packages(lists, lines):
    rows = {f"n{number}": Entry(facts={"packages": own} if own else {}) for number, own in enumerate(lists)}
    table = _table.render(rows, Command(["ansible-playbook", "status.yml"], ["status.yml"], False))
    assert table.splitlines()[len(rows) + 1 :] == lines
