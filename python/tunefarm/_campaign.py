"""Running one campaign, here or on a lab's coordinator."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ._errors import BadInput
from ._program import Listener, Variables, run
from ._results import Result

PathLike = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """All but `coordinator` and `progress` are the flags of `tunefarm tune`. A time is seconds, or text."""

    device: str | Sequence[str]
    strategy: str
    budget: int
    time: float | str
    patience: int
    seed: int
    window: int
    workers: int
    timeout: float | str
    compile_timeout: float | str
    objective: str
    cache: str
    portfolio: int
    calls: PathLike
    compilers: int
    memory_limit: int | str
    profile: bool
    follow: bool
    fresh: bool
    no_verify: bool
    no_warm_start: bool
    vendor: str | Sequence[str]
    type: str | Sequence[str]
    generation: str | Sequence[str]
    model: str | Sequence[str]
    priority: int
    deadline: float | str
    data_dir: PathLike
    redis: str
    coordinator: bool | PathLike
    progress: bool | Listener


def flags_of(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is True:
                flags.append(flag)
            elif isinstance(value, Mapping):
                flags += [f"{flag}={','.join(f'{key}={each}' for key, each in value.items())}"] if value else []
            elif value is not None and value is not False:
                flags.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return flags


def store_flags(options: Mapping[str, Any]) -> list[str]:
    coordinator = options.get("coordinator")
    invitation = None if isinstance(coordinator, bool) else coordinator
    return flags_of({"data_dir": options.get("data_dir"), "redis": options.get("redis"), "invitation": invitation})


class ProgressLine:
    """One line that is redrawn, on a terminal or in a notebook."""

    def __init__(self, wanted: bool | None) -> None:
        in_notebook = "ipykernel" in sys.modules
        self._stream = sys.stdout if in_notebook else sys.stderr
        self._is_shown = in_notebook or self._stream.isatty() if wanted is None else wanted
        self._width = 0

    def __call__(self, progress: dict[str, Any]) -> None:
        text = progress["waiting"] or progress["text"]
        self._draw(text if "ipykernel" in sys.modules else text[: shutil.get_terminal_size().columns - 1])

    def close(self) -> None:
        if self._width:
            self._draw("")
            print(end="\r", file=self._stream, flush=True)

    def _draw(self, text: str) -> None:
        if self._is_shown:
            print("\r" + text.ljust(self._width), end="", file=self._stream, flush=True)
            self._width = len(text)


def check_options(options: Mapping[str, Any]) -> None:
    for name in options:
        if name not in Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument '{name}'")
    if "TUNEFARM_DEVICE" in os.environ:
        raise BadInput('a worker imported this file, and it began to tune; put that under `if __name__ == "__main__":`')


def run_campaign(
    problem: PathLike,
    options: Options,
    local_flags: Sequence[str],
    flags: Sequence[str] = (),
    variables: Variables | None = None,
) -> Result:
    """An interrupted campaign stops, on a lab too, and the same call carries it on."""
    store = store_flags(options)
    is_on_lab = bool(options.get("coordinator"))
    rest = {
        name: value for name, value in options.items() if name not in ("coordinator", "progress", "data_dir", "redis")
    }
    wanted = options.get("progress")
    line = ProgressLine(False if callable(wanted) else wanted)
    campaigns: set[str] = set()

    def listen(progress: dict[str, Any]) -> None:
        campaigns.add(progress["campaign"])
        (wanted if callable(wanted) else line)(progress)

    command = ["submit", "--wait"] if is_on_lab else ["tune", *local_flags]
    try:
        words = [*command, "--json-progress", *store, *flags, *flags_of(rest), "--", os.fspath(problem)]
        return Result(run(words, listen, variables))
    except KeyboardInterrupt:
        for campaign in campaigns if is_on_lab else ():
            run(["cancel", *store, campaign])
        raise
    finally:
        line.close()
