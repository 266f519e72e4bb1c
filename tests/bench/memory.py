"""Tunes problems with two buffers of 256 MiB on PoCL, with this build and with an older one.

Memory is the peak of the proportional set sizes of all of a campaign's processes, added up.
"""

import argparse
import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import TUNEFARM, Verdicts

ELEMENTS = 2**26
BUFFER_BYTES = 2 * 4 * ELEMENTS
MAX_COPIES = 3
MAX_SHARE_OF_CPU_TIME = 1 / 5

SCALE_KERNELS = """
__kernel void scale(int n, __global const float* x, __global float* out) {
  const int i = get_global_id(0);
  if (i < n) out[i] = 3 * x[i];
}
__kernel void reference(__global const float* x, __global float* out) {
  out[get_global_id(0)] = 3 * x[get_global_id(0)];
}
"""
SCALE_PROBLEM = """source = "scale.cl"
sizes.n = 1024
parameters.BLOCK = [32, 64, 96, 128, 256, 384, 512, 1024]
[arguments]
n = { type = "int32", value = "n" }
x = { type = "float32", count = "n", access = "read" }
out = { type = "float32", count = "n", access = "write" }
[[launch]]
kernel = "scale"
arguments = ["n", "x", "out"]
local = ["BLOCK"]
global = ["n"]
[verify.reference]
kernel = "reference"
arguments = ["x", "out"]
global = ["n"]
"""


@dataclass
class Cost:
    peak_bytes: int
    cpu_s: float
    wall_s: float


def family_of(pid: int) -> list[int]:
    """Returns the process and all its descendants."""
    family = [pid]
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                family += family_of(int(child))
    return family


def proportional_bytes(pid: int) -> int:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                return 1024 * int(line.split()[1])
    return 0


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(binary: Path, problem: str, flags: list[str]) -> Cost:
    """Runs one campaign with empty caches."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "scale.cl").write_text(SCALE_KERNELS)
        (folder / "scale.toml").write_text(SCALE_PROBLEM)
        private = {"XDG_DATA_HOME": name, "TUNEFARM_CACHE_DIR": f"{name}/cache", "TUNEFARM_LOCK_DIR": name}
        command = [binary, "tune", problem, "--device", "opencl", "--size", f"n={ELEMENTS}", "--json", *flags]
        began, cpu_before, peak = time.monotonic(), cpu_seconds_of_children(), 0
        with open(folder / "out", "w") as out, open(folder / "log", "w") as log:
            tuner = subprocess.Popen(command, cwd=folder, env=os.environ | private, stdout=out, stderr=log)
            while tuner.poll() is None:
                peak = max(peak, sum(proportional_bytes(pid) for pid in family_of(tuner.pid)))
                time.sleep(0.2)
        if tuner.returncode != 0 or json.loads((folder / "out").read_text())["results"][0]["failures"]:
            raise RuntimeError(f"{command} failed:\n{(folder / 'log').read_text()}")
        return Cost(peak, cpu_seconds_of_children() - cpu_before, time.monotonic() - began)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("older", type=Path, help="the tunefarm to compare with")
    parser.add_argument("--budget", default="8", help="the trials of each campaign")
    options = parser.parse_args()

    verdicts = Verdicts()
    for problem in ("axpy", "scale.toml"):
        flags = ["--budget", options.budget]
        old, new = (cost_of(binary.resolve(), problem, flags) for binary in (options.older, TUNEFARM))
        verdicts.add(
            new.peak_bytes <= MAX_COPIES * BUFFER_BYTES,
            f"{problem}: {new.peak_bytes / BUFFER_BYTES:.1f}x its buffers in memory, at most {MAX_COPIES}x "
            f"(the older build: {old.peak_bytes / BUFFER_BYTES:.1f}x)",
        )
        verdicts.add(
            new.cpu_s <= MAX_SHARE_OF_CPU_TIME * old.cpu_s,
            f"{problem}: {new.cpu_s / old.cpu_s:.2f} of the CPU time, at most {MAX_SHARE_OF_CPU_TIME} "
            f"({new.cpu_s:.1f} s against {old.cpu_s:.1f}; it took {new.wall_s:.0f} s against {old.wall_s:.0f})",
        )
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
