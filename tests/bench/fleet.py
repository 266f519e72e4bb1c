"""One campaign over replayed GPUs, two workers each, gives each the trials and the winner of a single worker."""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

from harness import Verdicts, json_of, read_json
from lab import config_text, open_lab, same_search, wait_until

WORKERS = ("first", "second")


def tune_together(lab, devices, problem, search):
    store = ["--data-dir", lab.work / "lab"]
    lab.start("coordinator", lab.tunefarm, "coordinator", "--listen", "tcp://127.0.0.1:*", *store)
    wait_until(lambda: "active at" in lab.text("coordinator.log"), "the coordinator")
    for index, (path, model) in enumerate(devices.items()):
        for name in WORKERS:
            # Trials of unequal length come back out of order.
            device = ["--device", f"replay:{path}", "--model", model, "--replay-delay", 0.01]
            lab.start(f"{name}-{index}", lab.tunefarm, "worker", "--name", name, *device, *store)
    count = len(WORKERS) * len(devices)
    wait_until(lambda: len(json_of(lab.tunefarm, "status", "--json", *store)["workers"]) == count, "the workers")
    began = time.monotonic()
    campaign = json_of(lab.tunefarm, "submit", problem, *search, "--deadline", "10m", "--wait", "--json", *store)
    print(f"one campaign on {count} workers took {time.monotonic() - began:.0f} s")
    return {result["device"]["model"]: result for result in campaign["results"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has one kernel's DEVICE.json.gz")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--budget", type=int, default=200, help="trials for each device")
    flags = parser.parse_args()
    paths = sorted(flags.folder.glob("*.json.gz"))
    if not paths:
        parser.error(f"{flags.folder} has no DEVICE.json.gz")
    devices = {path: read_json(path).get("device_name") or path.name.removesuffix(".json.gz") for path in paths}
    search = ["--seed", flags.seed, "--budget", flags.budget, "--no-warm-start"]

    verdicts = Verdicts()
    with open_lab() as lab:
        results = tune_together(lab, devices, paths[0], search)
        winners = sum(result["best"] is not None for result in results.values())
        verdicts.add(winners == len(devices), f"{winners} winners for {len(devices)} devices")
        for path, model in devices.items():
            result, alone = results[model], lab.tune_alone(paths[0], path, "--model", model, *search)
            shares = Counter(trial["worker"] for trial in result["trials"])
            verdicts.add(len(shares) == len(WORKERS), f"{model}: both workers took part: {sorted(shares.values())}")
            verdicts.add(
                same_search(result, alone),
                f"{model}: the {len(alone['trials'])} trials and the winner of a single worker, "
                f"{alone['best']['time_ms']:.4g} ms with {config_text(alone['best']['config'])}",
            )
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
