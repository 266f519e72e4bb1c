"""Tunes a folder of recordings, one a size, through the whole farm and in real time, and scores the winners.

The replay sleeps through each recorded compile and measurement, so two cores can stand in for many.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import TUNEFARM, Verdicts, json_of, read_json

BENCHMARK_S = 0.14  # what `triton.autotune` spends on each configuration that fits, at each size


def trials_in(recording):
    return list(read_json(recording)["cache"].values())


def times_in(trials):
    return [trial["time"] for trial in trials if isinstance(trial["time"], float)]


def size_of(result):
    return tuple(result["size"].values())


def sweep(options, seed):
    """Returns the command's seconds and its JSON."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        answer = json_of(
            *[TUNEFARM, "tune", "--device", f"replay:{options.folder}", "--replay-delay", 1, "--seed", seed],
            *["--compilers", options.compilers, "--time", f"{options.seconds}s"],
            *["--json", "--profile", "--data-dir", folder],
        )
        return time.monotonic() - began, answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has a Kernel Tuner cache for each size of one kernel")
    parser.add_argument("--compilers", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*.json*"))
    if not paths:
        parser.error(f"{options.folder} has no recordings")

    times = {tuple(read_json(path)["problem_size"]): times_in(trials_in(path)) for path in paths}
    compiles_s = sum(trial["compile_time"] for trial in trials_in(paths[0])) / 1000
    serial_s = compiles_s + BENCHMARK_S * sum(len(each) for each in times.values())
    print(f"{len(paths)} sizes; every configuration, one after another, would take {serial_s:.0f} s")

    print("seed  seconds   mean  worst  trials  compilers busy")
    passes = 0
    for seed in range(options.seeds):
        seconds, answer = sweep(options, seed)
        results = answer["results"]
        scores = [min(times[size_of(result)]) / result["best"]["time_ms"] for result in results]
        mean, trials = statistics.mean(scores), sum(len(result["trials"]) for result in results)
        busy = answer["profile"]["compilers_busy"]
        print(f"{seed:4} {seconds:8.1f} {mean:6.3f} {min(scores):6.3f} {trials:7} {busy:15.0%}", flush=True)
        passes += (
            len(results) == len(paths) and seconds <= options.seconds + 10 and mean >= 0.99 and min(scores) >= 0.95
        )

    verdicts = Verdicts()
    verdicts.add(
        passes >= 0.8 * options.seeds,
        f"{passes} of {options.seeds} seeds end within {options.seconds + 10:g} s, "
        "at 0.99 on average and none under 0.95",
    )
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
