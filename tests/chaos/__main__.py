"""make chaos: random work meets random faults, in memory and then on the lab."""

import argparse
import random
import sys
import time

from tests.chaos import in_memory, on_the_lab
from tests.chaos.promises import BrokenPromise

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--memory", type=int, default=10_000, help="faults on the node in memory")
parser.add_argument("--lab", type=int, default=100, help="faults on the lab")
parser.add_argument("--minutes", type=float, default=60, help="after this time the lab begins no new round")
args = parser.parse_args()

print(f"Seed {args.seed}", flush=True)
for place, wanted, campaign in [
    ("in memory", args.memory, lambda: in_memory.run(args.seed, args.memory)),
    ("on the lab", args.lab, lambda: on_the_lab.run(args.seed, args.lab, args.minutes)),
]:
    if wanted:
        began = time.monotonic()
        try:
            struck = campaign()
        except BrokenPromise as broken:
            sys.exit(f"Failed {place}: {broken}")
        kinds = ", ".join(f"{kind} {number}" for kind, number in struck.most_common())
        print(f"Passed {struck.total()} faults {place} in {time.monotonic() - began:.0f} s: {kinds}", flush=True)
        if struck.total() < wanted:
            sys.exit(f"The time was up before {wanted} faults had struck.")
