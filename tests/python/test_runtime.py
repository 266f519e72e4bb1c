"""Bundles in a Python process: `Kernel` and `best`."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pytest
from conftest import TUNEFARM

import tunefarm

# It has a constant from a value, one from a buffer, and scratch memory with a fill.
SHIFT_SOURCE = """
__constant__ float shift;
__constant__ float steps[4];
extern "C" __global__ void apply(int n, const float* x, const float* ones, float* out) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) out[i] = x[i] + shift * ones[i] + steps[i % 4];
}
"""
SHIFT_PROBLEM = """source = "shift.cu"
sizes = { n = 100 }
parameters = { BLOCK = [32, 64] }
[arguments]
n = { type = "int32", value = "n" }
shift = { type = "float32", value = 2 }
steps = { type = "float32", count = 4, access = "read" }
x = { type = "float32", count = "n", access = "read" }
ones = { type = "float32", count = "n", access = "scratch", fill = 1 }
out = { type = "float32", count = "n", access = "write" }
[[launch]]
kernel = "apply"
arguments = ["n", "x", "ones", "out"]
constants = { shift = "shift", steps = "steps" }
block = ["BLOCK"]
global = ["n"]
"""


def run(*words, code=0):
    done = subprocess.run([TUNEFARM, *words], capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stderr
    return done


def exported(problem, size, *flags):
    name = json.loads(run("tune", problem, "--size", size, "--budget", "2", "--json", *flags).stdout)["problem"]
    run("export", name, "-o", "bundle.json")
    return "bundle.json"


@pytest.fixture
def queue():
    return cl.CommandQueue(cl.create_some_context(interactive=False))


def test_a_bundle_launches_on_pyopencl_and_refuses_what_would_be_wrong(queue):
    gemv = tunefarm.Kernel(exported("gemv", "m=64,n=48", "--device", "opencl"))
    random = np.random.default_rng(1)
    a, x, y = (random.random(shape, np.float32) for shape in ((37, 21), 21, 37))
    arrays = {name: cl_array.to_device(queue, value) for name, value in {"a": a, "x": x, "y": y}.items()}
    usual = {"m": 37, "n": 21, "alpha": 2, "beta": np.float32(0.5), **arrays}

    event = gemv(**usual)
    assert arrays["y"].events[-1] is event
    np.testing.assert_allclose(arrays["y"].get(), 2 * a @ x + 0.5 * y, rtol=1e-5)
    gemv(queue, [event], **usual | {"beta": 0, "y": arrays["y"].data}).wait()
    np.testing.assert_allclose(arrays["y"].get(), 2 * a @ x, rtol=1e-5)
    choice = gemv.choose(queue, m=64, n=48)
    assert (choice.match, choice.size_tuned, choice.verified) == ("exact", True, True)

    for change, cause in (
        ({"a": arrays["a"].T}, "not contiguous"),
        ({"a": arrays["a"].astype(np.float64)}, "777 of float64, but needs 777 of float32"),
        ({"n": 22}, "needs 814"),
        ({"x": arrays["a"].ravel()[1:]}, "does not begin"),
        ({"x": x}, "needs a PyOpenCL array"),
        ({"alpha": "two"}, "cannot be 'two'"),
        ({"m": -1}, "sizes are from 0"),
    ):
        with pytest.raises(tunefarm.BadInput, match=cause):
            gemv(**usual | change)
    with pytest.raises(tunefarm.BadInput, match="'beta' is missing"):
        gemv(**{name: value for name, value in usual.items() if name != "beta"})
    with pytest.raises(TypeError, match="needs the size 'm'"):
        gemv(n=1)
    with pytest.raises(TypeError, match="gemv.. got an unexpected keyword argument 'z'"):
        gemv(**usual, z=1)


def test_arguments_may_have_any_names_and_change_their_classes_between_calls(queue):
    Path("k.cl").write_text("kernel void k(ulong a, long b, global ulong* out) { out[0] = a; out[1] = b; }")
    Path("k.toml").write_text("""source = "k.cl"
        sizes = { at = 1 }
        [arguments]
        at = { type = "uint8", value = "at", required = true }
        lambda = { type = "uint64", value = 3 }
        on = { type = "int64", value = 4 }
        value0 = { type = "uint64", count = 2, access = "write" }
        [[launch]]
        kernel = "k"
        arguments = ["lambda", "on", "value0"]
        global = [1]""")
    kernel = tunefarm.Kernel(exported("k.toml", "at=1", "--no-verify"))
    kernel = pickle.loads(pickle.dumps(kernel))
    out = cl_array.zeros(queue, 2, np.uint64)
    for given, expected in 2 * (
        ({"lambda_": 2**64 - 1, "on": -(2**63), "at": 1}, [2**64 - 1, 2**63]),
        ({"lambda_": np.uint8(7), "on": 2.0, "at": np.int32(1)}, [7, 2]),
        ({"on": None, "at": 1}, [3, 4]),
    ):
        kernel(None, None, value0=out, **given)
        assert out.get().tolist() == expected
    with pytest.raises(tunefarm.BadInput, match="'lambda' is a scalar of uint64, and cannot be -1"):
        kernel(value0=out, at=1, **{"lambda_": -1})
    with pytest.raises(TypeError, match="cannot be interpreted as an integer"):
        kernel(value0=out, at=1.0)


def test_best_of_a_bundle_is_that_of_the_command_and_starts_no_process(monkeypatch):
    bundle = exported("axpy", "n=4096", "--device", "opencl")
    run("export", "axpy", "-o", "bundle.json.gz")
    questions = (({}, ()), ({"sizes": {"n": 77}, "model": "RTX 3070"}, ("--size", "n=77", "--model", "RTX 3070")))
    from_store = json.loads(run("best", "axpy", "--size", "n=4096", "--device", "opencl", "--json").stdout)
    from_command = [json.loads(run("best", bundle, "--json", *flags).stdout) for _, flags in questions]
    assert "unknown problem 'other'" in run("best", bundle, "--problem", "other", code=2).stderr

    monkeypatch.setattr(subprocess, "Popen", None)
    for (question, _), expected in zip(questions, from_command):
        assert tunefarm.best(bundle, **question).details == expected
    found = tunefarm.best("bundle.json.gz", problem="axpy", sizes={"n": np.int64(4096)})
    assert found.details == from_store | {"file": None}
    for question, cause in (
        ({"objective": "energy"}, "a bundle has one objective"),
        *(({"sizes": {"n": size}}, "sizes are whole numbers") for size in (1.5, -1, "7")),
        ({"vendor": "amd", "type": "zz", "generation": "cdna2"}, "unknown type"),
        ({"device": "opencl", "model": "RTX 3070"}, "not both"),
    ):
        with pytest.raises(tunefarm.BadInput, match=cause):
            tunefarm.best(bundle, **question)
    Path("cut.gz").write_bytes(Path("bundle.json.gz").read_bytes()[:600])
    with pytest.raises(tunefarm.BadInput, match="cut.gz"):
        tunefarm.best("cut.gz")


@pytest.fixture
def standin(standin_driver):
    """Returns a function that runs a script on the stand-in driver without NVRTC."""
    shutil.copy(Path(__file__).with_name("standin.py"), "driver.py")

    def run_script(script, **variables):
        head = "import numpy as np, pytest, tunefarm\nfrom driver import *\nkernel = tunefarm.Kernel('bundle.json')\n"
        environment = os.environ | {"TUNEFARM_NVRTC": "/nowhere", "TUNEFARM_CACHE_DIR": ""} | variables
        subprocess.run([sys.executable, "-c", head + textwrap.dedent(script)], env=environment, check=True)

    return run_script


def violations():
    path = Path("standin/violations")
    return path.read_text() if path.exists() else ""


PRODUCTS = """
    for m, n, k in ((32, 32, 32), (0, 32, 32), (0, 0, 0), (40, 64, 128), (7, 33, 9)):
        a, b = (np.random.default_rng(m).integers(-3, 4, shape).astype(np.float16) for shape in ((m, k), (k, n)))
        c = Array(np.zeros((m, n), np.float32))
        kernel(m=m, n=n, k=k, a=Array(a), b=Array(b), c=c)
        assert np.array_equal(c.get(), a.astype(np.float32) @ b)
