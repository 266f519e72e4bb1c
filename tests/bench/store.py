"""What the store's commands cost in memory and time, and how well `compare` cancels a day's noise."""

import copy
import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import TUNEFARM, Verdicts, output_of

PROBLEMS = 2000
STENCIL = Path(__file__).resolve().parents[2] / "examples" / "stencil"


def peak_bytes(*words):
    """Of the command or any process that it waits for, such as its Redis server."""
    subprocess.run(["/usr/bin/time", "-f", "%M", "-o", "peak", TUNEFARM, *words], capture_output=True, check=False)
    return 1024 * int(Path("peak").read_text().split()[-1])


def seconds_of(*command):
    began = time.perf_counter()
    output_of(*command)
    return time.perf_counter() - began


def fill_store():
    """Copies one tuned gemm under many names."""
    output_of(TUNEFARM, "tune", "gemm", "--size=m=64,n=64,k=64", "--budget=4", "--data-dir=one")
    bundle = json.loads(output_of(TUNEFARM, "export", "--data-dir=one"))
    tuned = bundle["problems"].pop()
    for number in range(PROBLEMS):
        problem = copy.deepcopy(tuned) | {"name": f"g{number}"}
        for file in problem["problem"]["files"]:
            file["contents"] = file["contents"].replace('name = "gemm"', f'name = "g{number}"')
        bundle["problems"].append(problem)
    Path("many.json").write_text(json.dumps(bundle))
    output_of(TUNEFARM, "import", "many.json")


def measure_memory(verdicts):
    peak = peak_bytes("export", "--output=all.json")
    size = Path("all.json").stat().st_size
    verdicts.add(
        peak < 2.5 * size, f"export of {PROBLEMS} problems: {peak / 1e6:.0f} MB, {peak / size:.2f}x its output"
    )

    unpacked = 70 << 24
    Path("large.json.gz").write_bytes(70 * gzip.compress(bytes(1 << 24)))
    peak = peak_bytes("import", "large.json.gz")
    verdicts.add(
        peak < unpacked / 10, f"a gzip file past the limit: {peak / 1e6:.0f} MB, {peak / unpacked:.3f}x its contents"
    )


def bare_server_seconds():
    """Redis alone: it loads a copy of the store's files, answers once and ends."""
    shutil.rmtree("bare", ignore_errors=True)
    shutil.copytree("tunefarm/redis/appendonlydir", "bare/appendonlydir")
    began = time.perf_counter()
    settings = ["--dir", "bare", "--port", "0", "--unixsocket", "socket", "--appendonly", "yes", "--save", ""]
    with subprocess.Popen(["redis-server", *settings], stdout=subprocess.PIPE) as server:
        next(line for line in server.stdout if b"eady to accept" in line)
        seconds = time.perf_counter() - began
        server.kill()
    return seconds


def measure_opening(verdicts):
    ask = [TUNEFARM, "best", "g7", "--model=NVIDIA A100"]
    pairs = [(seconds_of(*ask), bare_server_seconds()) for _ in range(15)]
    ours, bare = (statistics.median(side) for side in zip(*pairs, strict=True))
    verdicts.add(
        ours < 3 * bare, f"best, with the seal's check: {ours * 1e3:.0f} ms, {ours / bare:.2f}x a bare load by Redis"
    )


def measure_gate(verdicts):
    """The source changes only by a comment, and the machine has become busy since the release."""
    shutil.copytree(STENCIL, "stencil")
    tune = [TUNEFARM, "tune", "stencil/stencil.toml", "--budget=6", "--strategy=random"]
    output_of(*tune)
    output_of(TUNEFARM, "export", "stencil", "--output=released.json")
    with open("stencil/stencil.cl", "a") as source:
        source.write("// A comment.\n")

    def change(after):
        words = [TUNEFARM, "compare", "released.json", after, "--json"]
        return json.loads(subprocess.run(words, capture_output=True, check=False).stdout)["changes"][0]

    load = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        output_of(*tune)
        stored = change("stencil")["ratio"] - 1
        raced = [change("stencil/stencil.toml") for _ in range(5)]
    finally:
        for process in load:
            process.kill()
    worst = max(abs(each["ratio"] - 1) for each in raced)
    alarms = sum(each["worse"] for each in raced)
    verdicts.add(
        worst < abs(stored),
        f"an unchanged kernel under load: {stored:+.1%} by stored times; side by side at most {worst:.1%} off, "
        f"and {alarms} of {len(raced)} runs failed the gate",
    )


def main():
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        os.environ["XDG_DATA_HOME"] = work
        fill_store()
        measure_memory(verdicts)
        measure_opening(verdicts)
        measure_gate(verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
