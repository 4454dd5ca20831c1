"""Starts the lab, replaces single nodes of it, and removes it."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

from docker import DockerClient

from . import SOURCE, engine, fleet, images
from .fleet import Node


def _client() -> DockerClient:
    return engine.connect() or engine.start()


def _images(client: DockerClient, nodes: list[Node]) -> dict[str, str]:
    made = {"node": images.node(client), "mirror": images.mirror(client)}
    made |= {suite: images.suite_node(client, suite) for suite in sorted({node.suite for node in nodes} - {""})}
    extended = sorted({node.image for node in nodes} - set(made))
    return made | {name: images.extended_node(client, name) for name in extended}


def _identity(nodes: list[Node], made: dict[str, str]) -> str:
    """Changes with anything that a running lab was made from."""
    scripts = [path.read_bytes() for folder in ("node", "vm") for path in sorted((SOURCE / folder).iterdir())]
    return hashlib.sha256(repr((nodes, made, scripts)).encode()).hexdigest()[:12]


def start_engine() -> None:
    """The engine with the lab's images, and no nodes."""
    _images(_client(), [])


def up(nodes: list[Node]) -> None:
    client = _client()
    fleet.remove(client)
    made = _images(client, nodes)
    fleet.start(client, nodes, made, _identity(nodes, made))


def is_up(nodes: list[Node]) -> bool:
    client = engine.connect()
    return client is not None and fleet.identity(client) == _identity(nodes, _images(client, nodes))


def renew(nodes: list[Node]) -> None:
    """Puts bare nodes in the place of these, and leaves the rest of the lab as it is."""
    client = _client()
    made = _images(client, nodes)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda node: fleet.replace(client, node, made), nodes))


def down(keep_images: bool) -> None:
    client = engine.connect()
    if client is None and engine.left_data():
        # An engine that was killed leaves mounts and a bridge that only it can take down.
        client = engine.start()
    if client:
        fleet.remove(client)
    if client and not keep_images:
        images.remove(client)
        engine.stop()
