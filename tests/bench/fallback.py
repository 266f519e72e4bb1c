"""Leaves each recorded GPU out in turn, and scores what `best` borrows for it from the others.

A loss is the borrowed configuration's time over that GPU's optimum, less one.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, mean, median

from harness import TUNEFARM, Verdicts, json_of, output_of, read_json

# Each scores a configuration by its slowdowns on the lenders; the least wins.
RULES = {
    "worst": lambda slowdowns: (max(slowdowns), sum(slowdowns)),
    "sum": sum,
    "product": math.prod,
    "speeds": lambda slowdowns: -sum(1 / each for each in slowdowns),
    "median": lambda slowdowns: (median(slowdowns), sum(slowdowns)),
}


class Gpu:
    def __init__(self, path):
        cache = read_json(path)
        self.path = path
        self.model = cache.get("device_name") or path.name.split(".")[0]
        self.keys = cache["tune_params_keys"]
        times = {
            self.key(entry): entry["time"] for entry in cache["cache"].values() if not isinstance(entry["time"], str)
        }
        optimum = min(times.values())
        self.slowdowns = {config: time / optimum for config, time in times.items()}
        self.winner = min(times, key=times.get)

    def key(self, config):
        return tuple(config[name] for name in sorted(self.keys))

    def loss(self, config):
        return self.slowdowns.get(config, math.inf) - 1


def by_rule(rule, lenders):
    sound = sorted(set.intersection(*(set(each.slowdowns) for each in lenders)))
    return min(sound, key=lambda config: rule([each.slowdowns[config] for each in lenders]))


def borrow(kernel, lenders, *device):
    with tempfile.TemporaryDirectory() as data:
        for lender in lenders:
            output_of(TUNEFARM, "import", lender.path, "--name", kernel, "--model", lender.model, "--data-dir", data)
        return [json_of(TUNEFARM, "best", kernel, *words, "--json", "--data-dir", data) for words in device]


def score(kernel, gpu, lenders):
    stranger = ["--vendor=other", "--type=gpu", "--generation=other"]
    named, pooled = borrow(kernel, lenders, ["--model", gpu.model], stranger)
    winners = [gpu.loss(each.winner) for each in lenders]
    kin = [each for each in lenders if each.model in [device["model"] for device in named["borrowed_from"]]]
    return {
        "match": f"{named['match']} of {len(kin)}",
        "best": gpu.loss(gpu.key(named["config"])),
        "predicted": named["expected_loss"],
        "best of 3": gpu.loss(gpu.key(pooled["config"])),
        "predicted of 3": pooled["expected_loss"],
        "one winner": mean(each for each in winners if math.isfinite(each)),
        **{name: gpu.loss(by_rule(rule, lenders)) for name, rule in RULES.items()},
        "failing winners": sum(map(math.isinf, winners)),
    }


def shown(value):
    return f"{value:.1%}" if isinstance(value, float) else "unknown" if value is None else str(value)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    rows = {}
    for folder in sorted(parser.parse_args().recordings.iterdir()):
        paths = sorted(folder.glob("*.json.gz"))
        gpus = [Gpu(path) for path in paths] if len(paths) > 2 else []
        for gpu in gpus:
            rows[f"{folder.name} {gpu.path.name.split('.')[0]}"] = score(
                folder.name, gpu, [each for each in gpus if each != gpu]
            )
    columns = list(next(iter(rows.values())))
    losses = [name for name in columns if all(isinstance(row[name], float) for row in rows.values())]
    means = {name: mean(row[name] for row in rows.values()) for name in losses}
    geometric = {name: geometric_mean(1 + row[name] for row in rows.values()) - 1 for name in losses}
    print(f"{'':22}", *(f"{name:>15}" for name in columns))
    for name, row in {**rows, "mean": means, "geometric mean": geometric}.items():
        print(f"{name:22}", *(f"{shown(row.get(column, '')):>15}" for column in columns))

    verdicts = Verdicts()
    for ours in ("best", "best of 3"):
        verdicts.add(
            means[ours] < means["one winner"],
            f"{ours} loses {means[ours]:.1%}, and one other GPU's winner {means['one winner']:.1%}",
        )
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
