"""Run folders, written record by record or by the stand-in trainer, and the ranks that a node makes of them."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from plugins.module_utils._job import _job_files

ROOT = Path(__file__).resolve().parents[2]
STANDIN = [sys.executable, "-c", "import sys; sys.argv.pop(0); from swift.cli import main; main()"]
NAN = float("nan")
PLACE = "global_step/max_steps"


def step(place, loss=1.5, grad_norm=2.0, **more):
    values = {"loss": loss, "grad_norm": grad_norm, **more, PLACE: place}
    return {key: value for key, value in values.items() if value is not None}


def iteration(place, **values):
    return {"iteration" if key == PLACE else key: value for key, value in step(place, **values).items()}


def totals(place, **more):
    return {"train_runtime": 9.5, "train_loss": 0.4, **more, PLACE: place}


def megatron_final(saved):
    return {"last_model_checkpoint": saved and f"/out/checkpoint-{saved}", "best_model_checkpoint": None}


def final(reached, saved=None, history=()):
    return megatron_final(saved) | {"global_step": reached, "log_history": list(history), "memory": 0}


def end(place, **more):
    reached = int(place.partition("/")[0])
    return [totals(place, **more), final(reached, reached)]


def write_run(folder, records=(), **settings):
    """Appends, as Swift does."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "logging.jsonl").open("a") as log:
        log.writelines(json.dumps(record) + "\n" for record in records)
    if settings:
        (folder / "args.json").write_text(json.dumps(settings))
    return folder


def long_run(folder, count, finished=False):
    line = json.dumps(step("%d/%d", loss=0.25, learning_rate=1e-5, token_acc=0.9, epoch=0.5, remaining_time="2h 3m 4s"))
    entry = '{"loss": 0.25, "grad_norm": 2.0, "learning_rate": 1e-05, "token_acc": 0.9, "epoch": 0.5, "step": %d}, '
    with (write_run(folder) / "logging.jsonl").open("w") as log:
        log.writelines(line % (number, count + (not finished)) + "\n" for number in range(1, count + 1))
        if finished:
            head, _brackets, rest = json.dumps(final(count, count)).partition("[]")
            log.write(f"{json.dumps(totals(f'{count}/{count}'))}\n{head}[")
            log.writelines(entry % number for number in range(1, count + 1))
            log.write(f"{{}}]{rest}\n")
    return folder


def standin(program, *words, **env):
    """Gives the exit code and the output."""
    done = subprocess.run(
        [*STANDIN, program, *map(str, words), "--lab_step_seconds=0", "--add_version=false"],
        env=os.environ | {"PYTHONPATH": str(ROOT / "lab/standins")} | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
        check=False,
    )
    return done.returncode, done.stdout


def rank_in(folder, number=0, code=0, console="", hosts=("x", "y"), **changes):
    """A code of None with `running` is a rank at work."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"rank-{number}.log").write_text(console)
    (folder / f"rank-{number}.exit").unlink(missing_ok=True)
    if code is not None:
        (folder / f"rank-{number}.exit").write_text(str(code))
    record = {"rank": number, "kind": "sft", "output": str(folder), "started": time.time() - 1000}
    seen = _job_files.rank(record | {"offsets": {"log": 0, "steps": 0}}, folder)
    facts = {"name": "a", "id": "1", "attempt": 1, "owner": "ops", "hosts": list(hosts), "log": "log", "seen": 0}
    unset = dict.fromkeys(("running", "stopped", "restarted", "memory_kill", "ended", "closed", "reserved"))
    return seen | record | facts | unset | {"origin": {}} | changes


def save(folder, number):
    checkpoint = folder / f"checkpoint-{number}"
    checkpoint.mkdir(parents=True)
    for name in ("model.safetensors", "optimizer.pt", "trainer_state.json"):
        (checkpoint / name).write_text("{}")
    return checkpoint
