"""softmax, rmsnorm and layernorm on PoCL, beyond the caches, beside a plain scaling and PyTorch on the same cores."""

import argparse
import ctypes
import math
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from harness import TUNEFARM, Verdicts, cache_bytes, output_of, pin_pocls_threads
from opencl_host import Processor

EPS = 1e-5
SCALING = ["--statement", "y = 2*x", "--shape", "x[m, n]", "--name", "scaling"]


def keep_freed_memory():
    """PyTorch's norms allocate their results. Without this they would also pay for fresh pages at each call."""
    trim_threshold, most_mappings = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(most_mappings, 0)
    libc.mallopt(trim_threshold, 2**31 - 1)


def tuned_bundle(name, sizes, options):
    folder = options.work / name
    flags = [f"--size={size}={value}" for size, value in sizes.items()]
    problem = SCALING if name == "scaling" else [name]
    output_of(TUNEFARM, "tune", *problem, *flags, f"--budget={options.budget}", "--device=opencl", "--data-dir", folder)
    output_of(TUNEFARM, "export", name, "--output", folder / "bundle.json", "--data-dir", folder)
    return folder / "bundle.json"


def wait_until_idle():
    """PyTorch's threads spin for a while after a call, and would take a core from the next kernel."""
    while True:
        start = time.process_time()
        time.sleep(0.03)
        if time.process_time() - start < 0.003:
            return


def turn_ms(call):
    wait_until_idle()
    warm_at = time.perf_counter() + 0.05
    while time.perf_counter() < warm_at:
        call()
    samples = []
    for _ in range(7):
        start = time.perf_counter()
        call()
        samples.append(1000 * (time.perf_counter() - start))
    return median(samples)


def ratio_of(times, other_times):
    """The median ratio of the rounds, and text that has its 95% interval."""
    ratios = sorted(one / other for one, other in zip(times, other_times, strict=True))
    outer = max(0, math.floor((len(ratios) - 1.96 * math.sqrt(len(ratios))) / 2) - 1)
    return median(ratios), f"{median(ratios):.2f}x ({ratios[outer]:.2f} to {ratios[-1 - outer]:.2f})"


def race(options):
    """Returns each round's time for each of our kernels and of PyTorch's, once their results have agreed."""
    processor = Processor()
    torch.set_num_threads(processor.cores)
    n = options.length
    sizes = {"m": max(cache_bytes(), 2**25) // n, "n": n}  # Each matrix takes four times the cache.
    print(f"PyTorch {torch.__version__}, {torch.backends.cpu.get_cpu_capability()}, {processor.cores} cores, {sizes}")
    x, weight, bias, y = torch.randn(sizes["m"], n), torch.randn(n), torch.randn(n), torch.zeros(sizes["m"], n)
    matrices = {"x": processor.copy_of(x), "y": processor.copy_of(y)}
    weighted = matrices | {"weight": processor.copy_of(weight), "eps": EPS}
    entries = {
        "scaling": (matrices, lambda: torch.mul(x, 2, out=y)),
        "softmax": (matrices, lambda: torch.softmax(x, -1, out=y)),
        "rmsnorm": (weighted, lambda: torch.rms_norm(x, [n], weight, EPS)),
        "layernorm": (
            weighted | {"bias": processor.copy_of(bias)},
            lambda: torch.layer_norm(x, [n], weight, bias, EPS),
        ),
    }

    calls = {}
    for name, (arguments, theirs) in entries.items():
        ours = processor.launcher(tuned_bundle(name, sizes, options), sizes, arguments)
        ours()
        found = processor.read(matrices["y"], torch.empty_like(y))
        torch.testing.assert_close(found, theirs(), rtol=1e-4, atol=1e-5 if name == "layernorm" else 0)
        calls |= {name: ours, f"torch {name}": theirs}
    rounds = [{name: turn_ms(call) for name, call in calls.items()} for _ in range(options.rounds)]
    return {name: [each[name] for each in rounds] for name in calls}


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=16, help="trials for each kernel")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--length", type=int, default=4096, help="of a row")
    options = parser.parse_args(namespace=argparse.Namespace(work=scratch))
    keep_freed_memory()
    pin_pocls_threads()
    times = race(options)
    print(", ".join(f"{name} {median(each):.2f} ms" for name, each in times.items()))

    verdicts = Verdicts()
    scaling = min(times["scaling"], times["torch scaling"], key=median)
    for name in ("rmsnorm", "softmax", "layernorm"):
        cost, cost_text = ratio_of(times[name], scaling)
        speed, speed_text = ratio_of(times[f"torch {name}"], times[name])
        text = f"{name} takes {cost_text} the faster scaling"
        if name == "rmsnorm":
            verdicts.add(cost <= 1.2, f"{text} (target 1.2x)")
        else:
            print(" " * 8 + text)
        verdicts.add(speed >= 1, f"{name} is {speed_text} as fast as PyTorch (target 1.0x)")
    return verdicts.exit_code


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
