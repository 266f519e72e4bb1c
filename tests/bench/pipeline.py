"""Runs `auto` on recordings in simulated time, with several compilers and one device.

A compile takes its recorded time, once for all sizes. A trial takes its recorded samples and 3 ms. The score is
the optimum's time over the best time found.
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean, geometric_mean

from harness import PROBE, Verdicts, json_of

COMPILERS = 16


def sweeps(files, limit, seeds, way="pipelined", compilers=COMPILERS):
    return json_of(PROBE, "sweeps", way, compilers, seeds, limit, *files)


def recordings_in(folder):
    files = sorted(folder.glob("*.json*"))
    if not files:
        sys.exit(f"{folder} has no recordings")
    return files


def of_sizes(runs, figure):
    return [size[figure] for run in runs for size in run["sizes"]]


def mean_of(runs, figure):
    return fmean(run[figure] for run in runs)


def print_sweep(name, runs):
    scores = of_sizes(runs, "score")
    print(
        f"{name:44}{fmean(scores):7.3f}{min(scores):7.3f}{fmean(of_sizes(runs, 'trials')):8.0f}"
        f"{mean_of(runs, 'programs'):10.0f}{mean_of(runs, 'seconds'):9.1f}{mean_of(runs, 'busy'):6.0%}"
        f"{fmean(of_sizes(runs, 'early_failures')):8.1%}{mean_of(runs, 'proposal_ms'):8.2f}",
        flush=True,
    )


def report_sweeps(sizes, kernels, verdicts):
    """Several sizes in one search. A kernel's GPUs stand in for sizes whose optima differ widely."""
    print(f"{'':44}   mean  worst  trials  programs  seconds  busy  failed  CPU ms")
    print(f"{'':44}  score  score  a size                           of 50  a trial")
    timed = sweeps(sizes, "20s", 10)
    print_sweep(f"{len(sizes)} sizes, 20 s", timed)
    for limit in ["5s", "10s", 50, 200, "none"]:
        print_sweep(f"{len(sizes)} sizes, limit {limit}", sweeps(sizes, limit, 5))
    print_sweep("a third of them reversed, 20 s", sweeps(sizes, "20s", 5, "contrary"))
    print_sweep("200 compilers, 10 s", sweeps(sizes, "10s", 3, compilers=200))
    print_sweep("the first size alone, limit 50", sweeps(sizes[:1], 50, 20))
    for kernel, files in kernels.items():
        print_sweep(f"{kernel}, its GPUs as sizes, limit 100", sweeps(files, 100, 3))

    scores = [of_sizes([run], "score") for run in timed]
    good = sum(fmean(each) >= 0.99 and min(each) >= 0.95 for each in scores)
    verdicts.add(good >= 0.8 * len(timed), f"{good} of {len(timed)} seeds reach 0.99 in 20 s, with no size under 0.95")


def report_single_sizes(kernels, targeted, seeds, verdicts):
    """One size at a time, beside trials in order and beside a fixed budget."""
    print(f"\n{'':28}  seconds to 0.95     compilers busy     score  without a budget")
    print(f"{'':28}  in order    now   proposing  whole    at 200   score  trials")
    speedups, busy = [], []
    for kernel, files in kernels.items():
        for file in files:
            name = f"{kernel}/{file.name.split('.')[0]}"
            count = seeds if name in targeted else seeds // 3
            fixed, free = sweeps([file], 200, count), sweeps([file], "none", count)
            before = geometric_mean(of_sizes(sweeps([file], 200, count, "in-order"), "near_s"))
            now = geometric_mean(of_sizes(fixed, "near_s"))
            print(
                f"{name:28}{before:10.1f}{now:7.1f}{mean_of(fixed, 'busy_while_proposing'):12.0%}"
                f"{mean_of(fixed, 'busy'):7.0%}{fmean(of_sizes(fixed, 'score')):10.3f}"
                f"{fmean(of_sizes(free, 'score')):8.3f}{fmean(of_sizes(free, 'trials')):8.0f}",
                flush=True,
            )
            if name in targeted:
                speedups.append(before / now)
                busy.append(mean_of(sweeps([file], "30s", count), "busy"))
    if speedups:
        names = " and ".join(targeted)
        verdicts.add(min(busy) >= 0.85, f"{names}: the compilers are at least {min(busy):.0%} busy in a search of 30 s")
        verdicts.add(geometric_mean(speedups) >= 3, f"{names}: 0.95 comes {geometric_mean(speedups):.1f}x sooner")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=Path, help="has a recording of one kernel for each size")
    parser.add_argument("recordings", type=Path, help="has KERNEL/DEVICE.json.gz")
    parser.add_argument("--kernels", nargs="+", default=["convolution", "dedispersion", "pnpoly"])
    parser.add_argument(
        "--targeted",
        nargs="*",
        default=["convolution/A100", "convolution/A4000"],
        help="the recordings whose compiles are slow enough to keep all compilers busy",
    )
    parser.add_argument("--seeds", type=int, default=30, help="for the targeted recordings; others get a third")
    options = parser.parse_args()
    if options.seeds < 3:
        parser.error("--seeds must be at least 3")
    kernels = {kernel: recordings_in(options.recordings / kernel) for kernel in options.kernels}

    verdicts = Verdicts()
    report_sweeps(recordings_in(options.sizes), kernels, verdicts)
    report_single_sizes(kernels, options.targeted, options.seeds, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
