"""The loop: when Swift logs, evaluates, saves and ends."""

import json
import math
import os
import shutil
import signal
import time
from argparse import Namespace
from pathlib import Path

from . import checkpoints, faults, ranks, records
from .callbacks import Plugins
from .records import Record


class Trainer:
    def __init__(self, args: Namespace) -> None:
        self.args, self.output = args, Path(args.output_dir)
        self.logs = (ranks.NODES - 1 if args.megatron else 0) == ranks.NODE
        self.step = self.first = self.saves_without_gain = 0
        self.began, self.best = time.monotonic(), math.inf
        self.history: list[Record] = []
        self.saved: list[Path] = []
        self.plugins = Plugins(args)

    def _append(self, record: Record) -> None:
        if self.logs:
            with (self.output / "logging.jsonl").open("a") as log:
                print(json.dumps(record), file=log)

    def _log(self, values: Record) -> None:
        args, elapsed = self.args, time.monotonic() - self.began
        pace = elapsed / max(1, self.step - self.first)
        values |= {} if args.megatron else {"epoch": self.step / args.steps_per_epoch}
        self.history.append(values | {"step": self.step})
        record = values | {
            "iteration" if args.megatron else "global_step/max_steps": f"{self.step}/{args.total}",
            "elapsed_time": records.duration(elapsed),
            "remaining_time": records.duration((args.total - self.step) * pace),
            "train_speed(s/it)": pace,
        }
        self._append(record)
        if self.logs:
            print(record)

    def _save(self) -> None:
        args, folder = self.args, self.output / f"checkpoint-{self.step}"
        self.saved.append(folder)
        own = checkpoints.of_megatron(args, self.step) if args.megatron else None
        files = list(own or checkpoints.of_trainer(args, self.step, self.history))
        for number, file in enumerate(files):
            if number == min(3, len(files) - 1) and faults.is_due(args, self.step, "save"):
                os.kill(os.getpid(), signal.SIGKILL)
            if file:
                (folder / file[0]).parent.mkdir(parents=True, exist_ok=True)
                (folder / file[0]).write_bytes(file[1])
            else:
                ranks.barrier()
        ranks.barrier()
        older = sorted(self.output.glob("checkpoint-*[0-9]"), key=os.path.getmtime) if ranks.NODE == 0 else []
        for path in older[: -args.save_total_limit] if args.save_total_limit else []:
            shutil.rmtree(path)

    def _is_stable(self) -> bool:
        """Early stopping counts the checkpoints at which the evaluation was no better than before."""
        best = min(float(str(item.get("eval_loss", math.inf))) for item in self.history)
        self.saves_without_gain, self.best = 0 if best < self.best else self.saves_without_gain + 1, best
        return bool(self.saves_without_gain >= self.args.early_stop_interval > 0)

    def _take_step(self) -> bool:
        """Whether the run goes on."""
        args = self.args
        self.plugins.call("on_step_begin", self.step)
        time.sleep(args.lab_step_seconds)
        faults.strike(args, self.step + 1)
        if args.megatron and records.has_diverged(args, self.step + 1):
            raise RuntimeError(f"Rank {ranks.LOCAL[0]}: found NaN in local grad norm for bucket #0 in backward pass")
        ranks.barrier()
        self.step += 1
        epochs = self.step / args.steps_per_epoch
        if args.megatron and args.streaming and epochs > (args.num_train_epochs or math.inf):
            print(f"[INFO:swift] Training of {args.num_train_epochs} epochs has been completed.")
            args.total = self.step
        last = self.step == args.total or epochs == args.max_epochs
        scheduled = last or self.step % args.save_steps == 0
        saves = self.plugins.call("on_step_end", self.step, scheduled)
        if self.step == 1 or self.step % args.logging_steps == 0 or args.rlhf_type == "ppo":
            self._log(records.of_step(args, self.step))
        if args.val_dataset and (last or self.step % (args.eval_steps or args.save_steps) == 0):
            self._log(records.of_evaluation(args, self.step))
        if saves:
            self._save()
            last = last or (scheduled and bool(args.early_stop_interval) and self._is_stable())
        return not last and not faults.is_due(args, self.step, "early")

    def _prepare(self) -> None:
        self.output.mkdir(parents=True, exist_ok=True)
        if ranks.NODE == 0:
            (self.output / "args.json").write_text(json.dumps(vars(self.args), indent=2))
        ranks.take_devices()
        faults.strike(self.args, 0)
        ranks.meet()
        ranks.offer_to_plugins()
        for second in range(int(self.args.lab_preprocessing_seconds)):
            print(f"\rMap: {second} examples", end="")
            time.sleep(1)
        said = "logging_path" if self.args.megatron else "The logging file will be saved in"
        print(f"[INFO:swift] {said}: {self.output}/logging.jsonl")

    def run(self) -> None:
        self._prepare()
        try:
            self.step = self.first = checkpoints.first_step(self.args)
            self.began = time.monotonic()
            self.plugins.call("on_train_begin", self.step)
            while self.step < self.args.total and self._take_step():
                pass
            self.plugins.call("on_train_end", self.step)
            if not self.args.megatron and self.args.rlhf_type != "ppo":
                self._log({"train_runtime": time.monotonic() - self.began, "train_loss": 3.0})
        finally:
            final: Record = {"last_model_checkpoint": str(self.saved[-1]) if self.saved else None}
            final |= {"best_model_checkpoint": None, "best_metric": None}
            more = {"global_step": self.step, "log_history": self.history, "memory": 0}
            self._append(final if self.args.megatron else final | more)
