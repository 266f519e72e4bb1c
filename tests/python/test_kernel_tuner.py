"""Scripts of Kernel Tuner's on the real OpenCL, with its own helpers and observers."""

import json
import logging
import os
import subprocess
from pathlib import Path

import kernel_tuner
import numpy as np
import pytest
from conftest import TUNEFARM, blocks_of
from kernel_tuner.accuracy import AccuracyObserver, TunablePrecision
from kernel_tuner.file_utils import store_output_file
from kernel_tuner.observers import BenchmarkObserver
from kernel_tuner.observers.register import RegisterObserver

import tunefarm
from tunefarm._kernel_tuner.fingerprints import fingerprint_of

# Each group notes the grid, and a scratch argument is written without an answer.
SOURCE = """
__kernel void mark(__global int* out, __global int* scratch, __global const int* in) {
  const int x = get_global_id(0), y = get_global_id(1);
  scratch[0] = kernel_tuner;
  if (get_num_groups(0) != grid_size_x || get_local_size(1) != block_size_y || grid_size_y != 3) return;
  for (int i = x * tile; i < min((x + 1) * tile, 10); ++i) out[y * 10 + i] = in[y * 10 + i] + (tile == 3);
}
"""
GIVEN = np.asfortranarray(np.arange(1, 31, dtype=np.int32).reshape(10, 3))


def tune_mark(tiles, **changes):
    arguments = [np.zeros_like(GIVEN), np.ones(1, np.int32), GIVEN]
    usual = {"grid_div_x": ["width", "tile"], "block_size_names": ["width"], "answer": [GIVEN, None, None]}
    return tunefarm.tune_kernel("mark", SOURCE, (10, 3), arguments, {"width": [2, 4], "tile": tiles}, **usual | changes)


def test_results_have_kernel_tuners_shape_and_a_cache_keeps_its_entries(capsys):
    header = {"kernel_name": "mark", "problem_size": [10, 3], "tune_params_keys": ["width", "tile"]}
    Path("old.json").write_text(json.dumps(header)[:-1] + ', "cache": {\n"2,9": {"time": 1},')
    metrics = {"rate": lambda p: 1 / p["time"], "double": "2 * rate"}
    results, env = tune_mark([1, 3], restrictions="width * tile != 12", metrics=metrics, cache="old", iterations=11)
    assert [(each["width"], each["tile"], each.get("__error__")) for each in results] == [
        (2, 1, None),
        (2, 3, "RuntimeFailedConfig"),
        (4, 1, None),
    ]
    assert env["best_config"] in results
    assert env["best_config"]["rate"] == 1 / env["best_config"]["time"] == env["best_config"]["double"] / 2
    assert [len(each.get("times", ())) for each in results] == [11, 0, 11]
    assert "best performing configuration" in capsys.readouterr().out
    assert list(json.loads(Path("old.json").read_text())["cache"]) == ["2,9", "2,1", "2,3", "4,1"]
    assert Path("old.json").read_text().endswith("}\n}")

    space = {"width": [2, 4], "tile": [1, 3]}
    store_output_file("t4.json", results, space)
    stored = json.loads(Path("t4.json").read_text())["results"]
    assert [each["invalidity"] for each in stored] == ["correct", "runtime", "correct"]
    kernel_tuner.store_results("top.json", "mark", SOURCE, space, (10, 3), results, env)
    assert {each["tunable_parameters"]["tile"] for each in json.loads(Path("top.json").read_text())["data"]} == {1}


def test_atol_holds_for_integers():
    results, _ = tune_mark([3], atol=1, restrictions="width == 2", quiet=True)
    assert "time" in results[0]


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"texmem_args": {"a": GIVEN}}, "`texmem_args`"),
        ({"cmem_args": {"a": GIVEN}}, "`cmem_args` for OpenCL"),
        ({"smem_args": {"size": 4}}, "`smem_args` for OpenCL"),
        ({"platform": 1}, "`platform`"),
        ({"iteration": 1}, "`iteration`"),
        ({"verify": print, "coordinator": True}, "`verify`.* on a lab"),
        ({"grid_div_y": [1.5]}, "a float in `grid_div_y`"),
        ({"strategy": json}, "strategy=<module 'json'"),
        ({"strategy_options": {"max_feval": 3}}, "'max_feval'"),
        ({"observers": [RegisterObserver()]}, "RegisterObserver for OpenCL"),
        ({"observers": [type("Mine", (BenchmarkObserver,), {"get_results": dict})()]}, "the observer Mine"),
        ({"lang": "Fortran"}, "lang='Fortran'"),
    ],
)
def test_what_is_unsupported_is_refused_by_name(changes, name):
    with pytest.raises(tunefarm.Unsupported, match=name):
        tune_mark([1], **changes)


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"restrictions": lambda p: False}, "`restrictions` leave no configuration"),
        ({"answer": [GIVEN[0], None, None]}, "`answer` has 3 elements for argument 0, which has 30"),
        ({"iterations": 0}, "`iterations` is a whole number"),
        ({"objective": "speed"}, "give `objective_higher_is_better`"),
        ({"simulation_mode": True, "cache": "none"}, "there is no none.json"),
    ],
)
def test_a_mistake_is_named_in_the_scripts_own_words(changes, text):
    with pytest.raises(tunefarm.BadInput, match=text):
        tune_mark([1], **changes)


