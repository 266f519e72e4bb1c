"""Serves a Python function over tunefarm's JSON-lines protocol.

    python3 -m tunefarm.adapter FILE.py:FUNCTION    # or MODULE:FUNCTION

This file needs only NumPy, so that it can travel to workers that lack the package.
"""

import importlib.util
import inspect
import json
import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np

# If it is there, it gives each array's shape and type at each size; otherwise arrays are flat.
LAYOUTS = "tunefarm_layouts.json"
# Likewise, the values that the module's globals had where the tuning began.
GLOBALS = "tunefarm_globals.pickle"
MOST_SAMPLES = 7
ENOUGH_MS = 200


def named_by(function: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values that it takes as keywords."""
    wanted = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in wanted.values())
    return {name: value for name, value in values.items() if takes_all or name in wanted}


def _read_arguments(request: dict[str, Any]) -> dict[str, Any]:
    known = json.loads(Path(LAYOUTS).read_text()) if Path(LAYOUTS).exists() else []
    layouts: dict[str, Any] = next((each for sizes, each in known if sizes == request["sizes"]), {})
    values = {}
    for name, argument in request["arguments"].items():
        if "value" in argument:
            values[name] = argument["value"]
            continue
        flat_type = {"bfloat16": "uint16"}.get(argument["type"], argument["type"])
        shape, dtype = layouts.get(name, (-1, flat_type))
        values[name] = np.fromfile(argument["file"], dtype).reshape(shape)
    return values


def _answer(function: Callable[..., Any], request: dict[str, Any]) -> dict[str, Any]:
    values = _read_arguments(request)
    buffers = {name: argument for name, argument in request["arguments"].items() if "file" in argument}
    initial = {name: values[name].copy() for name, argument in buffers.items() if argument["access"] != "read"}
    named = named_by(function, request["sizes"] | values | request["config"])

    # The first call warms up, unless the function times itself.
    times: list[float] = []
    while len(times) < 2 or (len(times) <= MOST_SAMPLES and sum(times[1:]) < ENOUGH_MS):
        for name, contents in initial.items():
            values[name][...] = contents
        start = time.perf_counter()
        returned = function(**named)
        times.append(1000 * (time.perf_counter() - start))
        metrics = dict(returned) if isinstance(returned, Mapping) else {}
        if "time_ms" in metrics:
            break
    for name, argument in buffers.items():
        values[name].tofile(argument["file"])
    own_times = np.ravel(metrics.pop("time_ms", times[1:])).tolist()
    return {
        "time_ms": own_times,
        "metrics": {
            name: float(value)
            for name, value in metrics.items()
            if np.ndim(value) == 0 and not isinstance(value, str | None)
        },
    }


def _take_standard_streams() -> tuple[TextIO, TextIO]:
    """What the function or its libraries print then goes to standard error."""
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def _serve(function: Callable[..., Any], requests: TextIO, replies: TextIO) -> None:
    for line in requests:
        try:
            reply = json.dumps(_answer(function, json.loads(line)), allow_nan=False)
        except Exception as error:
            summary = "".join(traceback.format_exception_only(error))
            reply = json.dumps({"status": "launch_error", "error": summary + traceback.format_exc()})
        print(reply, file=replies, flush=True)


def serve(function: Callable[..., Any]) -> None:
    """Answers requests until standard input ends."""
    _serve(function, *_take_standard_streams())


def _load(target: str) -> Any:
    if target.endswith(".pickle"):
        return pickle.loads(Path(target).read_bytes())
    file, _, name = target.rpartition(":")
    spec = importlib.util.spec_from_file_location("tunefarm_subject", file)
    if spec is not None and spec.loader is not None:
        sys.path.insert(0, str(Path(file).resolve().parent))
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(file)
    if Path(GLOBALS).exists():
        vars(module).update(pickle.loads(Path(GLOBALS).read_bytes()))
    return getattr(module, name)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    streams = _take_standard_streams()
    _serve(_load(sys.argv[1]), *streams)
