"""Generated kernels, tuned here, beside OpenBLAS, CLBlast and ViennaCL on the same cores."""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from harness import BUILD, TUNEFARM, Verdicts, cache_bytes, json_of, output_of, pin_pocls_threads, read_json

RACE = BUILD / "tests" / "blas_race"
PACKED = ["--statement", "y = a*x + y; s = dot(y, y); t = dot(x, y)", "--shape", "x[n], y[n]", "--name", "packed"]


@dataclass
class Entry:
    problem: str
    size: dict
    target: float | None
    peer: str = "OpenBLAS"

    @property
    def label(self):
        return f"{self.problem} {'x'.join(map(str, self.size.values()))}"


def cube(side):
    return {"m": side, "n": side, "k": side}


def entries():
    """Those without a target share one for their geometric mean."""
    vector = {"n": max(cache_bytes(), 2**25)}  # each takes four times the cache
    matrix = {"m": vector["n"] // 4096, "n": 8192}
    return [
        *[Entry(name, cube(side), None) for name in ("gemm", "gemm-float64") for side in (1024, 2048)],
        *[Entry(f"gemm{kind}-{turns}", cube(1024), 0.9) for kind in ("", "-float64") for turns in ("nt", "tn", "tt")],
        *[Entry("gemm", cube(side), 0.9) for side in (1000, 1023)],
        *[Entry(name, vector, 0.95) for name in ("axpy", "dot")],
        *[Entry(name, matrix, 0.95) for name in ("gemv", "gemv-t")],
        Entry("transpose", {"m": 4096, "n": 4096}, 0.6, "copy"),
        Entry("packed", vector, 1.6),
    ]


def give_openblas_its_best_kernels():
    """It takes a processor that is newer than itself for a very old one."""
    flags = Path("/proc/cpuinfo").read_text().split()
    core = json_of(RACE)["core"]
    if "avx512vl" in flags and core not in ("SkylakeX", "Cooperlake", "SapphireRapids"):
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    elif "avx2" in flags and "avx512vl" not in flags and core not in ("Haswell", "Zen"):
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    print("{openblas}, core type {core}".format(**json_of(RACE)), flush=True)


def tuned_bundle(entry, options, program=TUNEFARM):
    """Each has a store of its own, so that it gains nothing from the others' tuning."""
    folder = options.work / ("ours" if program == TUNEFARM else "other") / entry.label.replace(" ", "-")
    bundle = folder / "bundle.json"
    if not bundle.exists():
        problem = PACKED if entry.problem == "packed" else [entry.problem]
        sizes = [f"--size={name}={value}" for name, value in entry.size.items()]
        limit = f"--budget={options.budget}" if options.budget else f"--time={options.time}"
        output_of(program, "tune", *problem, *sizes, limit, "--workers=2", "--data-dir", folder)
        output_of(program, "export", entry.problem, "--output", bundle, "--data-dir", folder)
    return bundle


def race(entry, options, peer, rounds, parameters=None):
    operation, *words = entry.problem.split("-")
    order = {
        "bundle": str(tuned_bundle(entry, options)),
        "operation": operation,
        "size": entry.size,
        "float64": "float64" in words,
        "turns": next((word.ljust(2, "n") for word in words if word != "float64"), "nn"),
        "peer": peer,
        "parameters": parameters or {},
        "rounds": rounds,
    }
    if options.beside and peer == entry.peer:
        order["other_bundle"] = str(tuned_bundle(entry, options, options.beside))
    return json_of(RACE, json.dumps(order))


def finding(entry, peer, result):
    text = "{ratio:.2f}x {peer} ({low:.2f} to {high:.2f}); {ours_ms:.4g} ms beside {theirs_ms:.4g}"
    return f"{entry.label}: " + text.format(peer=peer, **result)


def clblast_candidates(folder, tuner_flags):
    """The parameters that it ships with, and the leaders of each phase of its tuner."""
    if not (folder / "finished").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / "log", "w") as log:
            subprocess.run(["clblast_tuner_xgemm", *tuner_flags.split()], cwd=folder, stdout=log, check=True)
        (folder / "finished").touch()
    candidates = [{}]
    for path in sorted(folder.glob("clblast_xgemm_*.json")):
        leaders = sorted(read_json(path)["results"], key=lambda result: result["time"])[:4]
        candidates += [leader["parameters"] for leader in leaders]
    return candidates


def race_opencl_libraries(options, verdicts):
    entry = Entry("gemm", cube(1024), None)
    candidates = clblast_candidates(options.work / "clblast", options.clblast_flags)

    def milliseconds_with(parameters):
        """Its tuner passes some kernels that give wrong products in its own routine."""
        try:
            return race(entry, options, "CLBlast", 1, parameters)["theirs_ms"]
        except RuntimeError as error:
            print(f"CLBlast is left without {parameters}: {str(error).splitlines()[-1]}")
            return math.inf

    best = min(candidates, key=milliseconds_with)
    print(f"CLBlast's best of {len(candidates)} candidates: {best or 'its own defaults'}")
    for peer, target in (("CLBlast", 2), ("ViennaCL", 5)):
        result = race(entry, options, peer, 9, best)
        verdicts.add(result["ratio"] >= target, f"{finding(entry, peer, result)} (target {target}x)")


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for the entries' names, or 'libraries'")
    parser.add_argument("--time", default="30s", help="to tune each")
    parser.add_argument("--budget", type=int, help="trials for each, in place of a time")
    parser.add_argument("--beside", type=Path, help="another build's binary, whose winners race too")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--work", type=Path, default=scratch, help="keeps what was tuned, for another run")
    parser.add_argument("--clblast-flags", default="-m 256 -n 256 -k 256", help="for its tuner")
    options = parser.parse_args()
    options.work = options.work.resolve()
    give_openblas_its_best_kernels()
    pin_pocls_threads()
    verdicts = Verdicts()
    main_ratios = []
    for entry in filter(lambda entry: re.search(options.only, entry.label), entries()):
        result = race(entry, options, entry.peer, options.rounds)
        text = finding(entry, entry.peer, result)
        if entry.target:
            verdicts.add(result["ratio"] >= entry.target, f"{text} (target {entry.target}x)")
        else:
            main_ratios.append(result["ratio"])
            print(" " * 8 + text, flush=True)
        if options.beside:
            other = result["beside_other"]
            verdicts.add(other["high"] >= 1, f"{finding(entry, 'the other build', other)} (target: no slower)")
    if main_ratios:
        mean = geometric_mean(main_ratios)
        verdicts.add(mean >= 1, f"gemm's geometric mean of {len(main_ratios)}: {mean:.2f}x OpenBLAS (target 1.0x)")
    if re.search(options.only, "libraries"):
        race_opencl_libraries(options, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
