"""Runs in the container. `compute` times a matrix product on each GPU; `all-reduce` sums a tensor across them."""

import multiprocessing
import multiprocessing.connection
import sys
import tempfile
import time

import torch

SIZE, ROUNDS = 4096, 20


def compute() -> None:
    if not torch.cuda.device_count():
        sys.exit(f"torch {torch.__version__} finds no GPU")
    for index in range(torch.cuda.device_count()):
        print("gpu", index, "started")
        matrix = torch.ones(SIZE, SIZE, device=f"cuda:{index}")
        (matrix @ matrix).min().item()  # The first product pays for start-up.
        started = time.perf_counter()
        for _count in range(ROUNDS):
            product = matrix @ matrix
        right = product.min().item() == product.max().item() == SIZE
        tflops = 2 * SIZE**3 * ROUNDS / (time.perf_counter() - started) / 1e12
        print("gpu", index, f"tflops {tflops:.3f}" if right else "wrong")


def take_part(rank: int, world: int, store: str) -> None:
    torch.cuda.set_device(rank)
    # MetaX's torch serves this backend with MCCL.
    torch.distributed.init_process_group("nccl", init_method=f"file://{store}", rank=rank, world_size=world)
    tensor = torch.ones(SIZE, SIZE, device=f"cuda:{rank}")
    torch.distributed.all_reduce(tensor)
    if not tensor.min().item() == tensor.max().item() == world:
        sys.exit(f"cuda:{rank} received {tensor.min().item()} to {tensor.max().item()} instead of {world}")
    torch.distributed.destroy_process_group()


def all_reduce(world: int) -> None:
    """This process must not touch a GPU, not even to count them: its forks could then use none."""
    with tempfile.TemporaryDirectory() as folder:
        context = multiprocessing.get_context("fork")
        ranks = [context.Process(target=take_part, args=(rank, world, f"{folder}/store")) for rank in range(world)]
        for process in ranks:
            process.daemon = True
            process.start()
        # The caller's `timeout` bounds this wait, and ends the ranks with it.
        while running := [process.sentinel for process in ranks if process.exitcode is None]:
            multiprocessing.connection.wait(running)
            if any(process.exitcode for process in ranks):
                break
    if any(process.exitcode != 0 for process in ranks):
        sys.exit(1)
    print("all-reduce passed")


if sys.argv[1] == "compute":
    compute()
else:
    all_reduce(int(sys.argv[2]))
