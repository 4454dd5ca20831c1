"""As swift.megatron.callbacks."""

from typing import Any

megatron_callbacks_map: dict[str, Any] = {}


class MegatronCallback:
    def __init__(self, trainer: Any) -> None:
        self.trainer, self.args, self.state = trainer, trainer.args, trainer.state
