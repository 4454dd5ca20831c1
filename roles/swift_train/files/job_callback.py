"""A plugin for Swift that saves a checkpoint on request. Every rank imports a copy of it from the job's folder.

It talks through the attempt's files, whose common beginning is in METAX_JOB_ATTEMPT. No trouble with them ends a job.
"""

import importlib
import json
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

NAME = "metax_job_callback"
ATTEMPT = "METAX_JOB_ATTEMPT"
BEAT_SECONDS = 5
GO_ON, SAVE, SAVE_AND_WAIT = range(3)
# An all-reduce takes milliseconds. So where steps are quick, the ranks agree only about once in this time.
AGREE_SECONDS, MOST_STEPS_BETWEEN = 1, 10


def is_fenced(attempt: Path) -> bool:
    """Whether it has been told to end, or a later one has taken the folder. A listing gets past NFS's cache."""
    names = [name.partition(".") for name in os.listdir(attempt.parent)]
    later = [number for number, _dot, kind in names if kind == "json" and number.isdigit()]
    return (attempt.name, ".", "fence") in names or max(map(int, later), default=0) > int(attempt.name)


def replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.write_text(text, "utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def forget_plugin(settings: Path) -> None:
    """Each checkpoint gets a copy of args.json, and `swift infer` imports every plugin that it names."""
    given = json.loads(settings.read_bytes())
    lists = {key: given[key] for key in ("external_plugins", "callbacks") if isinstance(given.get(key), list)}
    kept = {key: [item for item in items if Path(item).stem != NAME] for key, items in lists.items()}
    if kept != lists:
        replace(settings, json.dumps(given | kept, ensure_ascii=False, indent=2))


class Steps:
    """What both of Swift's trainers do between two steps."""

    def __init__(self, first: int, device: object) -> None:
        self.attempt, self.device = Path(os.environ[ATTEMPT]), device
        self.leads = int(os.environ.get("RANK", 0)) <= 0
        self.pace = {"first": first, "step": first, "seconds": 0.0, "longest": 0.0}
        self.began = self.ended = time.monotonic()
        self.beaten = self.began - BEAT_SECONDS
        self.ranks = int(os.environ.get("WORLD_SIZE", 1))
        # What the ranks have agreed on, and after which step they agree again.
        self.wish, self.due = GO_ON, first + 1
        self.request: dict[str, Any] = {}
        if int(os.environ.get("LOCAL_RANK", 0)) <= 0:
            with suppress(OSError, ValueError):
                forget_plugin(self.attempt.parents[1] / "args.json")

    def agree(self, word: int) -> int:
        """The first rank's word. Ranks would see a file at different moments, and saving takes them all."""
        if self.ranks == 1:
            return word
        torch = importlib.import_module("torch")
        words = torch.tensor([float(word * self.leads)], device=self.device)
        torch.distributed.all_reduce(words, op=torch.distributed.ReduceOp.MAX)
        return int(words.item())

    def tell(self, kind: str, content: object) -> None:
        if self.leads:
            with suppress(OSError):
                replace(self.attempt.with_suffix(f".{kind}"), json.dumps(content))

    def asked(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return dict(json.loads(self.attempt.with_suffix(".request").read_bytes())) if self.leads else {}
        return {}

    def beat(self) -> None:
        """The keeper ends a fenced rank too, but may have been killed or not have had its turn."""
        if time.monotonic() - self.beaten >= BEAT_SECONDS:
            self.beaten = time.monotonic()
            with suppress(OSError):
                if is_fenced(self.attempt):
                    # An exception would let Swift append to the log.
                    os.kill(os.getpid(), signal.SIGKILL)
            self.tell("pace", self.pace)

    def wished(self) -> int:
        request = self.asked()
        if not request or request == self.request:
            return GO_ON
        self.request = request
        return SAVE_AND_WAIT if request.get("wait") else SAVE

    def end(self, step: int) -> bool:
        """Whether a checkpoint is wanted."""
        took, self.ended = time.monotonic() - self.ended, time.monotonic()
        self.pace["seconds"] += self.ended - self.began
        self.pace.update(step=step, longest=max(self.pace["longest"], took))
        self.beat()
        if step >= self.due:
            between = int(AGREE_SECONDS / max(took, AGREE_SECONDS / MOST_STEPS_BETWEEN)) * (self.ranks > 1)
            self.wish, between = divmod(self.agree(self.wished() * 16 + between), 16)
            self.due = step + between
        if self.wish:
            self.answer(done=False)
        return bool(self.wish)

    def answer(self, done: bool) -> None:
        self.tell("pace", self.pace)
        self.tell("answer", {"id": self.request.get("id"), "step": self.pace["step"], "done": done})

    def begin(self, finish_saving: Callable[[], object] = lambda: None) -> None:
        """A job that is to be stopped waits here, so that no step is lost. It goes on if the stop does not come."""
        if self.wish:
            finish_saving()
            self.agree(GO_ON)
            self.answer(done=True)
        if self.wish == SAVE_AND_WAIT:
            until = time.monotonic() + self.request.get("wait", 0)
            while self.agree(int(time.monotonic() < until and self.asked() == self.request)):
                self.beat()
                time.sleep(0.5)
            self.ended = time.monotonic()
        self.wish, self.began = GO_ON, time.monotonic()


def for_trainer(base: Any) -> type:
    class Callback(base):
        def __init__(self, *given: Any) -> None:
            """Swift 4.0.0 and 4.0.1 pass the trainer alone."""
            self.trainer, self.unscheduled = given[-1], False

        def unless_unscheduled(self, on_save: Any) -> Any:
            def guarded(*given: Any, **more: Any) -> Any:
                skips, self.unscheduled = self.unscheduled, False
                return None if skips else on_save(*given, **more)

            return guarded

        def on_train_begin(self, args: Any, state: Any, _control: Any, **_more: Any) -> None:
            self.steps = Steps(state.global_step, args.device)
            # Swift's early stopping would count a requested save as one that brought no gain.
            for other in self.trainer.callback_handler.callbacks:
                if type(other).__name__ == "EarlyStopCallback":
                    other.on_save = self.unless_unscheduled(other.on_save)

        def on_step_begin(self, *_given: Any, **_more: Any) -> None:
            self.steps.begin()

        def on_step_end(self, _args: Any, state: Any, control: Any, **_more: Any) -> None:
            self.unscheduled = self.steps.end(state.global_step) and not control.should_save
            control.should_save = control.should_save or self.unscheduled

        def on_train_end(self, *_given: Any, **_more: Any) -> None:
            self.steps.tell("pace", self.steps.pace)

    return Callback


def for_megatron(base: Any) -> type:
    class Callback(base):
        def on_train_begin(self) -> None:
            self.steps = Steps(self.state.iteration, importlib.import_module("torch").cuda.current_device())

        def finish_saving(self) -> None:
            if getattr(self.args, "async_save", False):
                importlib.import_module("swift.megatron.utils").maybe_finalize_async_save(self.args, blocking=True)

        def on_step_begin(self) -> None:
            self.steps.begin(self.finish_saving)

        def on_step_end(self) -> None:
            if self.steps.end(self.state.iteration):
                self.state.should_save = True

        def on_train_end(self) -> None:
            self.steps.tell("pace", self.steps.pace)

    return Callback


if __name__ == NAME:
    known = importlib.import_module("swift.callbacks")
    known.callbacks_map[NAME] = for_trainer(known.TrainerCallback)
    # Importing Megatron takes long, and fails where it is not installed.
    if "swift.megatron" in sys.modules:
        known = importlib.import_module("swift.megatron.callbacks")
        known.megatron_callbacks_map[NAME] = for_megatron(known.MegatronCallback)
