"""Slurm's commands over a table of nodes. The scenario `monitor` runs the same cases on the real Slurm."""

from plugins.module_utils._base._process import Completed
from plugins.module_utils._service import _slurm


class PaperSlurm:
    def __init__(self, patch, size=1):
        # Each node's reason and its flags. As in Slurm, a reason outlives the resume.
        self.nodes = {f"n{number}": ["", set()] for number in range(size)}
        self.partitions = {"gpu": list(self.nodes)}
        self.host, self.jobs, self.answers, self.updates = lambda: "n0", [], True, []
        # Called before each command.
        self.trap = lambda argv: None
        patch.setattr(_slurm, "run", self._run)

    def drain(self, reason, name="n0", flag="DRAIN"):
        self.nodes[name] = [reason, {flag}]

    def drained(self):
        return {name: reason for name, (reason, flags) in self.nodes.items() if flags}

    def _update(self, name, state, reason=None):
        self.updates.append(state)
        if state == "drain":
            self.nodes[name] = [reason, self.nodes[name][1] | {"DRAIN"}]
        elif not self.nodes[name][1]:
            return Completed(1, stderr="slurm_update error: Invalid node state specified")
        else:
            self.nodes[name][1] = set()
        return Completed(0)

    def _run(self, argv, _timeout):
        self.trap(argv)
        if "aliases" in argv:
            return Completed(0, f"{self.host()}\n")
        if not self.answers:
            return Completed(1, stderr="Unable to contact slurm controller (connect failure)")
        if argv[0] == "squeue":
            return Completed(0, "\n".join(self.jobs))
        if "update" in argv:
            return self._update(*(word.partition("=")[2] for word in argv[2:]))
        if argv[0] == "scontrol":
            reason, flags = self.nodes[argv[-1]]
            said = f"   Reason={reason} [root@2027-01-15T08:00:00]\n" * bool(reason)
            return Completed(0, f"NodeName={argv[-1]}\n   State={'+'.join(['MIXED', *flags])} ThreadsPerCore=1\n{said}")
        members = [(name, partition) for partition, names in self.partitions.items() for name in names]
        rows = self.drained().items() if "--states=drain" in argv else members
        return Completed(0, "".join(f"{name}|{text}\n" for name, text in rows))
