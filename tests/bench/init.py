"""Counts the kernels of a folder for which the unedited problem file of `init` compiles, and tunes."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import TUNEFARM, Verdicts

# Of ten kernels, so many should compile, and so many should tune.
TARGET_TO_COMPILE = 9
TARGET_TO_TUNE = 6


@dataclass
class Finding:
    kernel: str = ""
    compiles: bool = False
    tunes: bool = False
    remark: str = ""


def first_error_of(done):
    lines = (done.stdout + done.stderr).splitlines()
    return next((line.strip() for line in lines if re.search(r"\berror\b", line)), f"exit code {done.returncode}")


def tuning_of(done):
    """Returns whether the winner is verified, and a remark. `tune` itself refuses a check that could not fail."""
    if done.returncode == 2 or not done.stdout:
        return False, first_error_of(done)
    result = json.loads(done.stdout)["results"][0]
    failed = [trial for trial in result["trials"] if trial["status"] != "ok"]
    if done.returncode != 0 or not result["verified"]:
        return False, result["error"] or (failed[0]["evidence"] if failed else "not verified")
    return True, f"{len(result['trials']) - len(failed)} of {len(result['trials'])} trials pass"


def examine(source, options, data_folder):
    def run(*words):
        command = [str(word) for word in (options.program, *words, "--data-dir", data_folder)]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)

    problem = source.with_suffix(".toml")
    problem.unlink(missing_ok=True)
    drafted = run("init", source, "--json")
    if drafted.returncode != 0:
        return Finding(remark=first_error_of(drafted))
    draft = json.loads(drafted.stdout)
    kernel = draft["kernel"]

    checked = run("check", problem, "--sample", options.trials)
    if checked.returncode != 0:
        return Finding(kernel, remark=(draft["tried_on"] and draft["trouble"]) or first_error_of(checked))
    return Finding(kernel, True, *tuning_of(run("tune", problem, "--budget", options.trials, "--json")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="its .cl and .cu files are tried, also in subfolders")
    parser.add_argument("--trials", type=int, default=4, help="configurations to compile, and to tune, for each")
    parser.add_argument("--program", type=lambda name: Path(name).resolve(), default=TUNEFARM)
    options = parser.parse_args()

    findings = []
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(options.folder, Path(scratch) / "kernels")
        for source in sorted(path for path in copy.rglob("*") if path.suffix in (".cl", ".cu")):
            found = examine(source, options, Path(scratch) / f"data{len(findings)}")
            findings.append(found)
            state = "tunes" if found.tunes else "compiles" if found.compiles else "fails"
            remark = " ".join(found.remark.replace(f"{copy}/", "").split())
            print(f"{state:9} {source.relative_to(copy)} {found.kernel}: {remark:.240}", flush=True)
    if not findings:
        parser.error(f"{options.folder} has no .cl or .cu file")

    verdicts = Verdicts()
    for count, target, what in (
        (sum(found.compiles for found in findings), TARGET_TO_COMPILE, "compile"),
        (sum(found.tunes for found in findings), TARGET_TO_TUNE, "tune with a check that can fail"),
    ):
        verdicts.add(
            10 * count >= target * len(findings), f"{count} of {len(findings)} {what} (target: {target} of 10)"
        )
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
