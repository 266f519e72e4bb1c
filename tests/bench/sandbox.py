"""What the sandbox costs a lab: for each problem, which gets a new runner, and for the trials of one problem."""

import contextlib
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import TUNEFARM, output_of

ROUNDS = 3
PROBLEMS = 20
TRIALS = 24


@contextlib.contextmanager
def lab_in(folder, worker_flags):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        address = f"tcp://127.0.0.1:{holder.getsockname()[1]}"
    commands = [
        (["coordinator", "--listen", address], "active at", 1),
        (["worker", "--device=opencl", "--workers=1", "--allow-commands", *worker_flags], "working for", 2),
    ]
    with contextlib.ExitStack() as processes:
        for words, text, count in commands:
            log = folder / f"{words[0]}.log"
            process = subprocess.Popen([TUNEFARM, *words, "--data-dir", folder], stderr=log.open("w"))
            processes.callback(process.wait)
            processes.callback(process.terminate)
            while log.read_text().count(text) < count:
                assert process.poll() is None, log.read_text()
                time.sleep(0.02)
        yield


def seconds_of(folder, *words):
    began = time.monotonic()
    output_of(TUNEFARM, "submit", *words, "--wait", "--data-dir", folder)
    return time.monotonic() - began


def measure(worker_flags):
    with tempfile.TemporaryDirectory() as name, lab_in(folder := Path(name), worker_flags):
        times = []
        for number in range(PROBLEMS):
            problem = folder / f"empty{number}.toml"
            problem.write_text(f"[command]\nrun = ['echo', '''{{'{{'}}\"time_ms\": {number + 1}}}''']\n")
            times.append(seconds_of(folder, problem, "--no-verify"))
        return statistics.median(times), seconds_of(folder, "axpy", "--size=n=65536", f"--budget={TRIALS}")


if __name__ == "__main__":
    rounds = [(measure([]), measure(["--no-sandbox"])) for _ in range(ROUNDS)]
    for place, what in enumerate(("a campaign of one empty command", f"axpy with {TRIALS} trials on OpenCL")):
        inside, outside = (statistics.median(each[side][place] for each in rounds) for side in (0, 1))
        print(f"{what}: {inside:.3f} s in the sandbox, {outside:.3f} s without, {inside / outside:.2f}x")
