"""A gemm portfolio, made on some sizes, beside tuning each of twelve other sizes by itself."""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from harness import TUNEFARM, Verdicts, json_of

TUNED = [
    *[(side,) * 3 for side in (64, 256, 512, 1024)],
    *[(1024, 16, 1024), (16, 1024, 1024), (1024, 1024, 16), (4096, 64, 64), (64, 64, 4096), (2048, 8, 512)],
    *[(127, 129, 131), (333, 777, 555), (1001, 513, 67), (31, 33, 35)],
]
OTHERS = [
    *[(side,) * 3 for side in (96, 192, 384, 768)],
    *[(768, 24, 768), (8, 2048, 512), (800, 800, 32), (3000, 48, 96), (48, 80, 3000)],
    *[(255, 257, 253), (601, 403, 207), (45, 51, 47)],
]
RACES = 3


def flag(size):
    return "--size=m={},n={},k={}".format(*size)


def kept(path, *command):
    """The command's JSON, from the file where an earlier run has left it."""
    if not path.exists():
        path.write_text(json.dumps(json_of(TUNEFARM, *command, "--json")))
    return json.loads(path.read_text())


def race(folder, size, configs):
    """The times of these configurations in turns. One that is wrong at this size has none."""
    shutil.rmtree(folder / "gemm", ignore_errors=True)
    problem = Path(json_of(TUNEFARM, "generate", "gemm", "--output", folder / "gemm", "--json")["file"])
    among = " or ".join(
        "(" + " and ".join(f"{name} == {value}" for name, value in each.items()) + ")" for each in configs
    )
    text = problem.read_text().replace("constraints = [", f'constraints = ["{among}",')
    text = re.sub(r"^(\[default\]|\[\[start\]\])\n(.+\n)+", "", text, flags=re.MULTILINE)
    problem.write_text(text)
    times = {}
    for turn in range(RACES):
        command = [
            "tune",
            problem,
            flag(size),
            "--strategy=exhaustive",
            "--fresh",
            "--data-dir",
            folder / "data",
        ]
        for finalist in kept(folder / f"{turn}.json", *command)["results"][0]["finalists"]:
            times.setdefault(str(finalist["config"]), []).append(finalist["time_ms"])
    return [times[str(each)] if len(times.get(str(each), [])) == RACES else None for each in configs]


def run(work, budget):
    os.environ["POCL_CACHE_DIR"] = str(work / "compiled")
    tune = ["tune", "gemm", f"--budget={budget}", "--workers=2", "--data-dir"]
    portfolio = kept(work / "tuned.json", *tune, work / "data", *map(flag, TUNED), "--portfolio=4")["portfolios"][0]
    print(json.dumps({key: portfolio[key] for key in ("variants", "rule", "loss", "expected_loss")}))
    ratios, strict_ratios = [], []
    for size in OTHERS:
        folder = work / "x".join(map(str, size))
        folder.mkdir(exist_ok=True)
        chosen = json_of(TUNEFARM, "best", "gemm", flag(size), "--json", "--data-dir", work / "data")["config"]
        own = kept(folder / "tuned.json", *tune, folder / "data", flag(size))["results"][0]["best"]["config"]
        configs = [own, *portfolio["variants"]]
        times = race(folder / "race", size, configs)
        ours = times[configs.index(chosen)]
        if ours is None:
            print(f"{size}: WRONG")
            continue
        against = [median(a / b for a, b in zip(ours, each, strict=True)) for each in times if each]
        ratios.append(against[0])
        strict_ratios.append(max(against))
        print(
            f"{size!s:18} {median(ours):9.4f} ms  {against[0]:.2f}x its winner  {max(against):.2f}x the best of all",
            flush=True,
        )

    verdicts = Verdicts()
    verdicts.add(len(ratios) == len(OTHERS), f"right on {len(ratios)} of {len(OTHERS)} sizes")
    verdicts.add(
        geometric_mean(ratios) <= 1.1,
        f"{geometric_mean(ratios):.3f}x the time of each size's own winner (target 1.1x); "
        f"{geometric_mean(strict_ratios):.3f}x that of the best of it and the portfolio",
    )
    return verdicts.exit_code


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=100, help="trials at each size, for both sides")
    parser.add_argument("--work", type=Path, help="a folder to keep, in which an interrupted run carries on")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (arguments.work or Path(scratch)).resolve()
        work.mkdir(exist_ok=True)
        return run(work, arguments.budget)


if __name__ == "__main__":
    sys.exit(main())
