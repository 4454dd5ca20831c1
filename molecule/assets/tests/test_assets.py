import re
import shlex

import pytest

from lab import MIRROR_ADDRESS
from lab.hub import SIGNATURE, Hub, serving
from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import finish, job, kill, node, output_of, play, run, sh, start
from tests.support.jobs import train
from tests.support.releases import identity
from tests.support.transfer import QUERY, SECRET, noise, sha256

NODES, FOLDER, MIB = ["a1", "a2"], "/srv/swift/assets", 1 << 20
OK = dict.fromkeys(NODES, "ok")
WEIGHTS = noise(40 * MIB)


@pytest.fixture(autouse=True)
def nodes():
    stages.converged()
    for name in NODES:
        sh(name, f"rm -rf {FOLDER} /srv/shared/*")


@pytest.fixture
def hub(tmp_path):
    repositories = {
        ("model", "lab/tiny", tag): {"config.json": tag.encode(), "model.bin": WEIGHTS} for tag in ("v1", "v2")
    }
    with serving(Hub(repositories, token="hub-t0ken")) as served:

        def variables(revision="v1", source="modelscope", **more):
            entry = {"name": "tiny", source: "lab/tiny", "revision": revision, "endpoint": served.address}
            return {
                "swift_assets": [entry | {"token": served.token}],
                "swift_assets_cache_folder": str(tmp_path),
                **more,
            }

        served.variables = variables
        yield served


def seen(name, folder=FOLDER):
    return [re.sub("@.*", "@", entry) for entry in sh(name, f"ls {folder} 2>/dev/null || true").split()]


def config(name):
    return sh(name, "docker exec swift cat /assets/tiny/config.json")


@pytest.mark.parametrize("source", ["modelscope", "huggingface"])
def test_one_download_serves_two_nodes_and_no_log_has_the_token(hub, source):
    variables = hub.variables(source=source)
    assert "pending: stage the asset tiny, which is missing" in play("status", **variables).rows["a2"].text
    assert (play("assets", "--check", **variables).states, hub.sent) == (dict.fromkeys(NODES, "planned"), {})
    outcome = run("-vvv", **variables)
    assert (outcome.states, hub.sent["model.bin"], [config(name) for name in NODES]) == (OK, 40 * MIB, ["v1"] * 2)
    assert sh("a2", "docker exec -u 1234 swift sha256sum /assets/tiny/model.bin").startswith(sha256(WEIGHTS))
    assert not node("a1").run("docker exec swift touch /assets/tiny/mine").succeeded
    assert [secret for secret in (hub.token, SIGNATURE) if secret in outcome.output] == []
    assert sh("a1", f"journalctl | grep -c 'hub-t0[k]en' || true; grep -rl 'hub-t0[k]en' {FOLDER} || true") == "0"
    sh("a1", f"touch -a -d @1 {FOLDER}/tiny/model.bin")
    assert (run(**variables).changes, sh("a1", f"stat -c %X {FOLDER}/tiny/model.bin")) == (0, "1")


@pytest.mark.parametrize("victim", ["controller", "node"])
def test_staging_that_is_killed_leaves_nothing_whole_and_a_rerun_fetches_the_rest(hub, victim):
    def arrived():
        return int(sh("a1", f"cat {FOLDER}/.metax/partial/*/model.bin 2>/dev/null | wc -c"))

    process = start("--limit=a1", playbook="playbooks/assets.yml", **hub.variables(swift_assets_rate="2M"))
    wait_for("half of it", lambda: arrived() > 20 * MIB, 120)
    if victim == "node":
        sh("a1", "kill -KILL $(lslocks -no PID,PATH | awk '/.metax.lock/ {print $1}')")
        assert finish(process).states == {"a1": "failed"}
    else:
        kill(process)
    wait_for(
        "the node's end",
        lambda: not sh("a1", "lslocks | grep metax/lock; pgrep -f 'gpufleet.metax is [r]eady' || true"),
        60,
    )
    left = 40 * MIB - arrived()
    assert (seen("a1"), MIB < left < 20 * MIB) == ([], True)
    again = play("assets", "--limit=a1", "-v", **hub.variables())
    assert (int(re.search(r"fetched: (\d+)", again.output)[1]), hub.sent["model.bin"]) == (left, 40 * MIB)
    assert sh("a1", f"sha256sum {FOLDER}/tiny/model.bin").startswith(sha256(WEIGHTS))


