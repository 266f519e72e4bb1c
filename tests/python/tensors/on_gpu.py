"""Checks of Triton and PyTorch that need a GPU. `tests/gpu triton` runs them; pytest does not collect them."""

import os
import subprocess
import tempfile
import timeit
import traceback
import unittest.mock

import torch
import triton
import triton.language as tl

import kernels
import tunefarm
import tunefarm.triton
from tunefarm._program import find_program


def kernels_of_the_usual_styles_are_right():
    for style, kernel in kernels.STYLES.items():
        torch.testing.assert_close(*style(), rtol=2e-2, atol=2e-2)
        assert {trial["status"] for trial in kernel.result.trials} == {"ok"}, kernel.result.report
        assert torch.version.hip or "unmapped pages" in kernel.result.report


@triton.jit
def doubling(x, y, n, HOW: tl.constexpr, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + places + (1 << 40 if HOW == "faults" else 0), 2 * tl.load(x + places, places < n), places < n)


def a_fault_costs_one_trial_beside_a_tensor_of_gigabytes():
    hows = [("faults", 4096), ("right", 256), ("right", 1024), ("right", 2048)]
    configs = [triton.Config({"HOW": how, "BLOCK": block}) for how, block in hows]
    kernel = tunefarm.triton.autotune(configs, ["n"])(doubling)
    x = torch.randn(3 << 28, dtype=torch.bfloat16, device="cuda")
    y = torch.empty_like(x)
    kernel[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, y, len(x))
    assert torch.equal(y, 2 * x)
    assert sorted(trial["status"] for trial in kernel.result.trials) == ["crash", "ok", "ok", "ok"]


def step(weights, gradient):
    grid = lambda meta: (triton.cdiv(weights.numel(), meta["BLOCK"]),)  # noqa: E731
    kernels.update_kernel[grid](weights, gradient, 0.5, weights.numel())


def an_unseen_size_is_served_in_a_graph_and_under_torch_compile():
    weights, gradient = torch.ones(3000, device="cuda"), torch.ones(3000, device="cuda")
    last_campaign, graph = kernels.update_kernel.result, torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(weights, gradient)
    graph.replay()
    torch.compile(step, fullgraph=True)(weights, gradient)
    assert not weights.any() and kernels.update_kernel.result is last_campaign


def product_with_a_detour(x, DETOUR):
    if DETOUR:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(20_000_000)
        if torch.cuda.is_current_stream_capturing():
            torch.cuda.current_stream().wait_stream(side)
    return x @ x


def work_on_another_stream_counts_with_either_timer():
    arguments = {"x": torch.randn(512, 512, dtype=torch.bfloat16, device="cuda")}
    for options in ({"timer": "events"}, {"timer": "graph", "cache": "cold"}):
        result = tunefarm.tune_function(
            product_with_a_detour, parameters={"DETOUR": [1, 0]}, arguments=arguments, **options
        )
        times = {trial["DETOUR"]: trial["time_ms"] for trial in result.trials}
        assert times[1] > 5 * times[0], times


