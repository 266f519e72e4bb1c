"""Writing a problem file, and tuning it."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from ._arguments import Workloads
from ._campaign import Options, PathLike, run_campaign
from ._errors import BadInput
from ._results import Result

Parameters = Mapping[str, Iterable[Any]]
Constraints = str | Sequence[str]


def plain(value: Any) -> Any:
    """With NumPy's numbers, ranges and tuples as TOML takes them."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: plain(each) for name, each in value.items() if each is not None}
    if isinstance(value, set | frozenset):
        return plain(sorted(value))
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(each) for each in value]
    return value


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error


def literal(text: str) -> str:
    """For a key in which braces would hold an expression."""
    return text.replace("{", "{'{'}")


def space_of(parameters: Parameters, constraints: Constraints) -> dict[str, Any]:
    listed = list(constraints) if isinstance(constraints, list | tuple) else [constraints]
    if not all(isinstance(each, str) for each in listed):
        raise BadInput('a constraint is text, such as "X * Y <= 1024": workers call no function of yours for it')
    values = plain(parameters)
    for name, each in values.items():
        if isinstance(each, list) and not all(isinstance(value, int | float | str) for value in each):
            raise BadInput(f"the values of '{name}' must be numbers, booleans or text")
    return {"constraints": listed, "parameters": values}


def origin_flag() -> str:
    """Names the script for the store, as the problem's own file is gone after the call."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    return f"--origin={Path(script).resolve() if script else 'a Python session'}"


def interpreter_for(python: PathLike | None, options: Options) -> str:
    """Returns the Python that workers start: by default this one, and on a lab the one on their PATH."""
    if options.get("coordinator"):
        return os.fspath(python or "python3")
    interpreter = os.fspath(python or sys.executable)
    return os.path.abspath(interpreter) if os.sep in interpreter else interpreter


def _data_keys(problem: Mapping[str, Any], workloads: Workloads, folder: Path) -> dict[str, Any]:
    """Saves the arrays, and returns their keys of the problem file, with the problem's own `[verify]`."""
    data = workloads.write(folder)
    data["verify"] |= problem.get("verify", {})
    # A problem file's own tolerances are only for reals.
    integers = (name for name in workloads.expected[0] if "int" in data["arguments"][name]["type"])
    data["verify"]["tolerance"] = {name: {"atol": data["verify"].get("atol")} for name in integers}
    return data


@contextmanager
def problem_file(
    problem: dict[str, Any], files: Mapping[str, bytes], workloads: Workloads | None = None
) -> Iterator[Path]:
    """Writes the problem with its files into a folder that lasts as long as the context."""
    with tempfile.TemporaryDirectory(prefix="tunefarm-") as temporary:
        folder = Path(temporary)
        for name, contents in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(contents)
        data = _data_keys(problem, workloads, folder) if workloads else {}
        try:
            (folder / "problem.toml").write_text(tomli_w.dumps(plain(problem | data)), encoding="utf-8")
        except TypeError as error:
            raise BadInput(f"the problem holds what is neither a number nor text: {error}") from error
        try:
            yield folder / "problem.toml"
        except BadInput as error:
            # The file is ours, and gone; its lines would tell the caller nothing.
            place = re.escape(temporary) + r"/(problem\.toml(:\d+)?: )?"
            raise BadInput(re.sub(place, "", str(error))) from None


def tune_problem(problem: dict[str, Any], files: Mapping[str, bytes], workloads: Workloads, options: Options) -> Result:
    if not workloads.expected[0] and not options.get("no_verify"):
        raise BadInput("nothing says what is right: give `reference`, or no_verify=True")
    with problem_file(problem, files, workloads) as path:
        return run_campaign(path, options, ["--allow-commands"] if "command" in problem else [], [origin_flag()])
