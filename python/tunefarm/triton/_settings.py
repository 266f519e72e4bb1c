"""What a kernel does at a new key, and where its results are."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from .._campaign import Options, PathLike, check_options
from .._errors import BadInput

MODES = ("tune", "record", "serve")
VARIABLES = {"mode": "TUNEFARM_MODE", "record_to": "TUNEFARM_CALLS", "bundle": "TUNEFARM_BUNDLE"}
OWN_NAMES = (*VARIABLES, "python", "target", "falls_back")
UNSUPPORTED_OPTIONS = ("objective", "cache")  # They would store the results under another name.

configured: dict[str, Any] = {}  # what `configure` was given


@dataclass(frozen=True)
class Settings:
    options: Options  # of a campaign
    mode: str = "tune"
    record_to: PathLike = "tunefarm-calls"
    bundle: PathLike | None = None
    python: PathLike | None = None
    target: str | None = None  # An interpreted kernel is also compiled for this architecture.
    falls_back: bool = False  # A kernel that cannot be tuned here goes to Triton's own tuner.

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Settings":
        """A kernel's own arguments come first, then those of `configure`, then the environment."""
        from_environment = {name: os.environ[each] for name, each in VARIABLES.items() if os.environ.get(each)}
        merged = from_environment | configured | dict(given)
        own = {name: merged.pop(name) for name in OWN_NAMES if name in merged}
        own["mode"] = str(own.get("mode", "tune")).strip().lower()
        if own["mode"] not in MODES:
            raise BadInput(f"the mode ({VARIABLES['mode']}) is one of {', '.join(MODES)}, and not '{own['mode']}'")
        for name in merged.keys() & UNSUPPORTED_OPTIONS:
            raise TypeError(f"unexpected keyword argument '{name}'")
        check_options(merged)
        return cls(cast(Options, merged), **own)

    @property
    def has_remote_store(self) -> bool:
        """Returns whether the results are in another store than the data folder's."""
        is_invited = not isinstance(self.options.get("coordinator", False), bool)
        return is_invited or bool(self.options.get("redis") or os.environ.get("TUNEFARM_REDIS"))

    @property
    def data_folder(self) -> Path:
        shared = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
        return Path(self.options.get("data_dir") or Path(shared, "tunefarm"))
