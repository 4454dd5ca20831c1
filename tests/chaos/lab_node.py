"""One node of the campaign on the lab. It is handled through its console, so no fault can hide it from us."""

import json
import shlex
from contextlib import contextmanager

from lab.waiting import wait_for
from tests.chaos.promises import Truth
from tests.support import hosts
from tests.support.fleet import ROOT

NOTES, LAB_FAULTS, LOCK = "/var/lib/chaos", "/dev/shm/lab-faults", "/var/lib/metax-fleet/lock.json"
BEFORE = f"touch {NOTES}/drained; [ ! -e {NOTES}/doomed ] || echo ecc-uncorrectable >{LAB_FAULTS}"
# A Docker that does not answer says nothing against the node.
AFTER = f"""
rm -f {NOTES}/drained
[ ! -s {LAB_FAULTS} ] || echo a sick GPU >>{NOTES}/unfit
timeout 5 docker ps >/dev/null || exit 0
docker exec swift sh -c '[ -z "$BROKEN" ]' || echo no sound container >>{NOTES}/unfit
"""
SITE = {
    "metax_rollout_before_command": ["sh", "-c", BEFORE],
    "metax_rollout_after_command": ["sh", "-c", AFTER],
    "swift_container_verify_command": ["sh", "-c", '[ -z "$BROKEN" ]'],
    "metax_rollout_batches": ["100%"],
}
# Runs on the node. Its arguments are the markers, each as CONTAINER:PATH.
LOOK = f"""
import json, pathlib, subprocess, sys
def docker(*words):
    return subprocess.run(["docker", *words], capture_output=True, timeout=60)
def text(path):
    return pathlib.Path(path).read_text() if pathlib.Path(path).exists() else ""
release = docker("exec", "swift", "printenv", "RELEASE")
print(json.dumps(dict(
    release=None if release.returncode else release.stdout.decode().strip(),
    driver=text("/sys/module/metax/parameters/pri_mem_sz").strip() or None,
    running=docker("ps", "--format", "{{{{.Names}}}}").stdout.decode().split(),
    drained=pathlib.Path("{NOTES}/drained").exists(),
    unfit_hand_backs=text("{NOTES}/unfit").splitlines(),
    lost_markers=[marker for marker in sys.argv[1:] if docker("cp", marker, "-").returncode],
)))
"""
JOB = "sleep 9999"
# Fails unless the process that has the lock still lives. The lock names it as BOOT/PID/START.
FIND_WORKER = f"""
holder=$(grep '"process"' {LOCK} | cut -d'"' -f4); pid=$(echo $holder | cut -d/ -f2)
[ "$(cut -d' ' -f22 /proc/$pid/stat)" = "${{holder##*/}}" -a -n "$pid" ]"""


class LabNode:
    def __init__(self, name):
        self.name, self.markers, self.job, self.log = name, [], None, []
        self._do(f"mkdir -p {NOTES}")

    def _do(self, script):
        return hosts.on_console(self.name, script)

    def prepare(self, marks, busy, doomed):
        self.log.clear()
        if marks:
            paths = [f"{folder}/marker-{len(self.markers)}" for folder in ("/root", "/workspace/ms-swift/output")]
            identity = self._do(
                f"docker exec swift sh -c 'echo 1 | tee {' '.join(paths)}' >/dev/null; docker ps -qf name=^swift$"
            )
            assert identity
            self.markers += [f"{identity}:{path}" for path in paths]
        if busy:
            assert self.start_job()
        if doomed:
            self._do(f"touch {NOTES}/doomed")

    def start_job(self):
        self.job = self._do(f"docker exec -d swift {JOB}; timeout 10 sh -c \"until pgrep -xf '{JOB}'; do :; done\"")
        return bool(self.job)

    def kill_worker(self):
        return bool(self._do(f"{FIND_WORKER}; kill -KILL $pid"))

    def await_worker(self):
        """It goes on without the controller. A worker that was killed leaves its file."""
        wait_for(f"the work on {self.name}", lambda: not self._do(FIND_WORKER), 400)

    def cut_power(self):
        hosts.power_cut(self.name)
        self.job = None

    @contextmanager
    def trap(self, step):
        self._do("rm -f /run/sprung /run/go")
        if step:
            program = shlex.quote((ROOT / "tests/support/trap.py").read_text())
            start = f"systemd-run --quiet --collect --unit=trap python3 -c {program} {step[0]} {step[1]} wait"
            assert self._do(f"{start}; until [ -e /run/docker.real.sock ]; do sleep 0.05; done")
        try:
            yield
        finally:
            self._do("systemctl stop trap")

    def is_trapped(self):
        return bool(self._do("timeout 1 sh -c 'until [ -e /run/sprung ]; do sleep 0.05; done'"))

    def release_trap(self):
        self._do("touch /run/go")

    def is_sick(self):
        return bool(self._do(f"[ -s {LAB_FAULTS} ]"))

    def mend(self):
        self._do(f"rm -f {NOTES}/doomed {LAB_FAULTS}; /usr/local/sbin/lab-kernel sync")
        if self.job:
            self._do(f"kill {self.job}")
        self.job = None

    def truth(self):
        seen = json.loads(self._do(shlex.join(["python3", "-c", LOOK, *self.markers])))
        return Truth(**seen, dead_jobs=[self.job] if self.job and self._do(f"pgrep -xf '{JOB}'") != self.job else [])

    def save_log(self):
        path = ROOT / ".ansible" / f"chaos-{self.name}.log"
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(self.log))
        return str(path)
