"""A systemd service as its files on disk define it. That is what the next boot runs, whatever systemd has loaded."""

from __future__ import annotations

import re
import shlex
from glob import glob
from pathlib import Path
from typing import Iterator, Mapping

from .._base._files import read_text

# In systemd's order: of two files with one name, the first counts.
FOLDERS = [
    Path(folder)
    for folder in (
        *("/etc/systemd/system.control", "/run/systemd/system.control", "/etc/systemd/system", "/run/systemd/system"),
        *("/run/systemd/generator", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"),
    )
]
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_ASSIGNMENT = re.compile(rf"^[ \t]*(\w+)[ \t]*=[ \t]*((?:(?:{_QUOTED})[ \t]*)*)((?:\\.|[^\\\n])*)", re.M | re.S)


def _text(path: str | Path) -> str:
    return (read_text(path) or "").lstrip("\ufeff")


def _words_of(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def _environment_file(path: str | Path) -> dict[str, str]:
    found = {}
    for name, quoted, plain in _ASSIGNMENT.findall(_text(path)):
        pieces = [piece[1:-1] for piece in re.findall(_QUOTED, quoted, re.S)]
        found[name] = re.sub(r'\\\n|\\(?=")', "", "".join(pieces) + plain).strip()
    return found


def _service_settings(text: str) -> Iterator[tuple[str, str]]:
    lines = [line.strip() for line in text.splitlines() if not line.lstrip().startswith(("#", ";"))]
    section = ""
    for line in "\n".join([*lines, ""]).replace("\\\n", " ").splitlines():
        name, _equals, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section == "[Service]":
            yield name.strip(), value.strip()


def _expanded(words: list[str], environment: Mapping[str, str]) -> list[str]:
    """$NAME gives any number of words, and ${NAME} stays within its own."""
    result = []
    for word in words:
        if re.fullmatch(r"\$\w+", word):
            result += _words_of(environment.get(word[1:], ""))
        else:
            result.append(re.sub(r"\$\{(\w+)\}", lambda name: environment.get(name[1], ""), word))
    return result


class Service:
    def __init__(self, name: str) -> None:
        own = next((folder / name for folder in FOLDERS if (folder / name).exists()), None)
        drop_ins = {path.name: path for folder in reversed(FOLDERS) for path in folder.glob(f"{name}.d/*.conf")}
        self.is_installed = own is not None
        self._settings: dict[str, list[str]] = {}
        for path in filter(None, [own, *(drop_ins[key] for key in sorted(drop_ins))]):
            for setting, value in _service_settings(_text(path)):
                # An empty value takes back all earlier ones.
                self._settings[setting] = [*self._settings.get(setting, []), value] if value else []

    def _environment(self) -> dict[str, str]:
        words = [word for line in self._settings.get("Environment", []) for word in _words_of(line)]
        found = dict(word.partition("=")[::2] for word in words)
        for pattern in self._settings.get("EnvironmentFile", []):
            for path in sorted(glob(pattern.lstrip("-"))):
                found.update(_environment_file(path))
        return found

    def command(self) -> list[str]:
        """With its variables filled in. Of `sh -c`, the words of the script."""
        environment = self._environment()
        line = "".join(self._settings.get("ExecStart", [])[-1:]).lstrip("-@:+!")
        words = _expanded(_words_of(line), environment)
        if words and Path(words[0]).name in ("sh", "bash") and "-c" in words[:-1]:
            script = words[words.index("-c") + 1].replace("$$", "$")
            return [words[0], *_expanded(_words_of(script), environment)]
        return words