def test_another_kernels_cache_is_left_alone():
    Path("other.json").write_text('{"kernel_name": "other", "cache": {}}')
    with pytest.raises(tunefarm.BadInput, match="other.json: its kernel_name is 'other'"):
        tune_mark([1], cache="other.json")


def test_the_best_config_is_of_the_scripts_own_space_whatever_is_stored():
    source = """__kernel void spin(__global float* out) {
      volatile float sum = 0;
      for (int i = 0; i < rounds; ++i) sum += i;
      out[get_global_id(0)] = 1; }"""

    def tune(rounds):
        space = {"block_size_x": [8], "rounds": rounds}
        return tunefarm.tune_kernel("spin", source, 64, [np.zeros(64, np.float32)], space, quiet=True)[1]

    assert tune([1])["best_config"]["rounds"] == 1
    assert tune([20000])["best_config"]["rounds"] == 20000


TILED = "__kernel void tiled(__global int* out) { out[get_global_id(0)] = tile; }"


def tune_tiled(tiles, size=64, **others):
    space = {"block_size_x": [1], "tile": tiles}
    return tunefarm.tune_kernel("tiled", TILED, size, [np.zeros(64, np.int32)], space, **others)[1]["best_config"]


def test_functions_never_stand_for_the_values_of_another_space():
    for tiles in ([1], [16, 32]):
        tune_tiled(tiles, lambda p: 64 // p["tile"], restrictions=[lambda tile=0: tile > 0, "tile not in {5, 6}"])
    assert tunefarm.best("tiled").config["tile"] in (16, 32)
    for costs in ({1: 1.0}, {3: 2.0, 4: 1.0}):
        best = tune_tiled(list(costs), metrics={"cost": lambda p: costs[p["tile"]]}, objective="cost")
    assert best["tile"] == 4


def test_stored_scores_are_worked_out_again():
    metrics = {"cost": lambda p: p["tile"] * int(Path("sign").read_text())}
    for sign, winner in (("1", 1), ("-1", 2)):
        Path("sign").write_text(sign)
        assert tune_tiled([1, 2], metrics=metrics, objective="cost", cache="scores")["tile"] == winner


def test_verify_gets_atol_among_its_keywords_and_runs_no_kernel():
    assert tune_tiled([1], verify=lambda want, got, **more: got[0][0] == more["atol"], atol=1)["tile"] == 1
    with pytest.raises(tunefarm.BadInput, match="run other kernels before"):
        tune_tiled([2], verify=lambda want, got: got[0][0] and tunefarm.run_kernel("tiled", TILED, 1, got, {"tile": 1}))


def test_names_that_stay_with_kernel_tuner_come_with_advice():
    with pytest.raises(tunefarm.Unsupported, match="`tune_kernel_T1`.*tune_file"):
        from tunefarm import tune_kernel_T1  # noqa: F401
    assert not hasattr(tunefarm, "tune_kernels")


def test_run_kernel_gives_the_arguments_as_one_launch_leaves_them():
    class OnDevice:
        """Like an array of CuPy's, it refuses to be converted."""

        dtype = GIVEN.dtype

        def get(self):
            return GIVEN

        def __array__(self, *_, **__):
            raise TypeError("use get()")

    source = """__kernel void add(__global int* out, __global const int* in, int n) {
      const int i = get_global_id(0);
      #pragma unroll loop_unroll_factor
      for (int k = 0; k < 2; ++k) if (i < n) out[i] += in[i] * (i + 1); }"""
    out = np.ones_like(GIVEN)
    call = ("add", source, 30, [out, OnDevice(), np.int32(30)])
    outputs = tunefarm.run_kernel(*call, {"block_size_x": 8, "loop_unroll_factor": 0})
    np.testing.assert_array_equal(outputs[0], 1 + 2 * GIVEN * np.arange(1, 31).reshape(3, 10).T)
    np.testing.assert_array_equal(outputs[1], GIVEN)
    assert outputs[2] == 30 and (out == 1).all()
    with pytest.raises(tunefarm.TuningFailed, match="kernel.cl:3.*loop_unroll_factor"):
        tunefarm.run_kernel(*call, {"block_size_x": 8})


def test_a_python_kernel_keeps_what_is_no_input():
    source = "__kernel void add(__global int* sum, int step) { sum[get_global_id(0)] += step; }"
    zeros = np.zeros(4, np.int32)
    add = tunefarm.PythonKernel("add", source, 4, [zeros, np.int32(0)], {"block_size_x": 4}, inputs=[False, True])
    add(zeros, np.int32(2))
    assert [each.tolist() for each in add(zeros, np.int32(3))] == [[5] * 4]


# The way that does less work is far faster, and gives another sum.
SHORTCUT = """__kernel void count(__global int* out) {
  volatile int sum = 0;
  for (int i = 0; i < (shortcut ? 10 : 30000); ++i) sum += 1;
  out[get_global_id(0)] = sum; }"""


def tune_count(**changes):
    usual = {"answer": [np.int32(8 * 30000)], "quiet": True, "workers": 1}
    space = {"block_size_x": [8], "shortcut": [1, 0]}
    results, env = tunefarm.tune_kernel("count", SHORTCUT, 8, [np.zeros(8, np.int32)], space, **usual | changes)
    return [each.get("status", "ok") for each in results], env["best_config"]["shortcut"]


def test_what_verify_rejects_is_never_the_best_here_or_from_the_store():
    assert tune_count(verify=lambda want, got: got[0].sum() > 0, cache="c") == (["ok", "ok"], 1)
    assert tunefarm.best("count").config["shortcut"] == 1

    def verify(want, got, atol):
        np.testing.assert_allclose(got[0].sum(), want[0], atol=atol)
        return True

    assert tune_count(verify=verify, cache="c") == (["wrong_result", "ok"], 0)
    for sizes in (None, {"problem_x": 16}):
        assert tunefarm.best("count", sizes=sizes).config["shortcut"] == 0
    assert tunefarm.best("count").details["verified"]

    # Only the script can judge this problem.
    recheck = subprocess.run([TUNEFARM, "recheck", "count"], capture_output=True, text=True)
    assert recheck.returncode != 0 and "run the script again" in recheck.stderr
    assert tunefarm.best("count").config["shortcut"] == 0


def test_a_cache_is_carried_on_unless_verify_now_rejects_its_winner():
    def verify(want, got):
        with open("calls", "a") as calls:
            calls.write(f"{got[0][0]} ")
        return got[0].sum() >= int(Path("least").read_text())

    def sums_seen():
        seen = set(Path("calls").read_text().split()) - {"0"}
        os.remove("calls")
        return seen

    Path("least").write_text("1")
    assert tune_count(verify=verify, cache="c") == (["ok", "ok"], 1)
    assert sums_seen() == {"10", "30000"}
    assert tune_count(verify=verify, cache="c") == (["ok", "ok"], 1)
    assert sums_seen() == {"10"}

    # No fingerprint of the function shows this change.
    Path("least").write_text("1000")
    for seen in ({"10", "30000"}, {"30000"}):
        assert tune_count(verify=verify, cache="c") == (["wrong_result", "ok"], 0)
        assert tunefarm.best("count").config["shortcut"] == 0
        assert sums_seen() == seen


def test_a_fingerprint_changes_with_a_functions_code_closure_and_globals_and_with_the_data():
    def fingerprint(code="got < limit * scale", limit=1, scale=1, answer=1):
        function = eval(f"lambda limit: lambda want, got: {code}", {"scale": scale, "__name__": "__main__"})(limit)
        return fingerprint_of([function], [np.full(3, answer)])

    assert fingerprint() == fingerprint()
    changes = [{}, {"code": "got <= limit * scale"}, {"limit": 2}, {"scale": 2}, {"answer": 2}]
    assert len({fingerprint(**each) for each in changes}) == len(changes)


def test_an_error_in_verify_ends_the_call_and_an_idle_kernel_that_would_pass_is_warned_of(caplog):
    with pytest.raises(ZeroDivisionError):
        tune_count(verify=lambda want, got: not got[0].any() or 1 / 0)
    assert [each.levelno for each in caplog.records if "does no work" in each.message] == [logging.WARNING]
    with pytest.raises(tunefarm.TuningFailed):
        tunefarm.best("count")


def test_a_metric_as_the_objective_decides_the_winner_but_not_who_is_fastest():
    metrics = {"slowness": "time * 1000"}
    assert tune_count(answer=None, metrics=metrics, objectives={"slowness": True}) == (["ok", "ok"], 0)
    with pytest.raises(tunefarm.TuningFailed):
        tunefarm.best("count")


def test_tunable_arguments_are_observed_in_their_own_precision():
    source = "__kernel void third(__global real* y, __global const real* x) { y[get_global_id(0)] = x[0] / 3; }"
    x = np.ones(8)
    call = ("third", source, 8, [TunablePrecision("real", 0 * x), TunablePrecision("real", x)])
    space = {"block_size_x": [8], "real": ["float", "double"]}
    usual = {"answer": [x / 3, None], "quiet": True, "workers": 1}
    observing = {"observers": [AccuracyObserver("MAE")], "objective": "error", "objective_higher_is_better": False}
    results, env = tunefarm.tune_kernel(*call, space, **usual | observing)
    assert [each["error"] for each in results] == [pytest.approx(float(np.float32(1 / 3)) - 1 / 3), 0]
    assert env["best_config"]["real"] == "double"


def test_sources_sizes_and_macros_may_be_functions():
    def generate(params):
        # The name of a parameter is free for other uses, as `defines` does not name it.
        return """__kernel void {kernel_name}(__global int* out) {{
          const int step = {step};
          for (int i = 0; i < step; ++i) out[get_global_id(0) * step + i] = TWICE / step * get_num_groups(0) * step;
        }} {end}""".format(**params, end="/*" if params["step"] == 4 else "")

    results, _ = tunefarm.tune_kernel(
        "kernel_name",
        generate,
        lambda params: 48 // params["step"],
        [np.zeros(48, np.int32)],
        {"block_size_x": [2], "step": [0, 4, 1, 2, 3], "kernel_name": ["one", "other"]},
        grid_div_x=[lambda params: params["block_size_x"] / 4, 4],
        restrictions=[lambda step: step > 0, lambda p: (p["kernel_name"] == "one") == (p["step"] != 3)],
        defines={"TWICE": "(2 * step)"},
        answer=[np.full(48, 48, np.int32)],
        lang="OpenCL",
        quiet=True,
    )
    assert [(each["step"], each.get("status")) for each in results] == [
        (4, "compile_error"),
        (1, None),
        (2, None),
        (3, None),
    ]
    assert "leaves a comment" in results[0]["evidence"]


def test_the_manuals_example():
    variables = {}
    exec(blocks_of("docs/kernel-tuner.md", "python")[0], variables)
    assert ["GB/s" in each for each in variables["results"]] == [True] * 3


PROBLEM = """source = "count.cl"
parameters = { shortcut = [1, 0] }
arguments.out = { type = "int32", count = 8, access = "write" }
launch = [{ kernel = "count", arguments = ["out"], global = [8] }]
verify = { expected.out = "out.npy", constant = ["out"] }
"""


@pytest.mark.parametrize(
    ("line", "flags", "code", "text"),
    [
        ("default.shortcut = 0", [], 0, "shortcut=0: ok. Its outputs are right"),
        ("default.shortcut = 1", [], 1, "shortcut=1: wrong_result"),
        ("measure.samples = 0", [], 2, "count.toml:6: 'samples' is a whole number"),
        ("measure.energy = true", [], 2, "count.toml:6: energy is measured only for CUDA"),
        ("callbacks = { identity = '', verifies = true }", [], 2, "count.toml:6: nothing can be verified"),
        ("callbacks = { identity = '', shown = ['out'] }", ["--device=sim:gtx280"], 2, "a real device"),
    ],
)
def test_the_run_command_and_the_tables_behind_these_scripts(line, flags, code, text):
    Path("count.cl").write_text(SHORTCUT)
    Path("count.toml").write_text(PROBLEM + line)
    np.save("out.npy", np.full(8, 30000, np.int32))
    done = subprocess.run([TUNEFARM, "run", "count.toml", *flags], capture_output=True, text=True)
    assert done.returncode == code and text in done.stdout + done.stderr, done
