"""Kernel Tuner replays a cache that we exported from a real OpenCL campaign, and recordings survive our store."""

import argparse
import sys
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import jsonschema
import kernel_tuner
from harness import BUILD, TUNEFARM, Verdicts, json_of, output_of, read_json
from kernel_tuner.file_utils import output_file_schema


def replay_in_kernel_tuner(work, verdicts):
    store = ["--data-dir", work / "real"]
    problem = BUILD.parent / "tests" / "problems" / "traps.toml"
    tune = ["tune", problem, "--device", "opencl", "--strategy", "exhaustive", "--timeout", "3s", "--json"]
    trials = json_of(TUNEFARM, *tune, *store)["results"][0]["trials"]
    output_of(TUNEFARM, "export", "traps", "--format", "kernel-tuner", "--output", work / "traps.json", *store)
    header = read_json(work / "traps.json")
    with warnings.catch_warnings(action="ignore"):
        results, environment = kernel_tuner.tune_kernel(
            "traps",
            "__kernel void traps() {}",
            header["problem_size"],
            [],
            header["tune_params"],
            lang="OpenCL",
            cache=str(work / "traps.json"),
            simulation_mode=True,
            quiet=True,
        )
    ours = {tuple(trial["config"].values()): trial["time_ms"] for trial in trials}
    theirs = {(each["MODE"], each["BLOCK"]): None if "__error__" in each else each["time"] for each in results}
    best = environment["best_config"]
    verdicts.add(
        ours == theirs and best["time"] == min(filter(None, ours.values())),
        f"Kernel Tuner {version('kernel_tuner')} replays {len(theirs)} trials with our times and failures; "
        f"its best is MODE={best['MODE']}",
    )
    schema = jsonschema.Draft202012Validator(output_file_schema("results")[1])
    t4 = json_of(TUNEFARM, "export", "traps", "--format", "t4", *store)
    verdicts.add(schema.is_valid(t4), "the T4 export meets the schema that Kernel Tuner ships")


def through_a_store(path, file_format, work):
    with tempfile.TemporaryDirectory(dir=work) as folder:
        name = json_of(TUNEFARM, "import", path, "--model", "a GPU", "--json", "--data-dir", folder)["imported"][0][
            "problem"
        ]
        exported = work / f"{file_format}.json"
        output_of(TUNEFARM, "export", name, "--format", file_format, "--output", exported, "--data-dir", folder)
        return exported


def keeps(original, copy):
    """Whether the copy has all that the original has. It may have more keys."""
    if isinstance(original, dict):
        return all(key in copy and keeps(value, copy[key]) for key, value in original.items())
    return original == copy


def by_name(t4):
    """T4 results with their measurements by name. A time's empty unit is the file's."""
    for result in t4["results"]:
        result["measurements"] = {each["name"]: each["value"] for each in result["measurements"]}
    return dict(enumerate(t4["results"]))


def round_trips(folder, work, verdicts):
    for path in sorted(folder.glob("*/*.json.gz")):
        original = read_json(path)
        if "cache" in original:
            del original["device_name"]
            first = read_json(through_a_store(path, "kernel-tuner", work))
            again = read_json(
                through_a_store(through_a_store(work / "kernel-tuner.json", "t4", work), "kernel-tuner", work)
            )
        else:
            original = by_name(original)
            first = by_name(read_json(through_a_store(path, "t4", work)))
            again = by_name(
                read_json(through_a_store(through_a_store(work / "t4.json", "kernel-tuner", work), "t4", work))
            )
        verdicts.add(
            keeps(original, first) and first == again,
            f"{path.relative_to(folder)}: every field survives an export, and a trip through the other format",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, nargs="?", help="has KERNEL/DEVICE.json.gz")
    folder = parser.parse_args().recordings
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as work:
        replay_in_kernel_tuner(Path(work), verdicts)
        if folder:
            round_trips(folder, Path(work), verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
