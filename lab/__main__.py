"""python -m lab: start, break and remove the test fleet."""

import argparse
import shutil
import sys
from pathlib import Path

from . import CACHE, SOURCE, LabError, fleet, lifecycle
from .sim.faults import FAULTS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lab", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser("up", help="replace the lab with bare nodes")
    start.add_argument("inventory", nargs="?", type=Path, default=SOURCE.parent / "inventories" / "lab")
    commands.add_parser("engine", help="start only the engine, with the lab's images")
    stop = commands.add_parser("down", help="remove the lab")
    stop.add_argument("--keep-images", action="store_true", help="remove only the containers and the network")
    fault = commands.add_parser("fault", help="set a node's GPU faults; naming none mends it")
    fault.add_argument("node")
    fault.add_argument("faults", nargs="*", metavar="FAULT", help=", ".join(FAULTS))
    shell = commands.add_parser("ssh", help="log in to a node")
    shell.add_argument("node")
    shell.add_argument("words", nargs=argparse.REMAINDER)
    commands.add_parser("clear-cache", help=f"delete {CACHE}")
    args = parser.parse_args()

    if args.command == "up":
        nodes = fleet.read_nodes(args.inventory)
        lifecycle.up(nodes)
        print(f"The lab is up: {', '.join(node.name for node in nodes)}")
    elif args.command == "engine":
        lifecycle.start_engine()
    elif args.command == "down":
        lifecycle.down(args.keep_images)
    elif args.command == "fault":
        fleet.set_faults(args.node, args.faults)
    elif args.command == "ssh":
        sys.exit(fleet.ssh(args.node, args.words))
    elif CACHE.exists():
        shutil.rmtree(CACHE)


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(str(error))
