"""What the benchmarks of a lab share."""

import importlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import BUILD, TUNEFARM, json_of, output_of


class Lab:
    """Named processes in a work folder. Each appends to NAME.out and NAME.log there."""

    def __init__(self, work):
        self.work = work
        self.tunefarm = shutil.copy(TUNEFARM, work)  # a build meanwhile must not change it
        self.processes = {}

    def start(self, name, *command):
        with open(self.work / f"{name}.out", "a") as out, open(self.work / f"{name}.log", "a") as log:
            words = [str(word) for word in command]
            self.processes[name] = subprocess.Popen(words, stdout=out, stderr=log, start_new_session=True)

    def kill(self, name):
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def text(self, file):
        return (self.work / file).read_text()

    def tune_alone(self, problem, recording, *flags):
        """The result of one worker with an empty store."""
        with tempfile.TemporaryDirectory(dir=self.work) as store:
            command = ["tune", problem, "--device", f"replay:{recording}", "--data-dir", store, "--json"]
            return json_of(self.tunefarm, *command, *flags)["results"][0]


def on_stop_signals(handler):
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, handler)


def leave(number, _):
    on_stop_signals(signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
    sys.exit(128 + number)


@contextmanager
def open_lab(keep=None):
    """Ends the lab's processes on leaving, and copies their logs to the folder `keep`."""
    for name in ("TUNEFARM_REDIS", "TUNEFARM_INVITATION"):
        os.environ.pop(name, None)
    on_stop_signals(leave)
    with tempfile.TemporaryDirectory() as work:
        lab = Lab(Path(work))
        try:
            yield lab
        finally:
            on_stop_signals(signal.SIG_IGN)
            for name in list(lab.processes):
                lab.kill(name)
            if keep:
                keep.mkdir(parents=True, exist_ok=True)
                for log in lab.work.glob("*.log"):
                    shutil.copy(log, keep)


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)


def load_schema(work):
    """The store's records, as a Python module."""
    output_of("protoc", "-I", BUILD.parent / "common" / "wire", "--python_out", work, "records.proto")
    sys.path.append(str(work))
    return importlib.import_module("records_pb2")


def same_search(result, alone):
    """Whether two results have the same trials in the same order, and the same winner."""

    def essence(of):
        trials = [(trial["config"], trial["status"], trial["time_ms"]) for trial in of["trials"]]
        return trials, of["best"] and (of["best"]["config"], of["best"]["time_ms"])

    return result["finished"] and result["best"] is not None and essence(result) == essence(alone)


def config_text(config):
    return " ".join(f"{name}={value}" for name, value in config.items())
