"""Makes seeded mutants of the OpenCL examples and of generated kernels, and tunes each as the one configuration of a
problem, in this build and in another. A mutant is missed if `best` calls it verified at a size where the slow check of
mutants_judge.py finds it wrong. Edits that do not compile, or are right at every size that is tried, are no mutants."""

import argparse
import itertools
import json
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import tomli_w
import tomllib
from harness import TUNEFARM, Verdicts, output_of
from mutants_edits import EDITS, Edit, edits_of
from mutants_judge import Table, Variant

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
RANDOM_SIZES = 5
JUDGING_SECONDS = 15
Sizes = dict[str, int]

# The examples and built-in problems, each with its tuned size and how its configuration differs from the default.
SUBJECTS: list[tuple[str, Sizes, Table]] = [
    ("convolution", dict(width=64, height=64), dict(BLOCK_X=8, BLOCK_Y=4, TILE_X=2, TILE_Y=2, STAGED=1)),
    ("convolution", dict(width=128, height=32), dict(BLOCK_X=8, BLOCK_Y=2, TILE_X=4)),
    ("reduction", dict(n=8192), dict(BLOCK=16, GROUPS=16, LANES=4)),
    ("reduction", dict(n=16384), dict(BLOCK=64, GROUPS=4, LANES=2, CONTIGUOUS=1)),
    ("stencil", dict(width=64, height=64), dict(BLOCK_X=16, BLOCK_Y=4, ROWS=2, STAGED=1)),
    ("stencil", dict(width=128, height=32), dict(BLOCK_X=8, BLOCK_Y=2, ROWS=4, STAGED=0)),
    ("axpy", dict(n=16384), dict(LANES=4, CHAINS=2, GROUPS=8, CONTIGUOUS=1)),
    ("dot", dict(n=16384), dict(LANES=2, CHAINS=2, GROUPS=8)),
    ("gemv", dict(m=32, n=256), dict(ROW_LANES=4, ROWS=2, ROW_BLOCK=32)),
    ("gemv-t", dict(m=256, n=256), dict(COLUMN_LANES=2)),
    ("transpose", dict(m=64, n=64), dict(TILE=16)),
    ("transpose", dict(m=128, n=64), dict(STYLE="PERMUTED", TILE_BLOCK=1, TILE_LANES=4, BANK_PAD=0)),
    ("gemm", dict(m=32, k=32, n=32), dict(VW=2, MS=2, KS=1, MB=4, NB=4, KL=8, STAGE_B=1)),
]


@dataclass(frozen=True)
class Subject:
    """An unmutated variant, whose folder has a problem of that one configuration."""

    folder: Path
    problem: Table
    varied: list[str]  # the sizes that are drawn at random

    def source(self) -> str:
        return (self.folder / self.problem["source"]).read_text()

    def edits(self) -> list[Edit]:
        variant = Variant(self.problem, self.problem["sizes"])
        launched = {launch["kernel"] for launch in variant.launches()}
        return list(dict.fromkeys(edits_of(self.source(), variant.macros(), str(self.folder), launched.__contains__)))

    def sizes_to_judge(self, draws: random.Random) -> list[Sizes]:
        """The tuned size, and others whose logarithms are spread evenly up to three times that."""
        tuned = self.problem["sizes"]
        return [tuned] + [
            tuned | {name: int(math.exp(draws.uniform(0, math.log(3 * tuned[name])))) for name in self.varied}
            for _ in range(RANDOM_SIZES)
        ]


@dataclass(frozen=True)
class Case:
    """A variant in a folder of its own, and what is wrong with it at each size at which it was judged."""

    folder: Path
    edit: Edit | None
    faults: list[tuple[Sizes, str | None]]

    def wrong_sizes(self) -> list[Sizes]:
        return [sizes for sizes, fault in self.faults if fault]


def make_subject(folder: Path, name: str, sizes: Sizes, changes: Table, keeps_verify_sizes: bool) -> Subject:
    if (EXAMPLES / name).is_dir():
        shutil.copytree(EXAMPLES / name, folder)
    else:
        output_of(TUNEFARM, "generate", name, "--output", folder)
    problem = tomllib.loads((folder / f"{name}.toml").read_text())
    (folder / f"{name}.toml").unlink()

    config = {key: values[0] for key, values in problem["parameters"].items()} | problem.pop("default") | changes
    problem["parameters"] = {key: [value] for key, value in config.items()}
    problem["sizes"] |= sizes
    problem.pop("start", None)
    # A generated problem keeps shapes for GPUs from a CPU, but only those have barriers to drop.
    problem["constraints"] = [each for each in problem.get("constraints", []) if not each.startswith("device.type !=")]
    if not keeps_verify_sizes:
        del problem["verify"]["sizes"]
    # A reference in the kernel's own file must not be mutated with it.
    reference = problem["verify"]["reference"]
    if isinstance(reference, dict) and "source" not in reference:
        reference["source"] = shutil.copy(folder / problem["source"], folder / "unmutated.cl").name
    (folder / "problem.toml").write_text(tomli_w.dumps(problem))
    return Subject(folder, problem, list(sizes))


