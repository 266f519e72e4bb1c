import importlib
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, TUNEFARM, blocks_of, eventually, free_port

import tunefarm

SCALE = """
__kernel void scale(int n, __global const float* x, __global float* out) {
  const int i = get_global_id(0);
  if (i < (MODE == 1 ? n / 4 * 4 : n)) out[i] = (MODE == 2 ? 3 : 2) * x[i];
}
"""


def tune_scale(source=SCALE, **changes):
    usual = {
        "parameters": {"MODE": range(3)},
        "sizes": {"n": 64},
        "arguments": lambda n: {"n": n, "x": np.arange(1, n + 1, dtype=np.float32), "out": tunefarm.Output(n)},
        "reference": lambda x: 2 * x,
        "global_size": "n",
        "workers": 1,
    }
    return tunefarm.tune(source, **usual | changes)


@pytest.fixture
def lab(start):
    start("active at", "coordinator", "--listen", f"tcp://127.0.0.1:{free_port()}")
    Path("marks").mkdir()
    start("working for", "worker", "--allow-commands", f"--allow-read={sys.prefix}", "--allow-write=marks")


def test_the_readme_example_runs_here_and_on_a_lab(lab):
    example = blocks_of("README.md", "python")[0]
    assert len([line for line in example.splitlines() if line]) <= 10
    subprocess.run([TUNEFARM, "invite", "me", "--role=submitter", "--output=me.invitation"], check=True)
    for options in ("data_dir='alone'", "coordinator='me.invitation', data_dir='far'"):
        variables = {}
        exec(example.replace("parameters=", f"{options}, parameters="), variables)
        result = variables["result"]
        assert {trial["status"] for trial in result.trials} == {"ok"}
        assert "winner" in result.report
        answer = eval(f"tunefarm.best('scale', {options})")
        assert (answer.config, answer.match) == (result.best.config, "exact")
    assert not Path("far/store").exists()


def test_the_reference_is_called_for_each_size_and_only_the_right_variant_wins():
    called, seen = [], []

    def reference(n, x):
        called.append(n)
        return {"out": 2 * x}

    result = tune_scale(reference=reference, verify_sizes=[{"n": 7}], strategy="exhaustive", progress=seen.append)
    assert called == [64, 7, 64, 7]
    assert [(each["MODE"], each["n"], each["status"]) for each in result.trials] == [
        (0, 64, "ok"),
        (1, 64, "wrong_result"),
        (2, 64, "wrong_result"),
    ]
    assert result.trials[1]["evidence"].startswith("at n=7: out[4] was never written")
    assert result.best.config == tunefarm.best("scale", sizes={"n": 999}).config == {"MODE": 0}
    assert seen[0]["campaign"] == result.campaign


def test_sizes_that_no_shape_spells_out():
    def arguments(side):
        return {"n": side**2, "x": np.ones(side**2, np.float32), "out": np.zeros(side**2, np.float32)}

    result = tune_scale(
        parameters={"MODE": [0, 1]},
        sizes={"side": 4},
        verify_sizes=[{"side": 3}],
        arguments=arguments,
        reference=lambda x: {"out": 2 * x},
        global_size="side**2",
    )
    assert [each["status"] for each in result.trials] == ["ok", "wrong_result"]
    assert tunefarm.best("scale", sizes={"side": 99}).config == {"MODE": 0}


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"constraints": ["MOD < 2"]}, tunefarm.BadInput, "^in .*unknown name 'MOD'"),
        ({"constraints": [lambda: True]}, tunefarm.BadInput, "a constraint is text"),
        ({"reference": None}, tunefarm.BadInput, "nothing says what is right"),
        ({"reference": lambda x: x[1:]}, tunefarm.BadInput, "63 elements of 'out', which has 64"),
        ({"reference": np.ones(64), "verify_sizes": [{"n": 1}]}, tunefarm.BadInput, "must be functions"),
        ({"strategy": "--fresh"}, tunefarm.BadInput, "unknown strategy '--fresh'"),
        ({"reference": lambda y: y}, tunefarm.BadInput, r"those of \['n', 'x', 'out'\]"),
        ({"budgt": 3}, TypeError, "budgt"),
        ({"source": SCALE + "oops", "budget": 1}, tunefarm.TuningFailed, "every variant failed(.|\n)*oops"),
    ],
)
def test_errors_give_their_cause(changes, error, cause):
    with pytest.raises(error, match=cause):
        tune_scale(**changes)


