"""Layout tuning on the HLO that JAX dumps."""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import jax
from harness import TUNEFARM, Verdicts, json_of
from jax_programs import PROGRAMS, dumps, shaped, transformer
from jaxlib._hlo import hlo_module_from_text

DEVICES = ["sim:tpu-v4", "sim:tpu-v5e", "sim:ipu-mk2", "sim:a100"]
HALVES = ["--allow-fp16-accumulation"]
PEAKS = [("sim:a100", [], 312), ("sim:a100", HALVES, 312), ("sim:rtx3070", [], 40.6), ("sim:rtx3070", HALVES, 81.3)]
PEAKS += [("sim:v100", [], 125), ("sim:tpu-v4", [], 275.25), ("sim:tpu-v5e", [], 196.6)]  # unrounded


def tune(folder: Path, name: str, text: str, *flags: str) -> list[dict]:
    (folder / f"{name}.hlo").write_text(text)
    return json_of(TUNEFARM, "tune", folder / f"{name}.hlo", "--data-dir", folder / name, "--json", *flags)["results"]


def layouts_in(text: str) -> dict[str, str]:
    return dict(re.findall(r"^\s*(?:ROOT )?%?([\w.-]+) = \w+\[[^\]]*\]\{([\d,]+)", text, re.MULTILINE))


def survives_jaxlib(text: str) -> bool:
    """It parses, and jaxlib prints it again with the same layouts."""
    return layouts_in(hlo_module_from_text(text).to_string()) == layouts_in(text)


def tune_programs(folder: Path, verdicts: Verdicts) -> None:
    flags = [word for device in DEVICES for word in ("--device", device)]
    speedups, parsed = [], []
    for program in PROGRAMS:
        for stage, text in dumps(program()).items():
            for kept in ([], ["--keep-entry-layouts"]):
                results = tune(folder, f"{program.__name__}-{stage}", text, *flags, *kept)
                gains = {each["device"]["model"]: each["best"]["speedup"] for each in results}
                assert len(gains) == len(DEVICES)
                speedups += gains.values()
                parsed += [survives_jaxlib(each["hlo"]) for each in results]
                label = f"{program.__name__}, {stage}{', entry kept' if kept else ''}"
                print(f"{label:36}", "  ".join(f"{model} {gain:5.2f}x" for model, gain in sorted(gains.items())))
    least = round(min(speedups), 2)
    verdicts.add(least >= 1, f"the least of {len(speedups)} speed-ups is {least:.2f}x (at least 1x)")
    verdicts.add(all(parsed), f"jaxlib {jax.lib.__version__} reads {sum(parsed)} of {len(parsed)} with their layouts")


def compare_peaks(folder: Path, verdicts: Verdicts) -> None:
    side = 8192
    text = jax.jit(jax.numpy.dot).lower(*[shaped(side, side, dtype="float16")] * 2).as_text("hlo")
    for device, flags, peak in PEAKS:
        rate = 2e-9 * side**3 / tune(folder, "dot", text, "--device", device, *flags)[0]["best"]["time_ms"]
        label = " ".join([device, *flags])
        verdicts.add(0.85 * peak <= rate <= peak, f"{label}: {rate:.1f} of {peak} TFLOP/s, {rate / peak:.0%}")


def compare_lengths(folder: Path, verdicts: Verdicts) -> None:
    texts = [dumps(transformer(blocks))["traced"] for blocks in (2, 23)]
    seconds: list[list[float]] = [[], []]
    counts = [0, 0]
    for turn in range(5):
        for index, text in enumerate(texts):
            start = time.perf_counter()
            result = tune(folder, f"length-{index}-{turn}", text, "--device", "sim:tpu-v4")[0]
            seconds[index].append(time.perf_counter() - start)
            counts[index] = len(result["operations"])
    short, long = map(statistics.median, seconds)
    text = f"{counts[1]} operations take {long:.2f} s, and {counts[0]} take {short:.2f} s"
    verdicts.add(long <= 15 * short, f"{text}: {long / short:.1f}x (at most 15x)")


def main() -> int:
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as folder:
        tune_programs(Path(folder), verdicts)
        compare_peaks(Path(folder), verdicts)
        compare_lengths(Path(folder), verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
