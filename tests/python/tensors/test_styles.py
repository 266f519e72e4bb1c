"""Kernels, operators and callers in the styles of real libraries."""

import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from support import statuses_of

import tunefarm
from tunefarm._tensors import local
from tunefarm._tensors.pickling import pickled
from tunefarm._tensors.tensor_table import TensorTable
from tunefarm.triton import autotune


def blocks(*sizes):
    return [triton.Config({"BLOCK": size}) for size in sizes]


def launch(kernel, x, out):
    kernel[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, out, len(x))
    return kernel


@triton.jit
def copy(x, out, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + places, tl.load(x + places, places < n), places < n)


def test_an_output_with_stale_pointers_travels_and_a_table_of_tensors_does_not():
    x, heap = torch.arange(2), np.zeros(100)
    out = torch.full((2,), heap.ctypes.data)
    launch(autotune(blocks(2, 4), ["n"])(copy), x, out)
    assert torch.equal(out, x)
    with pytest.raises(tunefarm.BadInput, match="'x' cannot travel: it holds addresses"):
        launch(autotune(blocks(2, 8), ["n"])(copy), torch.tensor([x.data_ptr(), out[1:].data_ptr()]), out)


@triton.jit
def masked_scores(x, out, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    scores = tl.load(x + places) * (3 if BLOCK == 64 else 2)
    tl.store(out + places, tl.where(places < n // 2, scores, -1e9))


def test_mask_values_hide_no_wrong_result_and_the_caller_is_warned(caplog):
    kernel = launch(autotune(blocks(16, 32, 64), ["n"])(masked_scores), torch.randn(64), torch.empty(64))
    assert statuses_of(kernel.result, "BLOCK") == {16: "ok", 32: "ok", 64: "wrong_result"}
    assert "1 of 3 configurations are left out" in caplog.text
    assert "elements of 'out' differ" in caplog.text


@triton.jit
def partial_sums(x, out, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0), tl.sum(tl.load(x + places, places < n, 0.0)))


def test_a_kernel_whose_only_output_is_unchecked_is_tuned():
    x, out = torch.rand(64), torch.zeros(4)
    kernel = launch(autotune(blocks(16, 32), ["n"], unchecked="out")(partial_sums), x, out)
    assert statuses_of(kernel.result, "BLOCK") == {16: "ok", 32: "ok"}
    torch.testing.assert_close(out.sum(), x.sum())


@triton.jit
def argmax(x, out, n, BLOCK: tl.constexpr):
    """Each lane keeps its own best, so BLOCK decides which of two equal values wins."""
    best, found = tl.full([BLOCK], float("-inf"), tl.float32), tl.zeros([BLOCK], tl.int32)
    for start in range(0, n, BLOCK):
        places = start + tl.arange(0, BLOCK)
        values = tl.load(x + places)
        best, found = tl.maximum(best, values), tl.where(values > best, places, found)
    tl.store(out, tl.sum(tl.where(tl.arange(0, BLOCK) == tl.argmax(best, 0), found, 0)))


def test_a_large_input_has_no_ties_that_the_callers_lacks():
    x, out = torch.randn(1 << 19, generator=torch.Generator().manual_seed(0)), torch.zeros(1, dtype=torch.int32)
    kernel = autotune(blocks(1 << 14, 1 << 16, 1 << 19), ["n"])(argmax)
    kernel[(1,)](x, out, len(x))
    assert {trial["status"] for trial in kernel.result.trials} == {"ok"}
    assert out == x.argmax()


LIBRARY = """
import functools, triton, triton.language as tl
from tunefarm.triton import autotune

LARGEST = 64
seen = []

def is_even(n):
    return n % 16 == 0

def prune(configs, arguments, **others):
    return [each for each in configs if each.kwargs["BLOCK"] <= LARGEST]

def zeroing(name):
    return lambda arguments: seen.append(arguments[name].zero_())

def scaled(x, factor):
    return x * factor

@triton.jit
def first(x):
    return x + 1

@triton.jit
def last(x):
    return x + 2

@autotune(
    [triton.Config({"BLOCK": block, "FIRST": first}, pre_hook=zeroing("out")) for block in (16, 32)],
    ["n"],
    prune_configs_by={"early_config_prune": prune},
    constraints=["BLOCK <= 4 * n"],
    reference=functools.partial(scaled, factor=2),
    record_to="calls",
    mode="record",
)
@triton.heuristics({"EVEN": lambda arguments: is_even(arguments["n"])})
@triton.jit
def kernel(x, out, n, LAST: tl.constexpr, FIRST: tl.constexpr, EVEN: tl.constexpr, BLOCK: tl.constexpr):
    tl.store(out, LAST(FIRST(tl.load(x))))
"""


def test_edits_to_helpers_pruners_and_passed_functions_make_a_new_version():
    def versions_after(old, new):
        assert old in LIBRARY
        file = Path(f"library{len(os.listdir())}.py")
        file.write_text(LIBRARY.replace(old, new))
        library = runpy.run_path(str(file.absolute()))
        library["kernel"][(1,)](torch.ones(1), torch.ones(1), 16, library["last"])
        return len(list(Path("calls").glob("*/*")))

    assert versions_after("", "") == 1
    assert versions_after("LARGEST = 64", "LARGEST = 128") == 1
    assert versions_after("seen = []", "\nseen = [1]") == 1
    edits = [("% 16", "% 32"), ("<= LARGEST", "< LARGEST"), ('("out")', '("x")'), ("4 * n", "8 * n")]
    edits += [("x * factor", "x / factor"), ("x + 1", "x - 1"), ("x + 2", "x - 2")]
    for count, edit in enumerate(edits, 2):
        assert versions_after(*edit) == count, edit


def test_threads_pack_calls_at_once():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(2) as threads:
            assert len(set(threads.map(lambda _: pickled(blocks, "a hook"), range(40)))) == 1
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_tuning_outlives_the_exit_of_a_fork_and_the_death_of_the_fork_server():
    server = local._fork_server(is_interpreted=True)
    if (child := os.fork()) == 0:
        server._end()
        os._exit(0)
    os.waitpid(child, 0)
    assert server.socket.exists()
    assert local._fork_server(is_interpreted=True) is server

    server.process.kill()
    server.process.wait()
    assert launch(autotune(blocks(16, 32), ["n"])(copy), torch.rand(32), torch.empty(32)).result


def test_an_operators_shapes_and_gradients_are_checked_and_its_dropout_repeats():
    def step(x, HOW):
        y = torch.nn.functional.dropout(x * x)
        (y[:2] if HOW == "half the gradient" else y).sum().backward()
        return y.view(8, 4) if HOW == "other shape" else y

    hows = ["right", "also right", "half the gradient", "other shape"]
    result = tunefarm.tune_function(step, parameters={"HOW": hows}, arguments={"x": torch.randn(4, 8).requires_grad_()})
    assert statuses_of(result, "HOW") == dict(zip(hows, ["ok", "ok", "wrong_result", "wrong_result"]))


def test_a_reference_may_return_a_gradient():
    def gradient(x):
        (x * x).sum().backward()
        return x.grad

    result = tunefarm.tune_function(
        lambda x, FACTOR: FACTOR * x,
        parameters={"FACTOR": [2, 4]},
        arguments={"x": torch.randn(8).requires_grad_()},
        reference=gradient,
    )
    assert statuses_of(result, "FACTOR") == {2: "ok", 4: "wrong_result"}


def test_the_callers_default_device_does_not_change_what_travels():
    def described():
        table = TensorTable(kept=(), filled=())
        table.add("x", x)
        return table.describe()

    x = torch.randn(1 << 19)
    with torch.device("meta"):
        elsewhere = described()
    assert elsewhere == described()
