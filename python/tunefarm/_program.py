"""Finding and running the `tunefarm` program."""

import json
import logging
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tunefarm_native

from ._errors import BadInput, NotInstalled, TuningFailed
from ._results import records_of

LIBRARY = "libtunefarm.so.1"
EXIT_BAD_INPUT = 2
STOP_SECONDS = 20
LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR}

logger = logging.getLogger("tunefarm")
Listener = Callable[[dict[str, Any]], None]
Variables = Mapping[str, str]  # join the environment


def find_program() -> str:
    """Prefers the program in TUNEFARM_BINARY, and then the one that was installed with this package."""
    if named := os.environ.get("TUNEFARM_BINARY"):
        if found := shutil.which(named):
            return found
        raise NotInstalled(f"TUNEFARM_BINARY is '{named}', which is no program")
    if found := shutil.which(tunefarm_native.PROGRAM) or shutil.which("tunefarm"):
        return found
    raise NotInstalled(
        "this copy of the package has no tunefarm program, and none is on PATH. "
        "Install the package with pip, or name the program in TUNEFARM_BINARY"
    )


def find_library() -> str:
    """Prefers the runtime library that belongs to the program. A bare name leaves the search to the loader."""
    if named := os.environ.get("TUNEFARM_LIBRARY"):
        return named
    try:
        folder = Path(find_program()).resolve().parent
    except NotInstalled:
        return LIBRARY
    places = (f"runtime/{LIBRARY}", f"../lib*/{LIBRARY}", f"../lib/*-linux-gnu/{LIBRARY}")
    return next((str(path) for place in places for path in folder.glob(place)), LIBRARY)


def _follow(lines: Iterable[str], listener: Listener | None, errors: list[str]) -> None:
    """Sorts standard error into progress, errors and what is only logged."""
    level = "error"
    for line in lines:
        if listener and line.startswith('{"campaign":'):
            listener(json.loads(line))
            continue
        if start := re.match(f"({'|'.join(LEVELS)}): ", line):
            level, line = start[1], line[start.end() :]
        if level == "error":
            errors.append(line)
        else:
            logger.log(LEVELS[level], "%s", line.rstrip())


def _stop(process: "subprocess.Popen[str]") -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(STOP_SECONDS)
    finally:
        process.kill()


def run(words: Sequence[str], listener: Listener | None = None, variables: Variables | None = None) -> dict[str, Any]:
    """A command's JSON. Whatever interrupts the wait, Ctrl-C too, ends the command before it is raised."""
    errors: list[str] = []
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            [find_program(), words[0], "--json", *words[1:]],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            env={**os.environ, **(variables or {})},
        ) as process,
    ):
        try:
            _follow(process.stderr or (), listener, errors)
            code = process.wait()
        except BaseException:
            _stop(process)
            raise
        output.seek(0)
        document: dict[str, Any] = json.loads(output.read() or "{}") if code in (0, 1) else {}
    if "evidence" in document:
        errors.append(f"{document['status']}: {document['evidence']}")
    cause = "".join(errors).strip() or f"tunefarm ended with {code}"
    if code == EXIT_BAD_INPUT:
        raise BadInput(cause)
    if code != 0 and not any(each["best"] for each in document.get("results", ())):
        raise TuningFailed(cause, records_of(document))
    if code != 0:
        logger.warning("%s", cause)
    return document
