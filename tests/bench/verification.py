"""The CPU time of 50 trials of each OpenCL example, with every process counted, in this build and in another."""

import ctypes
import os
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from harness import TUNEFARM, Verdicts, output_of

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SEEDS = (1, 2, 3)
PR_SET_CHILD_SUBREAPER = 36


def cpu_seconds_of_children():
    """Waits for all descendants, orphans included, and returns the CPU time that they have taken so far."""
    try:
        while True:
            os.wait()
    except ChildProcessError:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime


def cost_of_a_campaign(program, example, seed):
    """A random search tries the same configurations in both builds. An empty data folder has no compiled code."""
    with tempfile.TemporaryDirectory() as folder:
        before = cpu_seconds_of_children()
        search = ["--strategy=random", "--budget=50", f"--seed={seed}"]
        output_of(program, "tune", EXAMPLES / example / f"{example}.toml", *search, "--data-dir", folder, "--json")
        return cpu_seconds_of_children() - before


def main():
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    verdicts = Verdicts()
    for example in ("convolution", "reduction", "stencil"):
        pairs = [[cost_of_a_campaign(program, example, seed) for program in (TUNEFARM, sys.argv[1])] for seed in SEEDS]
        ours, other = (statistics.mean(each) for each in zip(*pairs, strict=True))
        verdicts.add(ours < 1.15 * other, f"{example}: {ours:.1f} CPU s, {ours / other:.2f}x the other's {other:.1f}")
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
