"""Scores our strategies and Kernel Tuner's on recordings whose optimum is known, and draws the curves.

The score is the optimum's time over the best time found after N trials, failures counted.
"""

import argparse
import contextlib
import functools
import io
import json
import random
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import kernel_tuner
import matplotlib.pyplot as plt
import numpy as np
from harness import PROBE, TUNEFARM, Verdicts, json_of, output_of, read_json, t1_space

CHECKPOINTS = [16, 50, 100, 200]
OURS = {
    "auto": ("auto", "none"),
    "auto, warm": ("auto", "whole"),
    "auto, warm from 100 trials each": ("auto", "sparse"),
    "auto, reversed prior": ("auto", "reversed"),
    **{name: (name, "none") for name in ["local", "annealing", "genetic", "random"]},
}
THEIRS = (
    "random_sample genetic_algorithm simulated_annealing dual_annealing greedy_ils greedy_mls mls pso "
    "firefly_algorithm diff_evo basinhopping hybrid_vndx adaptive_tabu_greywolf bayes_opt"
).split()
TARGETS = {"auto": {50: 0.89, 100: 0.96, 200: 0.99}, "auto, warm": {16: 0.94, 50: 0.97, 100: 0.99}}


def siblings(recording):
    return [other for other in sorted(recording.parent.glob("*.json.gz")) if other != recording]


def our_curves(strategy, prior, seeds, recording):
    return json_of(PROBE, "scores", strategy, prior, seeds, CHECKPOINTS[-1], recording, *siblings(recording))


@functools.cache
def cache_of(recording):
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(json.dumps(read_json(recording)))
        file.flush()
        return kernel_tuner.util.read_cache(file.name, open_cache=False)


def their_curve(strategy, budget, recording, seed):
    """One simulated tune_kernel, which builds a new Searchspace. Only reading the cache is not repeated."""
    cache = cache_of(recording)
    _, restrictions = t1_space(recording.parents[1] / "t1" / f"{recording.parent.name}.json")
    random.seed(seed)
    np.random.seed(seed)
    with (
        mock.patch("kernel_tuner.util.process_cache", return_value=dict(cache["cache"])),
        mock.patch("kernel_tuner.util.close_cache"),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        results, _ = kernel_tuner.tune_kernel(
            cache["kernel_name"],
            f"__global__ void {cache['kernel_name']}() {{}}",
            cache["problem_size"],
            [],
            cache["tune_params"],
            restrictions=restrictions,
            strategy=strategy,
            strategy_options={"max_fevals": budget},
            cache="recording.json",
            simulation_mode=True,
            quiet=True,
        )
    # Repeats, and points that break a restriction, cost it nothing.
    keys = dict.fromkeys(",".join(str(result[name]) for name in cache["tune_params"]) for result in results)
    times = [cache["cache"][key]["time"] for key in keys if key in cache["cache"]][:budget]
    optimum = min(entry["time"] for entry in cache["cache"].values() if isinstance(entry["time"], float))
    scores = [optimum / time if isinstance(time, float) else 0 for time in times]
    return np.maximum.accumulate(scores + [0] * (budget - len(scores)))


def their_scores(pool, strategy, recordings, seeds):
    """Its strategies plan for their budget, so each checkpoint gets runs of its own."""
    runs = [(recording, seed) for recording in recordings for seed in range(seeds)]
    curves = {
        budget: np.mean(list(pool.map(functools.partial(their_curve, strategy, budget), *zip(*runs))), axis=0)
        for budget in CHECKPOINTS
    }
    return {budget: curve[-1] for budget, curve in curves.items()}


def farm_agrees(recording):
    """The probe drives the search without a farm; a real campaign must score the same, cold and warm."""
    optimum = min(e["time"] for e in read_json(recording)["cache"].values() if isinstance(e["time"], float))
    with tempfile.TemporaryDirectory() as folder:
        # The newest import is the first opinion, unless it is of a nearer kind of device.
        for other in reversed(siblings(recording)):
            output_of(TUNEFARM, "import", other, "--model", f"device {other.name.encode().hex()}", "--data-dir", folder)
        for prior, flags in [("none", ["--no-warm-start"]), ("whole", [])]:
            tune = ["tune", "--device", f"replay:{recording}", "--workers", 3, "--json", "--data-dir", folder, *flags]
            trials = json_of(TUNEFARM, *tune, "--budget", CHECKPOINTS[-1])["results"][0]["trials"]
            curve = np.maximum.accumulate([optimum / (trial["time_ms"] or np.inf) for trial in trials])
            if not np.array_equal(curve, our_curves("auto", prior, 1, recording)[0]):
                return False
    return True


def draw(ours, theirs, path):
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tunefarm"})
    figure, axes = plt.subplots(figsize=(8, 4.8))
    for name in ["auto, warm", "auto, warm from 100 trials each", "auto", "auto, reversed prior", "random"]:
        axes.plot(range(1, len(ours[name]) + 1), ours[name], label=name)
    for number, scores in enumerate(theirs.values()):
        label = f"Kernel Tuner {version('kernel_tuner')}, each strategy" if number == 0 else None
        axes.plot(scores.keys(), scores.values(), ".:", color="grey", linewidth=0.7, label=label, zorder=1)
    axes.set(xlabel="trials", ylabel="optimum's time / best time found", xlim=(0, CHECKPOINTS[-1]), ylim=(0.5, 1.005))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, bbox_inches="tight", metadata={"Date": None})


