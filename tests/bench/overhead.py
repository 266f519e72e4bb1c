"""The coordinator's CPU time and Redis commands for a replayed trial, in this build and in another."""

import contextlib
import itertools
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import TUNEFARM, Verdicts, output_of

PARAMETERS = {"a": list(range(50)), "b": list(range(20)), "c": list(range(20))}
TRIALS = 20_000
ROUNDS = 3


def write_recording(path):
    times = random.Random(1)
    cache = {
        ",".join(map(str, values)): dict(zip(PARAMETERS, values, strict=True)) | {"time": times.uniform(1, 10)}
        for values in itertools.product(*PARAMETERS.values())
    }
    header = {"device_name": "NVIDIA A100", "kernel_name": "made-up", "problem_size": 64, "tune_params": PARAMETERS}
    path.write_text(json.dumps(header | {"cache": cache}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(ready, *command):
    """Runs a server until the block ends, which begins once it has printed the text `ready`."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            next(line for line in process.stdout if not ready or ready in line)
            yield process
        finally:
            process.kill()


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cost_of_a_trial(program, recording):
    """Returns the CPU seconds of the coordinator, and the commands that Redis ran, those of scripts included."""
    port = free_port()
    with tempfile.TemporaryDirectory() as work, contextlib.ExitStack() as lab:
        folder = ["--data-dir", work]
        device = ["--device", f"replay:{recording}"]
        settings = ["--bind", "127.0.0.1", "--port", port, "--dir", work, "--appendonly", "yes", "--save", ""]
        lab.enter_context(running("eady to accept", "redis-server", *settings, "--appendfsync", "always"))
        addresses = ["--redis", f"redis://127.0.0.1:{port}", "--listen", f"tcp://127.0.0.1:{free_port()}"]
        coordinator = lab.enter_context(running("tcp://", program, "coordinator", *addresses, *folder))
        lab.enter_context(running("", program, "worker", *device, *folder))

        submit = [program, "submit", *device, *folder, "--strategy=random", f"--budget={TRIALS}", "--wait", "--json"]
        if len(json.loads(output_of(*submit))["results"][0]["trials"]) != TRIALS:
            raise RuntimeError("the campaign did not try the whole recording")
        statistics_of_redis = output_of("redis-cli", "-p", port, "INFO", "stats")
        commands = int(re.search(r"total_commands_processed:(\d+)", statistics_of_redis)[1])
        return cpu_seconds(coordinator) / TRIALS, commands / TRIALS


def main():
    with tempfile.TemporaryDirectory() as work:
        recording = Path(work) / "recording.json"
        write_recording(recording)
        rounds = [[cost_of_a_trial(program, recording) for program in (TUNEFARM, sys.argv[1])] for _ in range(ROUNDS)]

    verdicts = Verdicts()
    for index, (what, scale) in enumerate([("µs of CPU", 1e6), ("Redis commands", 1)]):
        ours, other = (scale * statistics.median(each[side][index] for each in rounds) for side in (0, 1))
        verdicts.add(
            ours <= 1.2 * other, f"a trial takes {ours:.4g} {what}, {ours / other:.2f}x the other's {other:.4g}"
        )
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
