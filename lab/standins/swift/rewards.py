"""As swift.rewards, for a plugin that brings a reward function. None is ever called."""

orms: dict[str, type] = {}


class ORM:
    pass
