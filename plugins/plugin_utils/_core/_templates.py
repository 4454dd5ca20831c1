"""Evaluates the templates in swift_containers one setting at a time, so that a bad one troubles only its readers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

# Takes a value's name, for a message, and the value.
Evaluate = Callable[[str, object], object]


@dataclass(frozen=True, eq=False)
class _Lazy(Mapping[object, object]):
    name: str
    raw: Mapping[object, object]
    evaluate: Evaluate
    depth: int

    def __getitem__(self, key: object) -> object:
        return lazily(f"{self.name}.{key}", self.raw[key], self.evaluate, self.depth - 1)

    def __contains__(self, key: object) -> bool:
        return key in self.raw

    def __iter__(self) -> Iterator[object]:
        return iter(self.raw)

    def __len__(self) -> int:
        return len(self.raw)


def lazily(name: str, raw: object, evaluate: Evaluate, depth: int) -> object:
    """The value, with that many levels of mappings left unevaluated until they are read."""
    return _Lazy(name, raw, evaluate, depth) if depth and isinstance(raw, Mapping) else evaluate(name, raw)