def seeded_edits(subjects: list[Subject], draws: random.Random) -> Iterator[tuple[Subject, Edit]]:
    """Every edit once. The kinds take turns, and so do the subjects within a kind."""

    def in_turns(lists: list[list]) -> list:
        return [each for turn in itertools.zip_longest(*lists) for each in turn if each]

    def shuffled(items: list) -> list:
        return draws.sample(items, len(items))

    all_edits = [[(subject, edit) for edit in subject.edits()] for subject in subjects]
    by_kind = [
        in_turns([shuffled([each for each in own if each[1].kind == kind]) for own in shuffled(all_edits)])
        for kind in EDITS
    ]
    return iter(in_turns(by_kind))


def run_judge(folder: Path, all_sizes: list[Sizes], *tool: str) -> tuple[list[str], str]:
    """The lines that the slow check printed before it ended or was stopped, and its errors."""
    command = [*tool, sys.executable, HERE / "mutants_judge.py", folder / "problem.toml", *map(json.dumps, all_sizes)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as judge:
        try:
            lines, errors = judge.communicate(timeout=JUDGING_SECONDS * (8 if tool else 1))
        except subprocess.TimeoutExpired:
            judge.kill()
            lines, errors = judge.communicate()
    if "Traceback" in errors and "BUILD_PROGRAM_FAILURE" not in errors:
        raise RuntimeError(f"the slow check failed on {folder}:\n{errors}")
    return lines.splitlines(), errors


def judged(folder: Path, subject: Subject, edit: Edit | None, seed: int) -> Case | None:
    """Writes a variant's folder and judges it. One that does not compile gives None."""
    shutil.copytree(subject.folder, folder)
    if edit:
        (folder / subject.problem["source"]).write_text(edit.applied_to(subject.source()))
    all_sizes = subject.sizes_to_judge(random.Random(f"{seed} {folder.name}"))

    lines, _ = run_judge(folder, all_sizes)
    if not lines:
        return None
    # The sizes after one that ends the check stay unjudged.
    faults = [None if line == "right" else line for line in [*lines[1:], "it crashes or hangs"]]

    # PoCL runs a group's items one after another, which hides many races.
    if not faults[0] and (not edit or edit.kind == "dropped barrier"):
        if "data race" in run_judge(folder, all_sizes[:1], "oclgrind", "--data-races", "--max-errors", "1")[1]:
            faults[0] = "it has a race"
    return Case(folder, edit, list(zip(all_sizes, faults, strict=False)))


def verified_sizes(program: Path, case: Case, asked: list[Sizes]) -> list[Sizes]:
    """Tunes the case's problem in a store of its own, and gives the sizes at which `best` then calls it verified."""
    with tempfile.TemporaryDirectory() as data:

        def run(*words: str) -> subprocess.CompletedProcess[str]:
            command = [program, *words, "problem.toml", "--device", "opencl", "--data-dir", data, "--json"]
            environment = os.environ | {"TUNEFARM_LOCK_DIR": data}
            return subprocess.run(command, cwd=case.folder, env=environment, capture_output=True, text=True)

        def is_verified(sizes: Sizes) -> bool:
            best = run("best", "--size=" + ",".join(f"{name}={size}" for name, size in sizes.items()))
            return best.returncode == 0 and json.loads(best.stdout)["verified"]

        tuned = run("tune", "--workers=1", "--timeout=2s")
        if tuned.returncode not in (0, 1) or not tuned.stdout:
            raise RuntimeError(f"{program} could not tune {case.folder}:\n{tuned.stderr}")
        return [sizes for sizes in asked if is_verified(sizes)] if tuned.returncode == 0 else []


def find_mutants(subjects: list[Subject], work: Path, pool: ThreadPoolExecutor, count: int, seed: int) -> list[Case]:
    def judge(numbered: tuple[int, tuple[Subject, Edit]]) -> Case | None:
        number, (subject, edit) = numbered
        return judged(work / f"{number}-{subject.problem['name']}", subject, edit, seed)

    edits = enumerate(seeded_edits(subjects, random.Random(seed)))
    mutants: list[Case] = []
    tried = 0
    while batch := list(itertools.islice(edits, count - len(mutants))):
        tried += len(batch)
        mutants += [case for case in pool.map(judge, batch) if case and case.wrong_sizes()]
    print(f"{len(mutants)} mutants among {tried} edits of {len(subjects)} variants", flush=True)
    return mutants


def print_shares(mutants: list[Case], misses: dict[str, list[list[Sizes]]]) -> None:
    groups = {kind: [case.edit.kind == kind for case in mutants] for kind in EDITS}
    groups["right at the tuned size"] = [case.faults[0][1] is None for case in mutants]
    groups["all"] = [True] * len(mutants)
    print(f"\n{'caught':<24}{'mutants':>8}" + "".join(f"{build:>18}" for build in misses))
    for group, is_member in groups.items():
        if total := sum(is_member):
            caught = [sum(not sizes for sizes in itertools.compress(own, is_member)) for own in misses.values()]
            print(f"{group:<24}{total:>8}" + "".join(f"{each:>11} {each / total:>6.1%}" for each in caught))
    print()


def report_miss(case: Case, missed_at: list[Sizes], keep: Path | None) -> None:
    lines = [f"{case.folder.name}, {case.edit.kind} in line {case.edit.line + 2}: {case.edit.text.strip()}"]
    lines += [f"  verified at {sizes}, where {fault}" for sizes, fault in case.faults if sizes in missed_at]
    print("\n".join(lines))
    if keep:
        shutil.copytree(case.folder, keep / case.folder.name, dirs_exist_ok=True)
        (keep / case.folder.name / "miss.txt").write_text("\n".join(lines) + "\n")


def count_rejections(subjects: list[Subject], work: Path, pool: ThreadPoolExecutor, seed: int) -> int:
    def rejections(subject: Subject) -> list[Sizes]:
        case = judged(work / f"unmutated-{subject.folder.name}", subject, None, seed)
        if not case or case.wrong_sizes():
            raise RuntimeError(f"the slow check rejects the unmutated {subject.folder.name}: {case}")
        asked = [sizes for sizes, _ in case.faults]
        verified = verified_sizes(TUNEFARM, case, asked)
        return [sizes for sizes in asked if sizes not in verified]

    count = 0
    for subject, rejected in zip(subjects, pool.map(rejections, subjects), strict=True):
        if rejected:
            count += 1
            print(f"the unmutated {subject.folder.name} is not verified at {rejected}", flush=True)
    return count


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/mutants", description=__doc__)
    parser.add_argument("other", type=Path, help="the tunefarm program of another build")
    parser.add_argument("--count", type=int, default=200, help="how many mutants (default: 200)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy the folders of the mutants that we miss there")
    parser.add_argument("--verify-sizes", action="store_true", help="leave the problems their own verify.sizes")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        work = Path(scratch)
        # Both builds share what PoCL compiles, and each variant has one core.
        os.environ |= {"POCL_CACHE_DIR": str(work / "pocl"), "POCL_MAX_PTHREAD_COUNT": "1", "PYOPENCL_NO_CACHE": "1"}
        os.environ.pop("TUNEFARM_REDIS", None)
        os.environ.pop("TUNEFARM_INVITATION", None)
        subjects = [
            make_subject(work / "subjects" / f"{name}-{number}", name, sizes, changes, options.verify_sizes)
            for number, (name, sizes, changes) in enumerate(SUBJECTS)
        ]
        rejected = count_rejections(subjects, work, pool, options.seed)
        mutants = find_mutants(subjects, work, pool, options.count, options.seed)

        def misses_of(program: Path) -> list[list[Sizes]]:
            return list(pool.map(lambda case: verified_sizes(program, case, case.wrong_sizes()), mutants))

        ours = misses_of(TUNEFARM)
        print_shares(mutants, {"the other build": misses_of(options.other.resolve()), "this build": ours})
        for case, missed_at in zip(mutants, ours, strict=True):
            if missed_at:
                report_miss(case, missed_at, options.keep)

    missed = sum(map(bool, ours))
    verdicts = Verdicts()
    verdicts.add(len(mutants) == options.count, f"{len(mutants)} mutants, in {time.monotonic() - started:.0f} s")
    verdicts.add(missed == 0, f"{missed} are called verified at a size where they are wrong")
    verdicts.add(rejected == 0, f"{rejected} of {len(subjects)} unmutated variants are rejected at some size")
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
