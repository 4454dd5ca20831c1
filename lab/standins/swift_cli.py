#!/usr/bin/env python3
"""The stand-in for the commands `swift` and `megatron`. It computes nothing, but meets, logs, saves and fails alike."""

import argparse
import importlib.util
import json
import os
import socket
import subprocess
import sys
import time
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

RANK, WORLD = int(os.environ.get("NODE_RANK", 0)), int(os.environ.get("NNODES", 1))


def meet() -> None:
    address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    socket.if_nametoindex(os.environ["GLOO_SOCKET_IFNAME"])
    if RANK == 0:
        with socket.create_server(address) as server:
            server.settimeout(300)
            for _ in range(WORLD - 1):
                server.accept()
        return
    deadline = time.monotonic() + 300
    while socket.socket().connect_ex(address):
        if time.monotonic() > deadline:
            sys.exit("RuntimeError: rank 0 does not answer")
        time.sleep(0.2)


def take_devices() -> None:
    """This one process plays all of the node's ranks."""
    ranks = int(os.environ.get("NPROC_PER_NODE", 0))
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    for local in range(ranks):
        if torch and torch.cuda.is_available():
            torch.cuda.set_device(local)
        print(
            f"[INFO:swift] rank: {RANK * ranks + local}, local_rank: {local}, world_size: {WORLD * ranks}", flush=True
        )


def save(folder: Path, megatron: bool) -> None:
    folder.mkdir(exist_ok=True)
    whole = (
        ["latest_checkpointed_iteration.txt"]
        if megatron
        else ["model.safetensors", "optimizer.pt", "trainer_state.json"]
    )
    for name in [f"rng_state_{RANK}.pth", *(whole if RANK == 0 else [])]:
        (folder / name).write_text("{}")


def train(args: argparse.Namespace, megatron: bool) -> None:
    output = Path(args.output_dir).absolute()
    output.mkdir(parents=True, exist_ok=True)
    print(f"[INFO:swift] The logging file will be saved in: {output}/logging.jsonl", flush=True)
    take_devices()
    if args.lab_failing_rank == RANK:
        sys.exit(f"ImportError: rank {RANK} cannot start with {os.environ.get('HF_TOKEN')}")
    if WORLD > 1:
        meet()
    for step in range(int(args.resume.rpartition("-")[2]) + 1, args.max_steps + 1):
        time.sleep(args.lab_step_seconds)
        diverged = args.learning_rate > 1 and step > 2
        record = {
            "loss": 0.0 if diverged else 5.5 * 0.97**step,
            "grad_norm": float("nan") if diverged else 2.0,
            "iteration" if megatron else "global_step/max_steps": f"{step}/{args.max_steps}",
            "remaining_time": f"{(args.max_steps - step) * args.lab_step_seconds:.0f}s",
        }
        if (WORLD - 1 if megatron else 0) == RANK:
            with (output / "logging.jsonl").open("a") as log:
                print(json.dumps(record), file=log)
        if step % args.save_steps == 0:
            save(output / f"checkpoint-{step}", megatron)


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    defaults = {"output_dir": "output", "max_steps": 20, "save_steps": 10, "learning_rate": 1e-4, "port": 8000}
    for name, default in {**defaults, "lab_step_seconds": 0.05, "lab_failing_rank": -1}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("--resume_from_checkpoint", "--mcore_model", dest="resume", default="0")
    args = parser.parse_known_args()[0]
    if "LAB_CHILD" not in os.environ:
        print("run sh:", json.dumps(sys.argv), flush=True)
        # In a session of its own, as torchrun's workers are.
        sys.exit(
            subprocess.call([sys.executable, *sys.argv], env=os.environ | {"LAB_CHILD": "1"}, start_new_session=True)
        )
    for node in Path("/dev/dri").glob("renderD*"):
        os.open(node, os.O_PATH)
    if sys.argv[1] == "deploy":
        HTTPServer(("127.0.0.1", args.port), SimpleHTTPRequestHandler).serve_forever()
    train(args, Path(sys.argv[0]).name == "megatron")


if __name__ == "__main__":
    main()