@pytest.mark.parametrize("source", ["modelscope", "huggingface"])
def test_a_download_that_is_killed_goes_on_where_it_stopped(hub, source):
    hub.pause, variables = 0.02, hub.variables(source=source)
    process = start(playbook="playbooks/assets.yml", **variables)
    wait_for("most of it", lambda: hub.sent.get("model.bin", 0) > 25 * MIB or process.poll(), 120)
    kill(process)
    assert ("tiny: 2B of 40M, now model.bin" in output_of(process), seen("a1")) == (True, [])
    hub.pause, hub.sent = 0, {}
    assert (play("assets", **variables).states, hub.sent["model.bin"] < 21 * MIB) == (OK, True)


def test_a_job_keeps_its_files_through_a_new_revision_and_a_prune(hub):
    assert run(**hub.variables()).states == OK
    before, newer = identity("a1"), hub.variables("v2", metax_force_hosts=["a1"])
    with job("a1", "swift"):
        staged = run(**newer)
        assert (staged.states, "/assets/tiny keeps its files" in staged.rows["a1"].text) == (
            OK | {"a1": "deferred"},
            True,
        )
        play("prune", **newer)
        play("prune", "--limit=a1", metax_force_hosts=["a1"])
        assert ([config(name) for name in NODES], seen("a1"), seen("a2")) == (
            ["v1", "v2"],
            ["tiny", "tiny@", "tiny@"],
            ["tiny", "tiny@"],
        )
    refused = train("split", args="--model /assets/tiny")
    assert "have different revisions of the job's assets" in refused.rows["a1"].text
    assert (play("assets", **newer).states, config("a1"), identity("a1")) == (OK, "v2", before)
    assert train("whole", "--limit=a1", args="--model /assets/tiny").code == 0
    sh("a1", f"mkdir {FOLDER}/mine")
    assert (play("prune").code, seen("a1")) == (0, ["mine"])


def test_shared_storage_is_filled_once_and_a_job_on_any_node_holds_it(hub):
    shared = {"swift_assets_folder": "/srv/shared/assets"}
    first = play("assets", "-v", **hub.variables(**shared))
    assert (first.states, sorted(map(int, re.findall(r"fetched: (\d+)", first.output)))) == (OK, [0, 40 * MIB + 2])
    with job("a2", "swift"):
        for playbook, variables in (("assets", hub.variables("v2", **shared)), ("prune", shared)):
            outcome = play(playbook, "--limit=a1", **variables)
            assert (outcome.states, "since a2 is busy" in outcome.rows["a1"].text) == ({"a1": "deferred"}, True)
        assert sh("a2", "cat /srv/shared/assets/tiny/config.json") == "v1"
    assert play("assets", "--limit=a1", **hub.variables("v2", **shared)).states == {"a1": "ok"}
    assert sh("a2", "cat /srv/shared/assets/tiny/config.json") == "v2"


def test_a_node_that_only_reads_shared_storage_gets_it_from_one_that_writes(hub):
    variables = hub.variables(swift_assets_folder="/srv/shared/assets")
    with stages.at_risk("a1"):
        sh("a1", "mount -o remount,bind,ro /srv/shared")
        alone, both = play("assets", "--limit=a1", **variables), play("assets", **variables)
        sh("a1", "mount -o remount,bind,rw /srv/shared")
    assert ("this node may not write there" in alone.rows["a1"].text, both.states) == (True, OK)