def a_bundle_runs_on_tensors_in_a_graph_and_under_torch_compile():
    bundle = os.path.join(os.environ["XDG_DATA_HOME"], "gemm.json")
    tunefarm.tune_file("gemm-half", device="cuda", sizes={"m": 1024, "n": 1024, "k": 1024}, budget=12)
    subprocess.run([find_program(), "export", "gemm-half-cuda", "--output", bundle], check=True)
    gemm = tunefarm.Kernel(bundle)
    operator = gemm.torch_operator("checks::gemm")

    # At the second size, the factors are copied to scratch memory first.
    for side in (1024, 1001):
        a, b = torch.randn(2, side, side, dtype=torch.half, device="cuda")
        c, graph = torch.zeros(side, side, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            gemm(m=side, n=side, k=side, a=a, b=b, c=c)
        compiled = torch.compile(lambda: operator(a=a, b=b, c=c, m=side, n=side, k=side), fullgraph=True)
        for launch in (graph.replay, compiled, graph.replay):
            a.normal_()
            launch()
            torch.testing.assert_close(c, (a.double() @ b.double()).float(), rtol=1e-3, atol=1e-2)


def a_launch_from_python_costs_the_host_no_more_than_one_of_triton():
    bundle = os.path.join(os.environ["XDG_DATA_HOME"], "axpy.json")
    tunefarm.tune_file("axpy", device="cuda", sizes={"n": 1024}, budget=2)
    subprocess.run([find_program(), "export", "axpy-cuda", "--output", bundle], check=True)
    axpy = tunefarm.Kernel(bundle)
    x, y = torch.zeros(2, 1024, device="cuda")
    launches = {
        "tunefarm": lambda: axpy(n=1024, alpha=2.0, x=x, y=y),
        "Triton": lambda: plain_axpy[(1,)](x, y, 2.0, 1024),
        "PyTorch": lambda: y.add_(x, alpha=2.0),
    }
    microseconds = {name: 1e4 * min(timeit.repeat(launch, number=100, repeat=30)) for name, launch in launches.items()}
    print("microseconds for a launch:", microseconds)
    assert microseconds["tunefarm"] <= microseconds["Triton"]


@triton.jit
def plain_axpy(x, y, alpha, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(y + at, alpha * tl.load(x + at) + tl.load(y + at))


def a_kernel_tuner_script_runs_on_tensors_with_constant_and_shared_memory():
    source = """__constant__ float weights[4];
    template <int wrong> __global__ void weigh(float* out, const float* x) {
      extern __shared__ float staged[];
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      staged[threadIdx.x] = x[i] * weights[i % 4];
      __syncthreads();
      out[i] = staged[threadIdx.x ^ 1] + wrong;
    }"""
    x, weights = torch.randn(1 << 20, device="cuda"), torch.arange(1.0, 5.0, device="cuda")
    expected = (x.view(-1, 4) * weights).view(-1, 2).flip(1).ravel().cpu()
    call = ("weigh<WRONG>", source, len(x), [torch.zeros_like(x), x])
    memories = {"cmem_args": {"weights": weights}, "smem_args": {"size": "4 * block_size_x"}}
    # A runner in the sandbox cannot call the script's functions.
    with unittest.mock.patch.dict(os.environ):
        os.environ.pop("TUNEFARM_SANDBOX", None)
        assert torch.equal(tunefarm.run_kernel(*call, {"block_size_x": 64, "WRONG": 0}, **memories)[0], expected)
        results, env = tunefarm.tune_kernel(
            *call,
            {"block_size_x": [64, 256], "WRONG": [1, 0]},
            answer=[expected, None],
            verify=lambda want, got: (want[0] == got[0]).all(),
            iterations=32,
            parallel=True,
            **memories,
        )
    assert [len(each.get("times", ())) for each in results] == [0, 32, 0, 32] and env["best_config"]["WRONG"] == 0


if __name__ == "__main__":
    failures = 0
    with tempfile.TemporaryDirectory() as os.environ["XDG_DATA_HOME"]:
        for check in (
            kernels_of_the_usual_styles_are_right,
            a_fault_costs_one_trial_beside_a_tensor_of_gigabytes,
            an_unseen_size_is_served_in_a_graph_and_under_torch_compile,
            work_on_another_stream_counts_with_either_timer,
            a_bundle_runs_on_tensors_in_a_graph_and_under_torch_compile,
            a_launch_from_python_costs_the_host_no_more_than_one_of_triton,
            a_kernel_tuner_script_runs_on_tensors_with_constant_and_shared_memory,
        ):
            try:
                check()
                print("met     " + check.__name__.replace("_", " "), flush=True)
            except Exception:
                print("FAILED  " + check.__name__.replace("_", " ") + "\n" + traceback.format_exc(), flush=True)
                failures += 1
    raise SystemExit(failures > 0)
