"""first_day.yml on converged nodes."""

import re
import tarfile

import pytest

from tests.support.fleet import faults, job, play, sh

NODES = ["gpu1", "gpu2", "gpu3"]
# A monitor writes its own files at any time.
SNAPSHOT = (
    "find /etc /opt /usr/local /var/cache /var/lib/apt /var/lib/dnf /var/lib/metax-fleet"
    " -path /var/lib/metax-fleet/monitor -prune -o -type f -printf '%p %T@\\n' 2>&1 | cksum; docker ps -aq"
)
WITHOUT_SMI = {"pci", "packages", "package-version", "repository", "module-name", "device-nodes", "device-group"}
WITHOUT_SMI |= {"smi-path", "image-driver"}
FROM_SMI = {"module-version", "smi-table", "smi-list", "smi-details", "smi-links", "gpu-order"}
pytestmark = pytest.mark.usefixtures("converged")


def saved(folder, name):
    with tarfile.open(next(folder.glob(f"{name}-*"))) as archive:
        return {item.name.partition("/")[2]: archive.extractfile(item).read().decode() for item in archive}


def holding(files):
    return set(re.findall(r"^  holds \[(.*?)\]", files["first-day/verdicts.txt"], re.MULTILINE))


def test_beside_a_job_it_changes_nothing_and_saves_what_it_judged(tmp_path):
    with job("gpu1", "swift"), faults("gpu2", "smi-without-mxlk"):
        before = [sh(name, SNAPSHOT) for name in NODES]
        outcome = play("first_day", metax_bundle_folder=str(tmp_path))
        assert [sh(name, SNAPSHOT) for name in NODES] == before
    assert (outcome.code, outcome.changes) == (0, 0)
    assert outcome.states == {"gpu1": "ok", "gpu2": "degraded", "gpu3": "ok"}
    assert "Note (gpu2): differs [smi-links] not offered" in outcome.output
    # The lab's images have no all_reduce_perf, which only a look into each container can tell.
    assert "Note (all): not checked [perf-path] the image has none" in outcome.output
    assert holding(saved(tmp_path, "gpu1")) == WITHOUT_SMI | FROM_SMI
    assert holding(saved(tmp_path, "gpu3")) == WITHOUT_SMI | FROM_SMI | {"rpm-signature"}
    files = saved(tmp_path, "gpu2")
    assert "PARSE ERROR" in files["mx-smi/mxlk_show-state.txt"]
    assert "*** 3.8.0.10" in files["first-day/seen.json"]


@pytest.mark.full
def test_a_hanging_mx_smi_costs_only_its_own_facts(tmp_path):
    with faults("gpu1", "smi-hang"):
        outcome = play("first_day", "--limit=gpu1", metax_bundle_folder=str(tmp_path), metax_smi_timeout=4)
    files = saved(tmp_path, "gpu1")
    assert (outcome.code, holding(files)) == (0, WITHOUT_SMI)
    assert "did not answer within 4 s" in files["mx-smi/table.txt"]
    assert sh("gpu1", "pgrep -c mx-smi || true") == "0"
