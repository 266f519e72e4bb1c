"""Loading a function, with the state that it had where the tuning began."""

import importlib.util
import json
import os
import pickle
import sys
from pathlib import Path
from typing import Any

# Each of these files is optional. The first has the plain globals of the function's module and of others.
GLOBALS = "tunefarm_globals.pickle"
# This has the hash of what the function depends on, and the folders of those modules that could not travel.
DEPENDENCIES = "tunefarm_dependencies.json"


class DiscreetUnpickler(pickle.Unpickler):
    """Takes from this process's environment what was left out of a pickle, as it may be a secret."""

    def persistent_load(self, pid: Any) -> Any:
        """`pid` is an empty tuple for the environment itself, or else texts and names of variables in turns."""
        if not pid:
            return os.environ
        parts = [os.fsdecode(part) for part in pid]
        for name in parts[1::2]:
            if name not in os.environ:
                raise LookupError(f"the function reads the environment variable {name}; set it for this worker too")
        return "".join(os.environ[part] if index % 2 else part for index, part in enumerate(parts))


def _unpickle(path: str) -> Any:
    with open(path, "rb") as file:
        return DiscreetUnpickler(file).load()


def load(target: str) -> Any:
    if Path(DEPENDENCIES).exists():
        sys.path += json.loads(Path(DEPENDENCIES).read_text())["folders"]
    own_globals, other_globals = _unpickle(GLOBALS) if Path(GLOBALS).exists() else ({}, {})
    function = _unpickle(target) if target.endswith(".pickle") else _imported(target, own_globals)
    for name, values in other_globals.items():
        vars(importlib.import_module(name)).update(values)
    return function


def _imported(target: str, its_globals: dict[str, Any]) -> Any:
    file, _, name = target.rpartition(":")
    spec = importlib.util.spec_from_file_location("tunefarm_subject", file)
    if spec is not None and spec.loader is not None:
        sys.path.insert(0, str(Path(file).resolve().parent))
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(file)
    vars(module).update(its_globals)
    return getattr(module, name)
