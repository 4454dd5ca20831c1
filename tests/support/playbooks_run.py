"""python -m tests.support.playbooks_run: fails unless the lab's tests have run each playbook with success."""

import os
import sys
from pathlib import Path

PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"
# Names the file in which runs are noted.
VARIABLE = "LAB_PLAYBOOKS_RUN"


def note(playbook):
    if VARIABLE in os.environ:
        with open(os.environ[VARIABLE], "a") as log:
            print(Path(playbook).stem, file=log)


def missing(log):
    return sorted({path.stem for path in PLAYBOOKS.glob("*.yml")} - set(log.read_text().split()))


if __name__ == "__main__":
    left_out = missing(Path(os.environ[VARIABLE]))
    sys.exit(f"No test ran these playbooks with success: {', '.join(left_out)}" if left_out else 0)
