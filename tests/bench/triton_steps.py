"""The steps of triton_autotune.py. Each runs in a new process, and prints its findings as JSON."""

import itertools
import json
import random
import statistics
import sys
import time

import torch
import triton
import triton.language as tl

import tunefarm.triton

IS_INTERPRETED = triton.knobs.runtime.interpret
DEVICE = "cuda" if torch.cuda.is_available() and not IS_INTERPRETED else "cpu"
KEYS = ["M", "N", "K"]


@triton.jit
def product(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, GROUP: tl.constexpr):
    band, place = tl.program_id(0) // (GROUP * tl.cdiv(N, BN)), tl.program_id(0) % (GROUP * tl.cdiv(N, BN))
    height = tl.minimum(tl.cdiv(M, BM) - band * GROUP, GROUP)
    rows = (band * GROUP + place % height) * BM + tl.arange(0, BM)[:, None]
    columns = place // height * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        left = tl.load(a + rows * K + k[None, :], (rows < M) & (k[None, :] < K), 0)
        right = tl.load(b + columns * K + k[:, None], (columns < N) & (k[:, None] < K), 0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total.to(tl.float16), (rows < M) & (columns < N))


def config_of(values):
    tiles = {name: values[name] for name in ("BM", "BN", "BK", "GROUP")}
    return triton.Config(tiles, num_warps=values["num_warps"], num_stages=values["num_stages"])


def configs_in(space):
    return [config_of(dict(zip(space, values))) for values in itertools.product(*space.values())]


def tensors_at(size, device=DEVICE):
    M, N, K = size
    return [torch.randn(shape, dtype=torch.float16, device=device) for shape in ((M, K), (N, K), (M, N))]


def launch(kernel, tensors, size, **config):
    M, N, _ = size
    kernel[lambda meta: (triton.cdiv(M, meta["BM"]) * triton.cdiv(N, meta["BN"]),)](*tensors, *size, **config)


def time_by_the_clock(call, quantiles=None, **_):
    """Stands in for Triton's `do_bench`, which needs a GPU, with the same 125 ms."""
    times, end = [], time.perf_counter() + 0.125
    while (began := time.perf_counter()) < end or not times:
        call()
        times.append(1000 * (time.perf_counter() - began))
    return [statistics.median(times)] * 3 if quantiles else statistics.median(times)


def tune_at_each_size(kernel, sizes):
    inputs, winners = [tensors_at(size) for size in sizes], []
    began = time.monotonic()
    for size, tensors in zip(sizes, inputs):
        launch(kernel, tensors, size)
        winners.append(kernel.best_config.all_kwargs())
    return {"seconds": time.monotonic() - began, "winners": winners}


def by_triton(space, sizes, sample=None):
    configs = configs_in(space)
    tried = random.Random(1).sample(configs, sample) if sample else configs
    found = tune_at_each_size(
        triton.autotune(tried, KEYS, do_bench=time_by_the_clock if IS_INTERPRETED else None)(product), sizes
    )
    return found | {"seconds": found["seconds"] * len(configs) / len(tried)}


def by_changed_import(space, sizes):
    return tune_at_each_size(tunefarm.triton.autotune(configs_in(space), KEYS)(product), sizes)


def by_one_campaign(space, sizes, target=None, **options):
    kernel = tunefarm.triton.autotune(configs_in(space), KEYS, mode="record", target=target)(product)
    recorded = tune_at_each_size(kernel, sizes)
    began = time.monotonic()
    (result,) = tunefarm.triton.tune_recorded(**options)
    winners = {tuple(each.details["size"][name] for name in KEYS): each.config for each in result.winners}
    return {
        "seconds": recorded["seconds"] + time.monotonic() - began,
        "winners": [winners[tuple(size)] for size in sizes],
        "trials": len(result.trials),
        "wall_clock": result.details.get("profile"),
    }


def slowdowns(sizes, ours, theirs):
    """Times both winners in turns."""
    measure = time_by_the_clock if IS_INTERPRETED else triton.testing.do_bench
    found = []
    for size, *pair in zip(sizes, ours, theirs):
        tensors, ratios = tensors_at(size), []
        for _ in range(5):
            first, second = (
                measure(lambda: launch(product, tensors, size, **each), return_mode="median") for each in pair
            )
            ratios.append(first / second)
        found.append(statistics.median(ratios))
    return found


def cache_hits(space, sizes):
    """Counts the programs that another driver than the compilers' finds in Triton's cache, and those it does not."""
    import stub_driver

    stub_driver.activate()
    hits = []
    triton.knobs.compilation.listener = lambda cache_hit, **_: hits.append(cache_hit)
    for size, config in itertools.product(sizes, configs_in(space)):
        product.run(*tensors_at(size), *size, grid=None, warmup=True, **config.all_kwargs())
    return {"hits": sum(hits), "misses": len(hits) - sum(hits)}


def call_costs(space, sizes):
    """Returns the host's microseconds for a call whose key is known, in each of many turns."""
    import stub_driver

    stub_driver.activate()
    size, configs = sizes[0], configs_in(space)
    tensors = tensors_at(size)
    kernels = {
        "ours": tunefarm.triton.autotune(configs, KEYS, mode="serve")(product),
        "theirs": triton.autotune(configs, KEYS)(product),
    }
    launch(kernels["ours"], tensors, size)
    kernels["theirs"].cache.update(kernels["ours"].cache)
    costs = {name: [] for name in kernels}
    for _, (name, kernel) in itertools.product(range(41), kernels.items()):
        began = time.thread_time()
        for _ in range(1000):
            launch(kernel, tensors, size)
        costs[name].append(1000 * (time.thread_time() - began))
    return costs | {"config": kernels["ours"].best_config.all_kwargs()}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
