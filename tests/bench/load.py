"""Whether real campaigns name equally fast winners while another process loads one core on and off."""

import argparse
import multiprocessing
import random
import sys
import tempfile
import time
from pathlib import Path

from harness import Verdicts
from shared_problems import Stopwatch, matmul, tune, winner_of


def load_a_core(seed):
    draws = random.Random(seed)
    while True:
        end = time.monotonic() + draws.uniform(0.5, 2)
        while time.monotonic() < end:
            pass
        time.sleep(draws.uniform(0.5, 2))


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=10)
    options = parser.parse_args()
    problem = matmul(
        512, BLOCK_X=[1, 4, 16], BLOCK_Y=[2, 16], TILE_X=[8, 16], TILE_Y=[2, 4], DEPTH=[16, 64], STAGED=[1]
    )
    file = problem.write(scratch / "problem")
    winners = []
    for seed in range(options.campaigns):
        load = multiprocessing.Process(target=load_a_core, args=[seed], daemon=True)
        load.start()
        seconds, document = tune(file, tempfile.mkdtemp(dir=scratch), "--strategy=random", f"--seed={seed}")
        load.kill()
        result = document["results"][0]
        winners.append(winner_of(document))
        repeats = sum(trial.get("repeats", 0) for trial in result["trials"])
        facts = f"{len(result['trials'])} trials, {repeats} repeats, {len(result['ties'])} ties"
        facts += "" if result["settled"] else ", never settled"
        print(f"        {seconds:.0f} s, {facts}; {result['best']['time_ms']:.3g} ms, {winners[-1]}", flush=True)
    times = Stopwatch(problem).times(winners, seconds=15)
    spread = max(times) / min(times) - 1
    verdicts = Verdicts()
    each = ", ".join(f"{milliseconds:.4g}" for milliseconds in times)
    verdicts.add(spread <= 0.03, f"in quiet the winners are within {spread:.1%} of each other (target 3%): {each} ms")
    return verdicts.exit_code


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
