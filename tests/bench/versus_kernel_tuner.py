"""The wall clock of tunefarm and of Kernel Tuner, on the same kernels, spaces and OpenCL device."""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

from harness import Verdicts
from shared_problems import TOLERANCE, Stopwatch, convolution, large_spaces, matmul, stencil, tune, winner_of

AS_FAST = 1.03  # what the stopwatch can tell on a shared machine
OUR_SECONDS = (4, 6, 9, 13, 19, 28, 42, 63, 95)


def small_spaces():
    """With the target of each."""
    return {
        "stencil, bound by compiling": (
            stencil(512, BLOCK_X=[8, 32, 128, 512], BLOCK_Y=[1, 2, 4, 8], ROWS=[1, 2, 4, 8], STAGED=[0, 1]),
            1.5,
        ),
        "convolution": (
            convolution(
                2048,
                BLOCK_X=[8, 64],
                BLOCK_Y=[1, 4, 16],
                TILE_X=[1, 4, 8, 16],
                TILE_Y=[1, 2],
                STAGED=[0, 1],
                FILTER_SPACE=["__global"],
            ),
            1.5,
        ),
        "matmul, bound by running": (
            matmul(1024, BLOCK_X=[4, 16], BLOCK_Y=[4, 16], TILE_X=[2, 4, 16], TILE_Y=[1, 4], DEPTH=[16], STAGED=[0, 1]),
            3,
        ),
    }


def run_kernel_tuner(name, is_large, caches, settings):
    """In a process of its own. Only the call is timed: not Python's start, the inputs or the answer."""
    os.environ.update(POCL_CACHE_DIR=caches, XDG_CACHE_HOME=caches)
    import kernel_tuner

    problem = large_spaces()[name] if is_large else small_spaces()[name][0]
    arguments = list(problem.arguments.values())
    answer = [None] * (len(arguments) - 1) + [problem.expected()]
    across, down = problem.grid_divisors()
    start = time.monotonic()
    results, _ = kernel_tuner.tune_kernel(
        problem.kernel,
        problem.source,
        (problem.side, problem.side),
        arguments,
        problem.parameters,
        lang="OpenCL",
        block_size_names=["BLOCK_X", "BLOCK_Y"],
        grid_div_x=across,
        grid_div_y=down,
        restrictions=problem.constraints or None,
        answer=answer,
        atol=TOLERANCE,
        quiet=True,
        **settings,
    )
    seconds = time.monotonic() - start
    timed = [result for result in results if isinstance(result.get("time"), float)]
    best = min(timed, key=lambda result: result["time"])
    config = {name: type(values[0])(best[name]) for name, values in problem.parameters.items()}
    finished = [datetime.fromisoformat(result["timestamp"]) for result in results]
    found = seconds - (max(finished) - datetime.fromisoformat(best["timestamp"])).total_seconds()
    return {"seconds": seconds, "found": found, "config": config, "trials": len(results)}


def theirs(scratch, name, is_large=False, seed=0, **settings):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), seed_with, [seed]) as pool:
        return pool.submit(run_kernel_tuner, name, is_large, tempfile.mkdtemp(dir=scratch), settings).result()


def seed_with(seed):
    import random

    import numpy

    random.seed(seed)
    numpy.random.seed(seed)


def exhaust(name, problem, target, scratch, verdicts):
    file = problem.write(scratch / name)
    data = tempfile.mkdtemp(dir=scratch)
    seconds, ours = tune(file, data, "--strategy=exhaustive")
    peer = theirs(scratch, name)
    again, _ = tune(file, data, "--strategy=exhaustive")
    trials = len(ours["results"][0]["trials"])
    if trials != peer["trials"] or ours["results"][0]["failures"]:
        raise RuntimeError(f"{name}: {trials} trials beside {peer['trials']}; {ours['results'][0]['failures']}")
    our_ms, their_ms = Stopwatch(problem).times([winner_of(ours), peer["config"]])
    ratio = peer["seconds"] / seconds
    text = f"{name}, {trials} trials: {seconds:.1f} s beside {peer['seconds']:.1f}, {ratio:.2f}x (target {target}x)"
    verdicts.add(ratio >= target, text)
    print(" " * 8 + ", ".join(f"{part} {spent:.1f}" for part, spent in ours["profile"]["parts_s"].items()))
    verdicts.add(our_ms <= AS_FAST * their_ms, f"  our winner takes {our_ms / their_ms:.3f}x the time of theirs")
    verdicts.add(again < seconds / 10, f"  the same command again: {again:.2f} s, {again / seconds:.3f}x (target 0.1x)")


def seconds_to_reach(file, stopwatch, rivals, seed, scratch):
    """Of the shortest of ever longer commands, each from nothing, whose winner is as fast as the rivals' median."""
    for budget in OUR_SECONDS:
        seconds, ours = tune(file, tempfile.mkdtemp(dir=scratch), f"--time={budget}s", f"--seed={seed}")
        our_ms, *their_ms = stopwatch.times([winner_of(ours), *rivals], seconds=2)
        ratio = our_ms / median(their_ms)
        trials = len(ours["results"][0]["trials"])
        print(f"        seed {seed}: {trials} trials in {seconds:.1f} s, {ratio:.3f}x their time")
        if ratio <= AS_FAST:
            return seconds
    return None


def search(name, problem, options, scratch):
    """For each seed, how many times sooner than its whole time, and than the moment it met its winner."""
    seeds = range(1, options.seeds + 1)
    limits = {"time_limit": options.seconds, "max_fevals": 10**6}
    runs = {
        strategy: [
            theirs(scratch, name, True, seed, strategy=strategy, strategy_options=dict(limits)) for seed in seeds
        ]
        for strategy in ("genetic_algorithm", options.other)
    }
    stopwatch = Stopwatch(problem)
    times = iter(stopwatch.times([run["config"] for each in runs.values() for run in each]))
    for strategy, each in runs.items():
        for run in each:
            run["ms"] = next(times)
            print(
                f"        {name}, {strategy}: "
                + "{ms:.4g} ms, found after {found:.0f} s; {trials} trials in {seconds:.0f} s".format(**run)
            )
    better = min(runs.values(), key=lambda each: median(run["ms"] for run in each))
    file = problem.write(scratch / f"large {name}")
    ours = [seconds_to_reach(file, stopwatch, [run["config"] for run in better], seed, scratch) for seed in seeds]
    whole, found = (median(run[key] for run in better) for key in ("seconds", "found"))
    return [(whole / seconds, found / seconds) if seconds else (0.5, 0.5) for seconds in ours]


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for 'exhaustive NAME' and 'search NAME'")
    parser.add_argument(
        "--other", default="adaptive_tabu_greywolf", help="its best other strategy, by tests/bench/search"
    )
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=120, help="of each of its searches")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"Kernel Tuner {version('kernel_tuner')}, pyopencl {version('pyopencl')}")
    verdicts = Verdicts()
    for name, (problem, target) in small_spaces().items():
        if re.search(options.only, f"exhaustive {name}"):
            exhaust(name, problem, target, scratch, verdicts)
    sooner = []
    for name, problem in large_spaces().items():
        if re.search(options.only, f"search {name}"):
            sooner += search(name, problem, options, scratch)
    if sooner:
        each = ", ".join(f"{ratio:.1f}" for ratio, _ in sooner)
        mean, than_found = map(geometric_mean, zip(*sooner))
        verdicts.add(mean >= 5, f"auto is there {mean:.1f}x sooner: {each}; 0.5 stands for never (target 5x)")
        print(f"        and {than_found:.1f}x sooner than the median moment at which it first met its winners")
    return verdicts.exit_code


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