def test_the_program_is_found_or_said_to_be_missing(monkeypatch):
    monkeypatch.delenv("TUNEFARM_BINARY")
    with pytest.raises(tunefarm.TuningFailed, match="nothing"):
        tunefarm.best("nothing")
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(tunefarm.NotInstalled, match="Install the package with pip"):
        tunefarm.best("nothing")
    monkeypatch.setenv("TUNEFARM_BINARY", "/no/where")
    with pytest.raises(tunefarm.NotInstalled, match="/no/where"):
        tunefarm.best("nothing")


def test_the_function_example_keeps_to_its_bound():
    done = subprocess.run([sys.executable, ROOT / "examples/python/column_norms.py"], capture_output=True, text=True)
    assert 'ROWS=4096: it breaks the bound "temporary_bytes <= 2**21"' in done.stdout, done.stderr
    assert tunefarm.best("column_norms").metrics["temporary_bytes"] <= 2**21


def test_a_closure_is_tuned_on_a_lab_and_may_print_or_raise(lab):
    factor = 3

    def triple(grid, HOW):
        print("noise")
        grid *= {"right": factor, "wrong": 2}[HOW]
        return {"time_ms": [1, 1, 1], "rows": len(grid)}

    grid = np.arange(6).reshape(2, 3)
    result = tunefarm.tune_function(
        triple,
        parameters={"HOW": ["right", "wrong", "; rm x"]},
        arguments={"grid": grid},
        reference={"grid": 3 * grid},
        strategy="exhaustive",
        coordinator=True,
        python=sys.executable,
    )
    assert [each["status"] for each in result.trials] == ["ok", "wrong_result", "launch_error"]
    assert result.trials[2]["evidence"].startswith("KeyError: '; rm x'")
    assert result.best.metrics == {"rows": 2}


def test_an_edit_or_another_global_is_measured_anew(monkeypatch, sandbox):
    monkeypatch.syspath_prepend(sandbox)
    Path("mine").mkdir()
    Path("mine/costs.py").write_text("SIGN = 1")
    Path("mine/work.py").write_text(
        "from .costs import SIGN\nTURN = 1\ndef cost(R): return 5 + SIGN * TURN * R\n"
        "def work(R): return {'time_ms': [cost(R)] * 3, 'note': 'text'}"
    )
    module = importlib.import_module("mine.work")

    def winner():
        return tunefarm.tune_function(module.work, parameters={"R": [1, 2]}, no_verify=True).best.config["R"]

    assert winner() == 1
    module.TURN = -1
    assert winner() == 2
    Path("mine/work.py").write_text(Path("mine/work.py").read_text().replace("5 +", "5 -"))
    assert winner() == 1
    with pytest.raises(tunefarm.BadInput, match="takes no 'S'"):
        tunefarm.tune_function(module.work, parameters={"R": [1], "S": [1, 2]}, no_verify=True)


def test_a_script_without_a_guard_is_told_so():
    script = "import tunefarm\ndef f(): pass\ntunefarm.tune_function(f, parameters={}, no_verify=True)"
    Path("unguarded.py").write_text(script)
    done = subprocess.run([sys.executable, "unguarded.py"], capture_output=True, text=True)
    assert "put that under `if __name__" in done.stderr


@pytest.mark.parametrize("on_lab", [False, True])
def test_ctrl_c_stops_the_campaign(request, on_lab):
    if on_lab:
        request.getfixturevalue("lab")
    Path("marks").mkdir(exist_ok=True)
    script = f"""
import pathlib, signal, sys, time, tunefarm
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
began = pathlib.Path("marks/began").resolve()
tunefarm.tune_function(lambda: (began.touch(), time.sleep(999)), parameters={{}}, no_verify=True,
                       coordinator={on_lab}, python=sys.executable, progress=lambda _: pathlib.Path("shown").touch())
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: Path("marks/began").exists() and Path("shown").exists())
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().rstrip().endswith("KeyboardInterrupt")
    if on_lab:
        status = json.loads(subprocess.check_output([TUNEFARM, "status", "--json"]))
        assert status["campaigns"][0]["state"] == "cancelled"


def test_a_winner_says_what_it_was_checked_against_where_the_command_does():
    search = {"best": {"config": {}, "time_ms": 1}, "device": {}, "size": {}}
    searches = [search | {"checked": {"reference": "files"}}, search]
    assert [each.checked for each in tunefarm.Result({"results": searches}).winners] == [{"reference": "files"}, None]
