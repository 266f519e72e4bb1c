"""Simulated devices beside published figures, the probe beside clpeak, and what a simulated trial costs."""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path
from statistics import correlation, median

from harness import TUNEFARM, Verdicts, json_of, output_of, read_json

TRANSPOSES = Path(__file__).resolve().parents[1] / "problems" / "transposes.toml"
KINDS = ["COPY", "STAGED_COPY", "NAIVE", "COALESCED", "CONFLICT_FREE", "WITHIN_TILES", "TILES_ONLY", "DIAGONAL"]
# GB/s, from Ruetsch and Micikevicius, "Optimizing Matrix Transpose in CUDA" (NVIDIA).
PUBLISHED = {
    "gtx280": [96.9, 80.9, 2.2, 16.5, 16.6, 80.4, 16.7, 69.5],
    "m2090": [125.2, 110.6, 61.5, 92.8, 103.2, 105.8, 107.2, 81.4],
    "k20x": [147.6, 130.5, 92.0, 114.0, 112.6, 115.0, 123.5, 106.7],
}


def tune(scratch, *words):
    return json_of(TUNEFARM, "tune", *words, "--json", "--data-dir", tempfile.mkdtemp(dir=scratch))


def rates(scratch, device, n=2048, pad=0):
    flags = [f"--device=sim:{device}", f"--size=n={n},pad={pad}", "--strategy=exhaustive", "--no-verify"]
    trials = tune(scratch, TRANSPOSES, *flags)["results"][0]["trials"]
    return {trial["config"]["KIND"]: 8 * n * n / trial["time_ms"] / 1e6 for trial in trials}


def print_row(label, figures):
    print(f"{label:22}" + "".join(f"{figure:14.1f}" for figure in figures) + f"{figures[7] / figures[4]:14.2f}")


def transposes(scratch, verdicts):
    print(f"{'GB/s':22}" + "".join(f"{kind.lower():>14}" for kind in [*KINDS, "gain"]))
    found = {}
    for device in ["gtx280", "m2090", "k20x", "k20c", "gtx680", "8800gtx"]:
        found[device] = rates(scratch, device)
        print_row(f"sim:{device}", [found[device][kind] for kind in KINDS])
        if device in PUBLISHED:
            print_row("  published", PUBLISHED[device])
    for kind in ["COPY", "NAIVE", "COALESCED", "CONFLICT_FREE", "DIAGONAL"]:
        ratio = found["gtx280"][kind] / PUBLISHED["gtx280"][KINDS.index(kind)]
        verdicts.add(abs(ratio - 1) <= 0.25, f"gtx280, {kind.lower()}: {ratio:.2f}x the published (within 25%)")
    gains = {device: each["DIAGONAL"] / each["CONFLICT_FREE"] for device, each in found.items()}
    verdicts.add(gains["gtx280"] >= 3, f"gtx280: diagonal is {gains['gtx280']:.2f}x conflict-free (at least 3x)")
    verdicts.add(1.08 <= gains["gtx680"] <= 1.2, f"gtx680: it is {gains['gtx680']:.2f}x (1.08x to 1.2x)")
    for device in ["k20c", "k20x", "m2090"]:
        verdicts.add(gains[device] < 1, f"{device}: it is {gains[device]:.2f}x (below 1x)")

    padded = rates(scratch, "gtx280", pad=64)["CONFLICT_FREE"]
    verdicts.add(padded >= 3 * found["gtx280"]["CONFLICT_FREE"], f"gtx280 with a pitch of 2112: {padded:.1f} GB/s")
    smaller, larger = rates(scratch, "8800gtx", n=1536)["CONFLICT_FREE"], found["8800gtx"]["CONFLICT_FREE"]
    verdicts.add(smaller < larger, f"8800gtx: {smaller:.1f} GB/s at n = 1536, and {larger:.1f} at 2048")


def ranks(values):
    return [sorted(values).index(value) for value in values]


def beside_recording(scratch, recording):
    """The recorded kernel is CUDA, with a choice of load instruction that OpenCL lacks; its better one counts."""
    flags = ["--device=sim:a100", "--strategy=random", "--budget=40", "--no-verify"]
    trials = tune(scratch, Path(__file__).parent / "kernels" / "filter.toml", *flags)["results"][0]["trials"]
    recorded = [entry for entry in read_json(recording)["cache"].values() if isinstance(entry["time"], float)]
    ours = [trial["time_ms"] for trial in trials]
    real = [min(each["time"] for each in recorded if trial["config"].items() <= each.items()) for trial in trials]
    print(f"rank correlation of {len(real)} configurations: {correlation(ranks(ours), ranks(real)):.2f}")
    print(f"simulated over real time, median: {median(one / other for one, other in zip(ours, real)):.2f}")
    print(f"the simulated winner really takes {real[ours.index(min(ours))] / min(real):.2f}x the best one's time")


def probe(scratch, verdicts):
    ours = json_of(TUNEFARM, "probe", "--device=opencl:0", "--json", "--data-dir", scratch)
    for key, flag in [("gbps", "--global-bandwidth"), ("gflops", "--compute-sp")]:
        report = output_of("clpeak", "--platform", 0, "--device", 0, "--use-event-timer", flag)
        theirs = max(map(float, re.findall(r"float\d*\s*: ([\d.]+)", report)))
        text = f"probe, {key}: {ours[key]:.1f} beside clpeak's {theirs:.1f}, {ours[key] / theirs:.2f}x (at least 0.8x)"
        verdicts.add(ours[key] >= 0.8 * theirs, text)


def seconds_of_a_trial(scratch, problem, device, budget):
    """Of one worker with empty caches: all of its time until the finals, and then that of the whole command."""
    start = time.monotonic()
    flags = [f"--device={device}", "--strategy=random", f"--budget={budget}", "--workers=1", "--profile"]
    document = tune(scratch, problem, *flags)
    whole = time.monotonic() - start
    trials = document["results"][0]["trials"]
    if failures := document["results"][0]["failures"]:
        print(f"        {problem} on {device}: {failures}")
    return (whole - document["profile"]["parts_s"]["finals"]) / len(trials), whole / len(trials)


def cost(scratch, verdicts):
    for problem, most in [("transpose", 5), ("gemm", 20)]:
        real, real_whole = seconds_of_a_trial(scratch, problem, "opencl", 20)
        for device in ["sim:gtx280", "sim:a100"]:
            simulated, whole = seconds_of_a_trial(scratch, problem, device, 20)
            text = f"{problem} on {device}: {simulated:.2f} s a trial beside {real:.2f}, {simulated / real:.1f}x"
            verdicts.add(simulated <= most * real, f"{text} (at most {most}x); {whole / real_whole:.1f}x with finals")


def main(scratch):
    parts = {"transposes": transposes, "probe": probe, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=parts)
    parser.add_argument("--recording", type=Path, help="only this: convolution/A100.json.gz beside sim:a100")
    options = parser.parse_args()
    if options.recording:
        return beside_recording(scratch, options.recording)
    verdicts = Verdicts()
    for name, part in parts.items():
        if options.only in (None, name):
            part(scratch, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(temporary))