"""


def test_a_bundle_carries_the_cubins_that_were_tuned_and_needs_no_nvrtc(standin, monkeypatch):
    exported("gemm-half", "m=32,n=32,k=32", "--device", "cuda")
    standin(PRODUCTS + "    assert kernel.choose(m=32, n=32, k=32).stale == ''")
    standin("assert tunefarm.best('bundle.json').match == 'exact'")

    # An Ampere card has no code until it is named, and its successor then takes that.
    lacks_code = "with pytest.raises(tunefarm.TuningFailed, match='export --arch sm_86'): kernel.choose(m=1, n=1, k=1)"
    standin(lacks_code, STANDIN_DEVICES="8.6")
    run("export", "gemm-half-cuda", "--arch", "sm_80", "-o", "bundle.json")
    standin(PRODUCTS, STANDIN_DEVICES="8.6")

    bundle = json.loads(Path("bundle.json").read_text())
    for program in bundle["problems"][0]["programs"]:
        program["image"] = program["image"][:-400]
    Path("bundle.json").write_text(json.dumps(bundle))
    standin("with pytest.raises(tunefarm.BadInput, match='damaged'): kernel.choose(m=32, n=32, k=32)")

    # A bundle without code, as the first release wrote them, compiles.
    del bundle["problems"][0]["programs"]
    Path("bundle.json").write_text(json.dumps(bundle))
    standin(PRODUCTS, TUNEFARM_NVRTC=os.environ["TUNEFARM_NVRTC"])
    assert not violations()

    monkeypatch.setenv("TUNEFARM_NVRTC", "/nowhere")
    assert "applications will need its compiler" in run("export", "-o", "other.json").stderr
    assert "gets no code for sm_80" in run("export", "--arch", "sm_80", "-o", "other.json", code=1).stderr


def test_without_nvrtc_a_bundle_serves_its_pins_and_the_steps_of_its_macros(standin, monkeypatch):
    Path("shift.cu").write_text(SHIFT_SOURCE.replace("i < n", "i < n && i < MOST"))
    Path("shift.toml").write_text(
        SHIFT_PROBLEM + '[defines]\nMOST = "100 if n <= 100 else 10**3 if n < 900 else 10**9"'
    )
    exported("shift.toml", "n=100", "--no-verify")
    run("pin", "shift", "--size", "n=5000", "--config", "BLOCK=64", "--device", "cuda")
    assert not run("export", "-o", "bundle.json").stderr.count("warning")
    standin("""
        assert kernel.choose(n=5000).pinned and kernel.choose(n=5000).config == "BLOCK=64"
        assert kernel.choose(n=333).config == "BLOCK=32"
    """)
    second_device = 'assert call("cuCtxPushCurrent_v2", made("cuDevicePrimaryCtxRetain", 1)) == 0; kernel.choose(n=1)'
    standin(second_device, STANDIN_DEVICES="8.6,9.0")

    with_compiler = json.loads(run("best", "bundle.json", "--json").stdout)
    with monkeypatch.context() as changed:
        changed.setenv("TUNEFARM_NVRTC", "/nowhere")
        assert json.loads(run("best", "bundle.json", "--json").stdout) == with_compiler

    Path("shift.toml").write_text(SHIFT_PROBLEM + '[defines]\nMOST = "n"')
    exported("shift.toml", "n=100", "--no-verify")
    assert "'shift' depends on n" in run("export", "-o", "bundle.json").stderr


def test_graphs_keep_their_own_constants_and_scratch(standin):
    Path("shift.cu").write_text(SHIFT_SOURCE)
    Path("shift.toml").write_text(SHIFT_PROBLEM)
    exported("shift.toml", "n=100", "--no-verify")
    standin("""
        x, steps, stream = Array(np.zeros(8, np.float32)), Array(np.zeros(4, np.float32)), new_stream()
        outs = [Array(np.zeros(8, np.float32)) for _ in range(3)]
        def launch(number, on=stream):
            kernel(on, n=8, shift=10 * (number + 1), steps=steps, x=x, out=outs[number])

        # The first capture has no launch before it, and the second has one.
        first = captured(stream, lambda: launch(0))[1]
        launch(2)
        second = captured(stream, lambda: launch(1))[1]
        assert not outs[0].get().any() and not outs[1].get().any()
        for value in (1, 2):
            x.set(value)
            steps.set(100 * value)
            assert first(stream) == second(new_stream()) == 0
            launch(2, new_stream())
            assert [out.get()[5] for out in outs] == [101 * value + shift for shift in (10, 20, 30)]
    """)
    assert not violations()


def test_the_stand_in_enforces_the_rules_of_capture(standin):
    Path("shift.cu").write_text(SHIFT_SOURCE)
    Path("shift.toml").write_text(SHIFT_PROBLEM)
    exported("shift.toml", "n=100", "--no-verify")
    standin("""
        stream, event, array = new_stream(), made("cuEventCreate", 0), Array(np.zeros(4))
        assert call("cuEventRecord", event, stream) == 0
        for name, *arguments in (
            ("cuStreamSynchronize", stream),
            ("cuMemAlloc_v2", ctypes.byref(Handle()), 16),
            ("cuStreamWaitEvent", stream, event, 0),
            ("cuMemcpyHtoDAsync_v2", array.address, array.host.ctypes.data, 8, stream),
        ):
            assert captured(stream, lambda: call(name, *arguments))[0] == 901, name
        assert captured(stream, lambda: call("cuEventRecord", event, stream))[0] == 0
        assert call("cuStreamWaitEvent", stream, event, 0) == 907
    """)
    assert "outside its capture" in violations()
