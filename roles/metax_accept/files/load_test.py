"""Runs in the container, with torch alone. It measures, checks and reports, and the controller judges.

This process gives one stage at a time to a rank for each device, so it knows which device has hung.
"""

import hashlib
import importlib
import json
import multiprocessing
import multiprocessing.connection
import os
import select
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

Facts = dict[str, Any]
# A baseline holds for one version, so raise it with any change to the work.
VERSION = 1
MARK = "metax-result "
# By device: the side of the timed matrices, that of the exact ones, and the bytes of a copy or an all-reduce.
SIZES = {"cuda": (8192, 1024, 256 << 20), "cpu": (128, 128, 4 << 20)}
BATCH, SUMS, SUM_BATCHES = 16, 4, 4
# Of the time of one pass.
SHARES = {"product": 0.7, "memory": 0.15, "host_copy": 0.15}
LONGEST_PASS, FEWEST_PASSES = 10, 3
PERF_OPTIONS = "-b 1K -e 1G -d bfloat16 -f 2 -g 1 -n 10".split()
# Many times any MTU.
GREETING_BYTES = 1 << 20


class Rank:
    """Each public method is a stage. Its answer may have a `rate`, and the checks that came out `wrong`."""

    def __init__(self, torch: Any, order: Facts, index: int) -> None:
        self.torch, self.order, self.index = torch, order, index
        self.on_gpu = order["device"] == "cuda"
        self.device = f"cuda:{index}" if self.on_gpu else "cpu"
        self.side, self.exact_side, self.bytes = SIZES[order["device"]]
        self.dice = torch.Generator().manual_seed(VERSION)

    def _numbers(self, most: int, kind: Any, *shape: int) -> Any:
        """Whole numbers from the CPU, since only those are the same on every processor."""
        return self.torch.randint(-most, most, shape, generator=self.dice, dtype=self.torch.int32).to(kind)

    def _now(self) -> float:
        if self.on_gpu:
            self.torch.cuda.synchronize()
        return time.perf_counter()

    def _repeat(self, seconds: float, amount: float, work: Callable[[], Any], expected: Any, check: str) -> Facts:
        rates: list[float] = []
        wrong, until = set(), self._now() + seconds
        while not rates or self._now() < until:
            began = self._now()
            results = [work() for _count in range(BATCH)]
            rates.append(amount * BATCH / (self._now() - began))
            while results:
                if not self.torch.equal(results[-1], expected):
                    wrong.add(check)
                # Or the next result would find the right answer already in its memory.
                results.pop().zero_()
        return {"rate": statistics.median(rates), "wrong": sorted(wrong)}

    def count(self) -> Facts:
        return {"found": self.torch.cuda.device_count() if self.on_gpu else self.order["ranks"]}

    def start(self) -> Facts:
        if not self.on_gpu:
            self.torch.set_num_threads(1)
            return {"bus_id": None}
        self.torch.cuda.set_device(self.index)
        known = self.torch.cuda.get_device_properties(self.index)
        place: list[Any] = [getattr(known, f"pci_{part}_id", None) for part in ("domain", "bus", "device")]
        return {"bus_id": None if None in place else "{:04x}:{:02x}:{:02x}.0".format(*place)}

    def prepare(self) -> Facts:
        torch = self.torch
        # Sums of these stay below 2**24, so they have one answer in any order, and also in TF32.
        small = [self._numbers(64, torch.float32, self.exact_side, self.exact_side) for _count in range(2)]
        self.exact, self.small = small[0] @ small[1], [item.to(self.device) for item in small]
        self.large = [
            self._numbers(1 << 15, torch.bfloat16, self.side, self.side).to(self.device) for _count in range(2)
        ]
        self.first = self.large[0] @ self.large[1]
        pattern = self._numbers(2**31 - 1, torch.int32, self.bytes // 4)
        self.source, self.landing = pattern.to(self.device), pattern.pin_memory() if self.on_gpu else pattern.clone()
        # One changed bit changes the sum of its row and of its column.
        sums = [self.first.view(torch.int32).sum(dim=axis).tolist() for axis in (0, 1)]
        return {
            "digest": hashlib.sha256(json.dumps(sums).encode()).hexdigest()[:16],
            "wrong": [] if torch.equal(self.source.to("cpu"), pattern) else ["host_copy"],
        }

    def product(self, seconds: float) -> Facts:
        left, right = self.large
        answer = self._repeat(seconds, 2 * self.side**3 / 1e12, lambda: left @ right, self.first, "repeat")
        is_exact = self.torch.equal((self.small[0] @ self.small[1]).to("cpu"), self.exact)
        return answer | {"wrong": answer["wrong"] + ["exact"] * (not is_exact)}

    def memory(self, seconds: float) -> Facts:
        return self._repeat(seconds, 2 * self.bytes / 1e9, self.source.clone, self.source, "memory")

    def host_copy(self, seconds: float) -> Facts:
        def there_and_back() -> Any:
            return self.landing.copy_(self.source, non_blocking=True).to(self.device, non_blocking=True, copy=True)

        return self._repeat(seconds, 2 * self.bytes / 1e9, there_and_back, self.source, "host_copy")

    def join(self, store: str, first: int, world: int) -> Facts:
        torch, rank, self.world = self.torch, first + self.index, world
        # MetaX's torch serves the backend nccl with MCCL.
        backend = "nccl" if self.on_gpu else "gloo"
        torch.distributed.init_process_group(backend, init_method=f"tcp://{store}", rank=rank, world_size=world)
        pattern = self._numbers(1000, torch.float32, self.bytes // 4)
        self.part, self.total = ((pattern * times).to(self.device) for times in (rank + 1, world * (world + 1) // 2))
        self._meet()
        return {}

    def _meet(self) -> None:
        self.torch.distributed.all_reduce(self.torch.ones(1, 1, device=self.device))

    def all_reduce(self) -> Facts:
        results = [self.part.clone() for _count in range(SUMS)]
        self._meet()
        began = self._now()
        for result in results:
            self.torch.distributed.all_reduce(result)
        rate = self.bytes * SUMS / (self._now() - began) / 1e9 * 2 * (self.world - 1) / self.world
        is_right = all(self.torch.equal(result, self.total) for result in results)
        return {"rate": rate, "wrong": [] if is_right else ["all_reduce"]}


def serve(torch: Any, order: Facts, index: int, pipe: Any) -> None:
    rank = Rank(torch, order, index)
    while True:
        stage, *arguments = pipe.recv()
        try:
            pipe.send(getattr(rank, stage)(*arguments))
        except Exception as error:
            pipe.send({"error": f"{type(error).__name__}: {error}"})


class Stopped(Exception):
    """Carries the result's `trouble`."""

    def __init__(self, kind: str, stage: str, ranks: list[int], said: str = "") -> None:
        self.trouble = {"kind": kind, "stage": stage, "ranks": ranks, "said": " ".join(said.split())[:2000]}


class Team:
    """This process must not touch a GPU, not even to count them: its forks could then use none."""

    def __init__(self, torch: Any, order: Facts, result: Facts) -> None:
        self.order, self.result, self.ranks = order, result, []
        self.pipes: list[Any] = []
        for index in range(order["ranks"]):
            ours, theirs = multiprocessing.Pipe()
            self.ranks.append(
                multiprocessing.get_context("fork").Process(target=serve, args=(torch, order, index, theirs))
            )
            self.ranks[-1].start()
            self.pipes.append(ours)
            theirs.close()

    def _answer(self, index: int) -> Facts:
        with suppress(EOFError, OSError):
            return dict(self.pipes[index].recv())
        self.ranks[index].join(5)
        return {"error": f"its process ended with code {self.ranks[index].exitcode}"}

    def ask(self, stage: str, *arguments: object, seconds: float = 0) -> list[Facts]:
        for pipe in self.pipes:
            with suppress(OSError):
                pipe.send((stage, *arguments))
        answers: dict[int, Facts] = {}
        errors: list[int] = []
        waiting, deadline = list(self.pipes), time.monotonic() + seconds + self.order["timeout"]
        # In a collective, all others would wait for the one that has failed.
        while waiting and not (errors and stage in ("join", "all_reduce")):
            ready = multiprocessing.connection.wait(waiting, max(0, deadline - time.monotonic()))
            if not ready:
                raise Stopped("hang", stage, list(map(self.pipes.index, waiting)))
            for index in map(self.pipes.index, ready):
                waiting.remove(self.pipes[index])
                answers[index] = self._answer(index)
                errors += [index] * ("error" in answers[index])
                for check in answers[index].get("wrong", []):
                    self.result["wrong"][check] = sorted({*self.result["wrong"].get(check, []), index})
        if errors:
            raise Stopped("crash", stage, sorted(errors), answers[errors[0]]["error"])
        return [answers[index] for index in sorted(answers)]

    def start(self) -> None:
        found = self.ask("count")[0]["found"]
        if found < len(self.pipes):
            raise Stopped(
                "devices" if found else "setup", "count", [], f"torch finds {found} of {len(self.pipes)} GPUs"
            )
        self.result["bus_ids"] = [answer["bus_id"] for answer in self.ask("start")]

    def sums(self) -> float:
        """The bus bandwidth, as the slowest rank sees it."""
        return float(
            statistics.median(min(item["rate"] for item in self.ask("all_reduce")) for _batch in range(SUM_BATCHES))
        )

    def load(self) -> None:
        self.result["digests"] = [answer["digest"] for answer in self.ask("prepare")]
        world = len(self.pipes)
        if world > 1:
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            self.ask("join", f"127.0.0.1:{port}", 0, world)
        each, until = min(LONGEST_PASS, self.order["seconds"] / FEWEST_PASSES), time.monotonic() + self.order["seconds"]
        passes: list[dict[str, list[float]]] = []
        # A wrong result is all that needs to be known.
        while not passes or (not self._is_wrong() and (len(passes) < FEWEST_PASSES or time.monotonic() < until)):
            answers = {stage: self.ask(stage, each * share, seconds=each) for stage, share in SHARES.items()}
            passes.append({stage: [item["rate"] for item in answers[stage]] for stage in answers})
            passes[-1] |= {"all_reduce": [self.sums()]} if world > 1 else {}
        # The first third is for warming up.
        warm = passes[len(passes) // 3 :]
        for name in passes[0]:
            self.result["figures"][name] = list(
                map(statistics.median, zip(*(item[name] for item in warm), strict=True))
            )

    def _is_wrong(self) -> bool:
        """Where most devices do not repeat themselves, it may be that none ever does."""
        wrong = self.result["wrong"]
        return any(check != "repeat" or 2 * len(wrong[check]) <= len(self.pipes) for check in wrong)

    def end(self) -> None:
        for process in self.ranks:
            process.kill()
        for process in self.ranks:
            process.join(5)


def answer_partner(door: socket.socket, greeting: bytes, deadline: float) -> bool:
    while select.select([door], [], [], max(0, deadline - time.monotonic()))[0] and time.monotonic() < deadline:
        with suppress(OSError), door.accept()[0] as caller:
            caller.settimeout(max(1, deadline - time.monotonic()))
            heard = caller.makefile("rb").read(len(greeting))
            caller.sendall(b"." if heard == greeting else b"?")
            if heard == greeting:
                return True
    return False


def call_partner(address: tuple[str, int], greeting: bytes, deadline: float) -> str:
    """What went wrong, or nothing."""
    trouble = "dropped"
    while time.monotonic() < deadline:
        try:
            line = socket.create_connection(address, 3)
        except OSError as error:
            kinds = {ConnectionRefusedError: "refused", TimeoutError: "dropped"}
            trouble = kinds.get(type(error), "unreachable")
            time.sleep(0.2)
            continue
        with line, suppress(OSError):
            line.settimeout(max(1, deadline - time.monotonic()))
            line.sendall(greeting)
            return {b".": "", b"?": "stranger"}.get(line.recv(1), "stalled")
        return "stalled"
    return trouble


def greet(pair: Facts) -> None:
    """Plain TCP in both directions first, since torch would only say that it has waited."""
    # An address such as that of Docker's bridge leads every node to itself.
    own, theirs = (
        f"{pair['token']} {side}".encode().ljust(GREETING_BYTES) for side in (pair["side"], 1 - pair["side"])
    )
    deadline = time.monotonic() + pair["wait"]
    try:
        door = socket.create_server(("", pair["port"]))
    except OSError as error:
        raise Stopped("taken", "greet", [], str(error)) from None
    with door, ThreadPoolExecutor(1) as pool:
        heard = pool.submit(answer_partner, door, theirs, deadline)
        trouble = call_partner((pair["partner_address"], pair["partner_port"]), own, deadline)
    if trouble or not heard.result():
        raise Stopped(trouble or "unheard", "greet", [])


def vendor_test(order: Facts) -> Facts | None:
    program = next((path for path in order["perf_paths"] if os.access(path, os.X_OK)), None)
    if not program:
        return None
    command = [*order["perf_launcher"], "-n", str(order["ranks"]), program, *PERF_OPTIONS]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=order["timeout"], check=False
        )
    except subprocess.TimeoutExpired:
        return {"code": None, "output": ""}
    except OSError as error:
        return {"code": 127, "output": str(error)}
    lines = (done.stdout + done.stderr).decode(errors="replace").splitlines()
    return {"code": done.returncode, "output": "\n".join(line for line in lines if " INFO " not in line)[-16000:]}


def test(order: Facts, result: Facts) -> None:
    pair = order.get("pair")
    if pair:
        greet(pair)
    signal.alarm(order["timeout"])
    try:
        torch = importlib.import_module("torch")
    except Exception as error:
        raise Stopped("setup", "import", [], str(error)) from None
    signal.alarm(0)
    result["torch"] = str(torch.__version__)
    team = Team(torch, order, result)
    team.start()
    if pair:
        team.ask("join", pair["store"], pair["side"] * order["ranks"], 2 * order["ranks"])
        result["figures"]["network"] = [team.sums()]
        # Its partner's last sum may still be on its way.
        time.sleep(1)
        return
    team.load()
    team.end()
    if order["device"] == "cuda" and order["ranks"] > 1:
        result["vendor"] = vendor_test(order)


def tether() -> None:
    """Leaves a process that ends all of this test once this one has ended, or once the node closes our input."""
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    parent = os.getpid()
    if not os.fork():
        while os.getppid() == parent and not select.select([0], [], [], 0.1)[0]:
            pass
        os.killpg(parent, signal.SIGKILL)


def main() -> None:
    tether()
    env = {name: value for name, value in os.environ.items() if name.startswith(("MCCL_", "NCCL_", "GLOO_", "MACA_"))}
    result: Facts = {"version": VERSION, "env": env, "figures": {}, "wrong": {}, "trouble": None}
    try:
        test(json.loads(sys.argv[1]), result)
    except Stopped as stopped:
        result["trouble"] = stopped.trouble
    print(f"\n{MARK}{json.dumps(result)}", flush=True)
    # Python would wait for a rank that has hung.
    os._exit(0)


if __name__ == "__main__":
    main()