def print_row(name, scores):
    print(f"{name:42}" + "".join(f"{score:7.3f}" for score in scores), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="has KERNEL/DEVICE.json.gz and, for the peer, t1/KERNEL.json")
    parser.add_argument("--kernels", nargs="+", default=["convolution", "dedispersion"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--peers", nargs="*", default=THEIRS, help="Kernel Tuner's strategies")
    parser.add_argument("--plot", type=Path, help="an SVG or PNG file to draw the curves in")
    options = parser.parse_args()
    recordings = [
        path for kernel in options.kernels for path in sorted((options.recordings / kernel).glob("*.json.gz"))
    ]
    if not recordings:
        parser.error(f"{options.recordings} has no recordings of {options.kernels}")

    print(f"{len(recordings)} recordings, {options.seeds} seeds; Kernel Tuner {version('kernel_tuner')}")
    print(f"{'mean score after':42}" + "".join(f"{trials:7}" for trials in CHECKPOINTS), flush=True)
    ours, theirs = {}, {}
    with ProcessPoolExecutor() as pool:
        for name, (strategy, prior) in OURS.items():
            curves = pool.map(functools.partial(our_curves, strategy, prior, options.seeds), recordings)
            ours[name] = np.mean(list(curves), axis=(0, 1))
            print_row(name, [ours[name][trials - 1] for trials in CHECKPOINTS])
        for strategy in options.peers:
            theirs[strategy] = their_scores(pool, strategy, recordings, options.seeds)
            print_row(f"Kernel Tuner: {strategy}", theirs[strategy].values())
    if theirs:
        print_row("Kernel Tuner, its best at each N", [max(row[n] for row in theirs.values()) for n in CHECKPOINTS])
    if options.plot:
        draw(ours, theirs, options.plot)

    verdicts = Verdicts()
    for name, targets in TARGETS.items():
        for trials, target in targets.items():
            verdicts.add(ours[name][trials - 1] >= target, f"{name}: at least {target} after {trials}")
    for trials in [16, 50]:
        sparse = ours["auto, warm from 100 trials each"][trials - 1]
        verdicts.add(sparse > ours["auto"][trials - 1], f"a sparse prior beats none after {trials}")
    verdicts.add(ours["auto, reversed prior"][-1] >= ours["auto"][-1] - 0.03, "a reversed prior costs at most 0.03")
    verdicts.add(farm_agrees(recordings[0]), "campaigns through the farm score as the probe does")
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
