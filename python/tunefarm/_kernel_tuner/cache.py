"""Kernel Tuner's cache file."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .._campaign import PathLike
from .._errors import BadInput
from .._problem import plain
from .._program import logger
from .observers import Record


class CacheFile:
    """It is checked before anything is tuned, and keeps the entries that it has."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path if os.fspath(path).endswith(".json") else f"{os.fspath(path)}.json")
        self.is_new = not self.path.exists()
        self.document = self._read()

    def _read(self) -> dict[str, Any]:
        if not self.path.parent.is_dir():
            raise BadInput(f"{self.path}: there is no such folder")
        text = self.path.read_text(encoding="utf-8-sig").strip() if self.path.exists() else ""
        # Kernel Tuner leaves the last two braces off while it runs.
        if text.endswith((",", "{")):
            text = text.removesuffix(",") + "}}"
        try:
            document = json.loads(text or '{"cache": {}}')
        except json.JSONDecodeError as error:
            raise BadInput(f"{self.path}:{error.lineno}: it is no Kernel Tuner cache: {error.msg}") from error
        if not isinstance(document, dict) or not isinstance(document.get("cache"), dict):
            raise BadInput(f'{self.path}: it is no Kernel Tuner cache, as it has no "cache"')
        return document

    def claim(self, kernel: str, problem_size: Any, parameters: Mapping[str, list[Any]]) -> None:
        """Raises if it is of another call. Otherwise its header becomes this call's."""
        size = self.document.get("problem_size", "callable") if callable(problem_size) else plain(problem_size)
        identity = {"kernel_name": kernel, "problem_size": size, "tune_params_keys": list(parameters)}
        for key, wanted in identity.items():
            found = self.document.setdefault(key, wanted)
            if found != wanted and [found] != wanted and found != [wanted]:
                raise BadInput(f"{self.path}: its {key} is {found!r}, not {wanted!r}; name another cache")
        values = self.document.setdefault("tune_params", {})
        for name, listed in parameters.items():
            values[name] = list(dict.fromkeys([*values.get(name, ()), *listed]))

    def key_of(self, config: Mapping[str, Any]) -> str:
        return ",".join(str(config[name]) for name in self.document["tune_params_keys"])

    def add(self, records: Iterable[Record], device: str, objective: str) -> None:
        if not self.document.setdefault("device_name", device).endswith(device):
            logger.warning("%s is of %s, so it is left as it is", self.path, self.document["device_name"])
            return
        self.document.setdefault("objective", objective)
        self.document["cache"] |= {self.key_of(record): plain(record) for record in records}
        self.write()

    def write(self) -> None:
        """Kernel Tuner appends to the file, so the entries come last."""
        self.document["cache"] = self.document.pop("cache")
        draft = self.path.with_name(self.path.name + ".part")
        draft.write_text(json.dumps(self.document, indent=""), encoding="utf-8")
        draft.replace(self.path)
