"""Tunes a Triton matrix product on the farm, and then lets `triton.autotune` choose among the same configurations."""

import itertools
import time
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl

import tunefarm

PARAMETERS = {"BLOCK_M": [64, 128], "BLOCK_N": [64, 128], "BLOCK_K": [32, 64], "num_warps": [4, 8]}
SIDE = 2048


@triton.jit
def product(a, b, c, n, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr):
    rows = (tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    columns = (tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, n, BLOCK_K):
        steps = start + tl.arange(0, BLOCK_K)
        left = tl.load(a + rows * n + steps[None, :], (rows < n) & (steps[None, :] < n), 0.0)
        right = tl.load(b + steps[:, None] * n + columns, (steps[:, None] < n) & (columns < n), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, (rows < n) & (columns < n))


def launch(kernel: Any, tensors: list[torch.Tensor], **config: int) -> None:
    n = len(tensors[0])
    kernel[lambda meta: (triton.cdiv(n, meta["BLOCK_M"]), triton.cdiv(n, meta["BLOCK_N"]))](*tensors, n, **config)


def measure(a: Any, b: Any, c: Any, n: int, **config: int) -> dict[str, Any]:
    """What a worker calls. It times the kernel itself, so that the copies do not count."""
    tensors = [torch.from_numpy(array).cuda() for array in (a, b, c)]
    time_ms = triton.testing.do_bench(
        lambda: launch(product, tensors, **config), warmup=5, rep=20, return_mode="median"
    )
    c[...] = tensors[2].cpu().numpy()
    return {"time_ms": time_ms}


def arguments(n: int) -> dict[str, Any]:
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, n, n)).astype(np.float16)
    return {"a": a, "b": b, "c": tunefarm.Output((n, n), np.float32)}


def main() -> None:
    start = time.monotonic()
    result = tunefarm.tune_function(
        measure,
        name="triton-matmul",
        needs="cuda",
        parameters=PARAMETERS,
        sizes={"n": SIDE},
        verify_sizes=[{"n": 100}],
        arguments=arguments,
        reference=lambda a, b: a.astype(np.float32) @ b.astype(np.float32),
        atol=0.01,
        strategy="exhaustive",
    )
    ours_s = time.monotonic() - start
    print(result.report)

    configs = [dict(zip(PARAMETERS, values)) for values in itertools.product(*PARAMETERS.values())]
    autotuned = triton.autotune([triton.Config(each, num_warps=each.pop("num_warps")) for each in configs], ["n"])(
        product
    )
    inputs = arguments(SIDE)
    tensors = [torch.from_numpy(inputs[name]).cuda() for name in "ab"] + [torch.empty((SIDE, SIDE)).cuda()]
    start = time.monotonic()
    launch(autotuned, tensors)
    theirs_s = time.monotonic() - start  # with the code that the farm has compiled, which Triton's cache keeps
    theirs = autotuned.best_config.kwargs | {"num_warps": autotuned.best_config.num_warps}
    for tuner, seconds, config in (("tunefarm", ours_s, result.best.config), ("triton.autotune", theirs_s, theirs)):
        time_ms = triton.testing.do_bench(lambda: launch(product, tensors, **config), return_mode="median")
        print(f"{tuner}: {config} takes {time_ms:.4f} ms; chosen in {seconds:.1f} s")


if __name__ == "__main__":
    main()
