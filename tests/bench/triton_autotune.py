"""Measures tunefarm.triton. `race` runs on a GPU where there is one, and is otherwise rehearsed in the interpreter."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import Verdicts

STEPS = Path(__file__).with_name("triton_steps.py")
SIXTEEN = {"BM": [64, 128], "BN": [64, 128], "BK": [32, 64], "GROUP": [8], "num_warps": [4, 8], "num_stages": [3]}
TILES = [16, 32, 64, 128, 256]
HUNDRED = SIXTEEN | {"BM": TILES, "BN": TILES, "BK": [64], "num_stages": [3, 4]}
THOUSANDS = HUNDRED | {"BN": TILES[1:], "BK": TILES[1:], "GROUP": [1, 8], "num_stages": [2, 3, 4, 5]}
LAYERS = [(4096, 4096), (14336, 4096), (4096, 14336)]
BATCHES = [1, 16, 128, 1024, 4096]


def count_of(space):
    return math.prod(map(len, space.values()))


class Machine:
    """A folder with empty caches and an empty store."""

    def __init__(self, is_interpreted):
        self._folder = tempfile.TemporaryDirectory()
        self.path = Path(self._folder.name)
        self.variables = {
            "XDG_DATA_HOME": str(self.path),
            "TRITON_CACHE_DIR": str(self.path / "cache"),
            "TRITON_INTERPRET": str(int(is_interpreted)),
        }

    def step(self, name, **arguments):
        words = [sys.executable, STEPS, name, json.dumps(arguments)]
        return json.loads(subprocess.check_output(words, cwd=self.path, env=os.environ | self.variables))

    def count_assemblies(self):
        """Has each run of the assembler add a line to the file that it returns."""
        code = "import triton; print(triton.knobs.nvidia.ptxas.path)"
        real = subprocess.check_output([sys.executable, "-c", code], text=True).strip()
        log, wrapper = self.path / "assemblies", self.path / "ptxas"
        wrapper.write_text(f'#!/bin/sh\n[ "$1" = --version ] || echo >>"{log}"\nexec "{real}" "$@"\n')
        wrapper.chmod(0o755)
        self.variables["TRITON_PTXAS_PATH"] = str(wrapper)
        return log


def idle_seconds():
    fields = Path("/proc/stat").read_text().split()
    return (int(fields[4]) + int(fields[5])) / os.sysconf("SC_CLK_TCK")


def compiles(verdicts):
    space = HUNDRED | {"BM": TILES[:4], "BN": [32], "BK": TILES, "num_stages": [1, 2, 3, 4, 5]}
    # Triton compiles once for an M that is a multiple of 16, and once for any other.
    sizes = [(M, 16, 16) for M in (16, 32, 48, 7, 20)]
    wanted = 2 * count_of(space)
    machine = Machine(is_interpreted=True)
    log = machine.count_assemblies()
    began, idle_before = time.monotonic(), idle_seconds()
    tuned = machine.step(
        "by_one_campaign", space=space, sizes=sizes, target="sm_90", strategy="exhaustive", profile=True
    )
    busy = 1 - (idle_seconds() - idle_before) / (os.cpu_count() * (time.monotonic() - began))
    print(f"{tuned['trials']} trials in {tuned['seconds']:.0f} s; {json.dumps(tuned['wall_clock'])}")

    count = len(log.read_text())
    verdicts.add(
        count == wanted, f"{count} compiles for {count_of(space)} configurations, 2 specializations and 5 sizes"
    )
    verdicts.add(busy >= 0.85, f"the cores were {busy:.0%} busy (at least 85%)")
    machine.variables["TRITON_INTERPRET"] = "0"
    found = machine.step("cache_hits", space=space, sizes=sizes)
    verdicts.add(found == {"hits": wanted, "misses": 0}, f"another process found {found['hits']} in the cache")


def served(verdicts):
    machine, problem = Machine(is_interpreted=True), {"space": SIXTEEN, "sizes": [(128, 128, 64)]}
    (winner,) = machine.step("by_changed_import", **problem)["winners"]
    machine.variables["TRITON_INTERPRET"] = "0"
    costs = machine.step("call_costs", **problem)
    assert costs["config"] == winner
    ratio = statistics.median(ours / theirs for ours, theirs in zip(costs["ours"], costs["theirs"]))
    ours, theirs = (statistics.median(costs[name]) for name in ("ours", "theirs"))
    verdicts.add(
        ratio <= 1, f"a served call takes {ours:.1f} us, {ratio:.2f}x triton.autotune's {theirs:.1f} (at most 1x)"
    )


def race(verdicts):
    code = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    has_gpu = subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    one_size = [(2048, 2048, 2048) if has_gpu else (64, 64, 64)]
    sweep = [(M, N, K) for M in BATCHES for N, K in LAYERS]
    if not has_gpu:
        sweep = [(M, N, K) for M in (1, 8, 16, 24, 32) for N, K in ((32, 32), (64, 32), (32, 64))]
        print("There is no GPU, so nothing is compiled, and the figures only show that the race runs.")

    for space, sizes, factor in ((SIXTEEN, one_size, 1), (HUNDRED, one_size, 5), (THOUSANDS, sweep, 50)):
        problem, is_sweep = {"space": space, "sizes": sizes}, len(sizes) > 1
        machine = Machine(not has_gpu)
        # The interpreter takes a thousand times as long for a trial, so a rehearsed sweep is cut short.
        limit = {"budget": 12} if is_sweep and not has_gpu else {}
        ours = machine.step("by_one_campaign" if is_sweep else "by_changed_import", **problem, **limit)
        theirs = Machine(not has_gpu).step("by_triton", **problem, sample=16 if is_sweep else None)
        # A sample's winners would be easy to match, so a sweep is compared with the best of all configurations.
        best = machine.step("by_one_campaign", **problem, strategy="exhaustive") if is_sweep and has_gpu else theirs
        worst = max(machine.step("slowdowns", sizes=sizes, ours=ours["winners"], theirs=best["winners"]))
        sooner = theirs["seconds"] / ours["seconds"]
        text = (
            f"{count_of(space)} configurations at {len(sizes)} sizes: {ours['seconds']:.1f} s, {sooner:.1f}x sooner "
            f"than {theirs['seconds']:.1f} s (at least {factor}x); its worst winner takes {worst:.3f}x (at most 1.02x)"
        )
        if has_gpu:
            verdicts.add(sooner >= factor and worst <= 1.02, text)
        else:
            print("rehearsed " + text, flush=True)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (compiles, served, race)}
    verdicts = Verdicts()
    for name in sys.argv[1:] or parts:
        parts[name](verdicts)
    sys.exit(verdicts.exit_code)
