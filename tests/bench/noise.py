"""How often a campaign on a noisy replay names the best of its trials, beside "lowest mean of 7"."""

import argparse
import functools
import math
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from harness import TUNEFARM, Verdicts, json_of, read_json

JITTER = 0.05
SPELLS = 0.3
PEER_SAMPLES = 7


@functools.cache
def true_times(recording):
    cache = read_json(recording)
    return {
        tuple(entry[name] for name in sorted(cache["tune_params_keys"])): entry["time"]
        for entry in cache["cache"].values()
    }


def lowest_mean(times, seed):
    """The true time of that rule's winner, under the noise that docs/formats.md describes."""
    draws = random.Random(seed)
    in_spell = False

    def sample(true_ms):
        nonlocal in_spell
        in_spell ^= draws.randrange(100 if in_spell else 400) == 0
        return true_ms * math.exp(draws.gauss(0, JITTER)) * (1 + SPELLS * in_spell)

    return min(times, key=lambda true_ms: fmean(sample(true_ms) for _ in range(PEER_SAMPLES)))


def campaign(recording, seed, trials):
    with tempfile.TemporaryDirectory() as data:
        noise = f"--replay-noise=jitter={JITTER},spells={SPELLS},seed={seed}"
        flags = [noise, f"--seed={seed}", f"--budget={trials}", "--data-dir", data, "--profile", "--json"]
        document = json_of(TUNEFARM, "tune", f"--device=replay:{recording}", *flags)
    result = document["results"][0]

    def truth(trial):
        return true_times(recording)[tuple(value for _, value in sorted(trial["config"].items()))]

    tried = [truth(trial) for trial in result["trials"] if trial["status"] == "ok"]
    low, high = result["best"]["interval_ms"]
    return {
        "recording": recording,
        "ours": truth(result["best"]) <= 1.02 * min(tried),
        "theirs": lowest_mean(tried, seed) <= 1.02 * min(tried),
        "covers": low <= truth(result["best"]) <= high,
        "samples": document["profile"]["samples"],
        "their_samples": PEER_SAMPLES * len(tried),
    }


def summary(runs):
    shares = {name: fmean(run[name] for run in runs) for name in ("ours", "theirs", "covers")}
    return shares | {"samples": sum(run["samples"] for run in runs) / sum(run["their_samples"] for run in runs)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="the seeds take its KERNEL/DEVICE.json.gz in turn")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=200)
    options = parser.parse_args()
    recordings = sorted(path for path in options.recordings.glob("*/*.json.gz") if path.parent.name not in ("t1", "t4"))
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda seed: campaign(recordings[seed % len(recordings)], seed, options.trials), seeds))
    for recording in recordings:
        text = "within 2%: {ours:4.0%} beside {theirs:4.0%}; intervals hold {covers:4.0%}; {samples:.2f}x the samples"
        own = summary([run for run in runs if run["recording"] == recording])
        print(f"        {recording.parent.name + '/' + recording.name:32} {text.format(**own)}")
    verdicts = Verdicts()
    all_runs = summary(runs)
    text = "our winner is within 2% in {ours:.1%} of runs, the lowest mean of 7 in {theirs:.1%} (target 95%)"
    verdicts.add(all_runs["ours"] >= 0.95, text.format(**all_runs))
    verdicts.add(all_runs["samples"] <= 1, "with {samples:.2f}x its samples (target 1x)".format(**all_runs))
    verdicts.add(
        all_runs["covers"] >= 0.9, "our intervals hold the true time in {covers:.1%} (target 90%)".format(**all_runs)
    )
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
