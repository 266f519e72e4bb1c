"""The space engine beside Kernel Tuner's, a huge space beside a small one, and a late proposal beside an early one."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from statistics import mean, median

from harness import PROBE, TUNEFARM, Verdicts, json_of, t1_space
from kernel_tuner.searchspace import Searchspace

ROUNDS = 9
NAMES = [f"p{axis}" for axis in range(12)]
NUMBER = " + ".join(f"{name} * {10**axis}" for axis, name in enumerate(NAMES))
# Each has twelve parameters of ten values.
HUGE_SPACES = {
    "a chain of constraints": [f"({a} + 2 * {b}) % 3 != 0" for a, b in zip(NAMES, NAMES[1:])],
    "all tied by one constraint": [" + ".join(f"{a} * {b}" for a, b in zip(NAMES, NAMES[1:])) + " == 200"],
    "one point in a million": [f"({NUMBER}) % 1000003 == 987654"],
}


def compare_building(folder, verdicts):
    for path in sorted(folder.glob("*.json")):
        ours, theirs = [], []
        for _ in range(ROUNDS):
            built = json_of(PROBE, "space", path)
            ours.append(built["seconds"])
            parameters, restrictions = t1_space(path)
            start = time.perf_counter()
            size = Searchspace(parameters, restrictions, max_threads=10**9).size
            theirs.append(time.perf_counter() - start)
        counts = json_of(TUNEFARM, "space", path, "--json")
        verdicts.add(
            counts["valid"] == built["valid"] == size,
            f"{path.stem}: {counts['valid']} of {counts['cartesian']} are valid; Kernel Tuner counts {size}",
        )
        ratio = median(theirs) / median(ours)
        text = f"{path.stem}: {1000 * median(ours):.1f} ms, Kernel Tuner {1000 * median(theirs):.0f} ms: {ratio:.0f}x"
        if counts["cartesian"] > 100_000:
            verdicts.add(ratio >= 10, text + " (target 10x)")
        else:
            print(" " * 8 + text)


def write_space(path, names, conditions):
    parameters = [{"Name": name, "Values": "range(10)"} for name in names]
    space = {"TuningParameters": parameters, "Conditions": [{"Expression": text} for text in conditions]}
    path.write_text(json.dumps({"ConfigurationSpace": space}))
    return path


def first_trial(problem, work):
    """Seconds and peak MiB, of its largest process, of a whole campaign of one trial on a device that takes no time."""
    recording = work / "instant.json"
    recording.write_text(json.dumps({"device_name": "instant", "tune_params": {}, "cache": {"": {"time": 1}}}))
    with tempfile.TemporaryDirectory() as data:
        tune = [TUNEFARM, "tune", problem, "--device", f"replay:{recording}", "--budget", "1", "--data-dir", data]
        start = time.perf_counter()
        peak = subprocess.run(["/usr/bin/time", "-f", "%M", *tune], capture_output=True, text=True, check=True)
        return time.perf_counter() - start, int(peak.stderr.split()[-1]) / 1024


def compare_first_trials(work, verdicts):
    small = write_space(work / "small.json", NAMES[:2], ["p0 <= p1"])
    for name, conditions in HUGE_SPACES.items():
        huge = write_space(work / "huge.json", NAMES, conditions)
        rounds = [(*first_trial(huge, work), first_trial(small, work)[0]) for _ in range(ROUNDS)]
        seconds, memory, small_seconds = (median(column) for column in zip(*rounds))
        verdicts.add(
            seconds <= 2 * small_seconds and memory < 100,
            f"10^12 points, {name}: first trial in {seconds:.2f} s, {seconds / small_seconds:.2f}x a small space's "
            f"(target 2x), {memory:.0f} MiB (target 100)",
        )


def compare_proposals(path, verdicts):
    seconds = json_of(PROBE, "cost", path, 5200)
    early, late = mean(seconds[300:700]), mean(seconds[4800:5200])
    verdicts.add(
        late <= 2 * early,
        f"{path.stem}: a proposal of auto takes {1000 * early:.1f} ms around trial 500 and {1000 * late:.1f} ms "
        f"around 5,000: {late / early:.2f}x (target 2x)",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("t1", type=Path, help="a folder of T1 files")
    folder = parser.parse_args().t1
    print(f"medians of {ROUNDS} rounds; Kernel Tuner {version('kernel_tuner')}; {os.cpu_count()} cores")
    verdicts = Verdicts()
    compare_building(folder, verdicts)
    with tempfile.TemporaryDirectory() as work:
        compare_first_trials(Path(work), verdicts)
        compare_proposals(
            write_space(Path(work) / "chain.json", NAMES, HUGE_SPACES["a chain of constraints"]), verdicts
        )
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
