"""As swift.callbacks, and how each trainer imports plugins and calls them."""

import importlib
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

callbacks_map: dict[str, Any] = {}


class TrainerCallback:
    def __init__(self, args: Namespace, trainer: Any) -> None:
        self.args, self.trainer = args, trainer


class Plugins:
    """What a callback sees of the trainer."""

    def __init__(self, args: Namespace) -> None:
        self.args, self.state = args, Namespace(should_save=False)
        megatron = importlib.import_module(f"{__package__}.megatron.callbacks") if args.megatron else None
        for path in map(Path, args.external_plugins):
            sys.path.insert(0, str(path.absolute().parent))
            importlib.import_module(path.stem)
        self.callbacks = [
            megatron.megatron_callbacks_map[name](self) if megatron else callbacks_map[name](args, self)
            for name in args.callbacks
        ]
        self.callback_handler = self

    def call(self, event: str, step: int, saves: bool = False) -> bool:
        """Whether a checkpoint is due after it. Megatron's state is also its control."""
        vars(self.state).update(global_step=step, iteration=step, should_save=saves)
        given = () if self.args.megatron else (Namespace(**vars(self.args), device="cpu"), self.state, self.state)
        for callback in self.callbacks:
            getattr(callback, event, lambda *_given: None)(*given)
        return bool(self.state.should_save)
