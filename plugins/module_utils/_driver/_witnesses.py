"""Starts our containers again after a change of the driver, and has each prove that it works."""

from __future__ import annotations

from typing import Iterable, Mapping, NamedTuple, Sequence

from .._base._errors import Refusal
from .._container import _containers, _launch, _verification, _verify
from .._container._verification import Verification
from .._docker._inspected import Container


class Witnesses(NamedTuple):
    order: _launch.Order
    # Each server's address, for one of which the node has no record.
    addresses: Mapping[str, str | None]

    def _check(self, container: Container) -> Verification:
        given = self.order.verify if container.name == self.order.name else self.order.verify.without_tests()
        return _verification.own(
            container, given._replace(ready_url=self.addresses.get(container.name) or given.ready_url)
        )

    def silent(self, containers: Iterable[Container]) -> list[str]:
        """The servers that do not answer before the change, and so can say nothing about it."""
        urls = {item.name: self._check(item).ready_url for item in containers if item.is_current and item.serves}
        return [name for name, url in urls.items() if not (url and _verify.is_ready(url))]

    def hear(self, containers: Iterable[Container], silent: Sequence[str]) -> list[Container]:
        """Returns those that have passed. Servers come last, since they keep the GPUs that they take."""
        heard = [item for item in containers if item.is_current and item.name not in silent]
        for container in sorted(heard, key=lambda item: item.serves):
            _launch.clear_start(container, self._check(container), self.order.gate)
            try:
                _launch.prove(container, self._check(container), self.order.gate)
            except Refusal:
                url = self._check(container).ready_url
                if url and not container.running and not _verify.is_ready(url):
                    _containers.stop_unserved(container)
                raise
        return heard