def test_a_full_disk_and_a_moved_branch_are_refused_before_anything_arrives(hub, tmp_path):
    full = play("assets", "--limit=a2", **hub.variables(swift_image_keep_free="900T"))
    assert ("40M is still to come, and 900T must stay free" in full.rows["a2"].text, seen("a2")) == (True, [])
    assert play("assets", "--limit=a1", **hub.variables()).code == 0
    hub.repositories["model", "lab/tiny", "v1"]["config.json"] = b"moved"
    other_controller = hub.variables(swift_assets_cache_folder=str(tmp_path / "other"))
    for limit in ("--limit=all", "--limit=a2"):
        assert "is no longer what a1 has" in play("assets", limit, **other_controller).rows["a2"].text
    assert seen("a2") == []


def test_a_damaged_cache_is_mended_and_a_web_server_can_carry_the_files(hub, tmp_path):
    assert play("assets", "--limit=a1", **hub.variables()).code == 0
    next(tmp_path.glob("tiny@*/config.json")).write_bytes(b"xx")
    assert (play("assets", **hub.variables()).states, sh("a2", f"cat {FOLDER}/tiny/config.json")) == (OK, "v1")
    sh("a1", f"mv {FOLDER} /srv/shared/cache")
    next(tmp_path.glob("tiny@*/model.bin")).write_bytes(bytes(40 * MIB))
    served = play("assets", **hub.variables(swift_assets_url=f"http://{MIRROR_ADDRESS}/shared/cache"))
    assert (served.states, hub.sent["model.bin"]) == (OK, 40 * MIB)


@pytest.mark.parametrize("form", ["folder", "archive"])
def test_an_archive_an_installer_and_an_asset_may_be_signed(tmp_path, form):
    signed, installer = f"http://{MIRROR_ADDRESS}/signed", "metax-driver-3.8.0.10-deb-x86_64.run"
    built = {"swift_image_ref": "", "swift_image_archive_folder": "/srv/shared/images", "swift_image_builder": "a1"}
    assert play("build", "--limit=a1", **built).code == 0
    sh("a1", f"cd /srv/shared; curl -sO http://{MIRROR_ADDRESS}/metax/{installer}; echo '{{}}' >rows.jsonl")
    sums = dict(line.split()[::-1] for line in sh("a1", "cd /srv/shared; sha256sum *.* images/*.gz").splitlines())
    archive = next(name for name in sums if name.startswith("images/"))

    def variables(query):
        whole = f"{signed}/{archive}?{query}#sha256={sums[archive]}"
        return {
            "swift_image_ref": "",
            "swift_image_archive_url": f"{signed}/images?{query}" if form == "folder" else whole,
            "metax_driver_files": [{"src": f"{signed}/{installer}?{query}", "sha256": sums[installer]}],
            "swift_assets": [{"name": "rows", "url": f"{signed}/rows.jsonl?{query}", "sha256": sums["rows.jsonl"]}],
            "swift_assets_cache_folder": str(tmp_path),
        }

    stages.bare("a2")
    expired = [
        play(name, "--limit=a2", "-vvv", **variables(f"{QUERY}x")) for name in ("preflight", "site", "stage", "assets")
    ]
    assert expired[0].rows["a2"].text.startswith("3 obstacles")
    assert ["get a fresh one" in outcome.rows["a2"].text for outcome in expired[1:]] == [True] * 3
    fresh = [play(name, "--limit=a2", "-vvv", **variables(QUERY)) for name in ("preflight", "site")]
    assert [outcome.states for outcome in fresh] == [{"a2": "ok"}] * 2
    assert [outcome for outcome in expired + fresh if SECRET in outcome.output] == []
    search = shlex.quote(f"{SECRET[:-1]}[{SECRET[-1]}]")
    assert (
        sh("a2", f"journalctl | grep {search}; grep -rls {search} /var/lib/metax-fleet /root /home /tmp /run || true")
        == ""
    )
