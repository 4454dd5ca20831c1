"""What must hold after every round of the campaign, on the lab and in memory alike."""

from dataclasses import dataclass


class BrokenPromise(AssertionError):
    pass


@dataclass(frozen=True)
class Truth:
    """A node as it is, seen without the collection's help."""

    # What the container with the name runs, or None if there is none or it is stopped.
    release: str | None
    driver: str | None
    running: list[str]
    # The scheduler's view, from the site's two commands.
    drained: bool
    unfit_hand_backs: list[str]
    dead_jobs: list[str]
    lost_markers: list[str]


@dataclass(frozen=True)
class Goal:
    release: str
    driver: str

    def is_met(self, truth):
        return (truth.release, truth.driver) == (self.release, self.driver)


def _require(holds, promise, evidence):
    if not holds:
        raise BrokenPromise(f"{promise}: {evidence}")


def nothing_is_lost(truth):
    _require(not truth.dead_jobs, "a job died by our hand", truth.dead_jobs)
    _require(not truth.lost_markers, "a marker file is lost", truth.lost_markers)
    _require(not truth.unfit_hand_backs, "a sick node was handed back", truth.unfit_hand_backs)


def the_row_is_true(state, truth, before, wanted):
    """A row that says `failed` or `unreachable` promises nothing. A driver change may wait half way."""
    evidence = f"{state}, but {truth}; it was {before} and was to be {wanted}"
    if state == "ok":
        _require(wanted.is_met(truth) and not truth.drained, "the table lied", evidence)
    elif state == "reverted":
        _require(before.is_met(truth), "the table lied", evidence)
    elif state in ("deferred", "halted") and wanted.driver == before.driver:
        _require(truth.release == before.release, "the table lied", evidence)


def the_rerun_converged(state, truth, wanted):
    settled = state == "ok" and truth.running == ["swift"] and not truth.drained
    _require(settled and wanted.is_met(truth), "a rerun did not converge", f"{state}, {truth}; it was to be {wanted}")
