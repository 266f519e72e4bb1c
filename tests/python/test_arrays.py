"""How a caller's arrays reach a function, and the second set of contents that is made of them."""

import logging

import numpy as np
import pytest
import tomllib

import tunefarm
from tunefarm import _arguments, _problem
from tunefarm._kernel_tuner import measurement

GRID = np.arange(1, 49, dtype=np.float32).reshape(6, 8)
COPY = (
    "__kernel void copy(__global const float* x, __global float* out) { out[get_global_id(0)] = x[get_global_id(0)]; }"
)


def statuses(function, ways, arguments, reference):
    result = tunefarm.tune_function(
        function, parameters={"WAY": ways}, arguments=arguments, reference=reference, strategy="exhaustive", workers=1
    )
    return [each["status"] for each in result.trials], result


def test_a_function_sees_the_callers_strides():
    inputs = {
        "stepped": GRID.repeat(2, axis=1)[:, ::2],
        "turned": np.asfortranarray(GRID),
        "backward": GRID.copy()[::-1, ::-1],
        "broadcast": np.broadcast_to(GRID[0].copy(), (6, 8)),
        "imaginary": (1j * GRID.T.copy()).T,
        "mask": (GRID > 9)[::-1],
    }
    arguments = inputs | {"empty": GRID[:0], "out": np.zeros((8, 12), np.float32).T[::-2]}
    strides = {name: array.strides for name, array in arguments.items() if array.size}

    def total(stepped, turned, backward, broadcast, imaginary, mask, **_):
        return {"out": stepped + 2 * turned + 3 * backward + broadcast + imaginary.imag * mask}

    def add(WAY, **arrays):
        assert {name: arrays[name].strides for name in strides} == strides
        arrays["out"][...] = total(**arrays)["out"]

    assert statuses(add, [0], arguments, total)[0] == ["ok"]


def test_an_array_that_is_given_twice_stays_one():
    def reverse(x, out, WAY):
        assert x is out
        source = x.copy() if WAY == "copies" else x
        for i in range(len(x)):
            out[i] = source[-1 - i]

    x = GRID[0].copy()
    found, _ = statuses(reverse, ["copies", "in place"], {"x": x, "out": x}, {"out": x[::-1].copy()})
    assert found == ["ok", "wrong_result"]
    assert x.tolist() == GRID[0].tolist()


def test_overlapping_views_share_memory_and_the_rest_of_an_input_must_stay():
    def shift(x, out, WAY):
        for i in range(len(x)) if WAY == "forward" else reversed(range(len(x))):
            out[i] = x[i]
        if WAY == "scribbles":
            x[0] = -1

    memory = GRID.ravel().copy()
    arguments = {"x": memory[:-1], "out": memory[1:]}
    found, result = statuses(shift, ["backward", "forward", "scribbles"], arguments, lambda x: {"out": x})
    assert found == ["ok", "wrong_result", "wrong_result"]
    assert "the read-only input 'x' was changed" in result.trials[2]["evidence"]


@pytest.fixture
def written(monkeypatch):
    """Returns the problem that a call would tune, with arrays in place of the names of its files."""

    class Written(Exception):
        pass

    def read(path, *_):
        problem = tomllib.loads(path.read_text())
        for key in ("expected", "second_inputs", "second_expected"):
            for name, file in problem["verify"].get(key, {}).items():
                problem["verify"][key][name] = np.load(path.parent / file.replace("{problem_x}", "8"))
        raise Written(problem)

    def problem_of(tune, *arguments, **keywords):
        with pytest.raises(Written) as raised:
            tune(*arguments, **keywords)
        return raised.value.args[0]

    for module in (_problem, measurement):
        monkeypatch.setattr(module, "run_campaign", read)
    return problem_of


def function_problem(written, arguments, reference, **more):
    return written(
        tunefarm.tune_function, lambda: None, parameters={}, arguments=arguments, reference=reference, **more
    )


def test_the_reference_judges_a_second_set_of_reals_of_the_same_kind(written):
    x = np.random.default_rng(5).normal(size=9000)
    x[:3] = 0, np.inf, np.nan
    whole = np.arange(1.0, 9001)
    arguments = {"x": x, "whole": whole, "kept": tunefarm.Keep(whole / 7), "captured": whole / 3}
    arguments |= {"index": np.arange(9000), "out": tunefarm.Output(9000, np.float64)}

    def reference(x, whole, kept, index):
        return x[index] + whole + kept + arguments["captured"]

    problem = function_problem(written, arguments, reference, constant=["out"])
    second = problem["verify"]["second_inputs"]
    assert list(second) == ["x", "whole"]
    np.testing.assert_array_equal(second["x"][:3], x[:3])
    assert (second["x"][3:] != x[3:]).mean() > 0.99
    assert x[3:].min() <= second["x"][3:].min() and second["x"][3:].max() <= x[3:].max()
    assert second["x"][3:].std() == pytest.approx(0.7, abs=0.1)
    assert set(second["whole"]) <= set(whole)
    wanted = reference(**second, kept=whole / 7, index=arguments["index"])
    np.testing.assert_array_equal(problem["verify"]["second_expected"]["out"], wanted)
    assert [name for name, table in problem["arguments"].items() if table.get("keep")] == ["kept"]
    assert problem["verify"]["constant"] == ["out"]
    again = function_problem(written, arguments, reference)
    np.testing.assert_array_equal(again["verify"]["second_inputs"]["x"], second["x"])


def second_set_of(written, x, reference):
    want = reference(x)
    verify = function_problem(written, {"x": x, "out": tunefarm.Output(want.shape, want.dtype)}, reference)["verify"]
    return verify["second_inputs"]["x"].reshape(x.shape)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("kind", ["uniform", "skewed", "bytes", "signed", "permutation"])
def test_second_inputs_have_another_minimum_maximum_and_mean_within_the_range(written, kind, dtype):
    generator = np.random.default_rng(0)
    x = {
        "uniform": generator.uniform(1, 2, 100_000),
        "skewed": np.linspace(0, 1, 100_000) ** 4 + 0.01,
        "bytes": generator.integers(1, 256, 10_000),
        "signed": generator.choice([*range(-50, 0), *range(1, 51)], 10_000),
        "permutation": generator.permutation(500) + 1,
    }[kind].astype(dtype)
    second = second_set_of(written, x, lambda x: x.max(keepdims=True))
    assert x.min() < second.min() and second.max() < x.max() and second.all()
    assert abs(second.mean(dtype=float) - x.mean(dtype=float)) > 0.02 * np.ptp(x)


@pytest.mark.parametrize("step", [1, 2**-23, 1e-3])
def test_distinct_values_stay_distinct(written, step):
    x = (1 + step * np.random.default_rng(0).permutation(2000)).astype(np.float32)
    second = second_set_of(written, x, lambda x: np.argsort(x))
    assert np.unique(second).size == x.size and x.min() <= second.min() and second.max() <= x.max()


def test_zeros_move_only_where_the_outputs_would_be_the_same(written):
    x = np.maximum(np.random.default_rng(0).normal(size=100), 0)
    assert np.flatnonzero(second_set_of(written, x, lambda x: 2 * x)).tolist() == np.flatnonzero(x).tolist()
    assert np.flatnonzero(second_set_of(written, x, lambda x: np.flatnonzero(x))).tolist() != np.flatnonzero(x).tolist()


def test_a_dominant_diagonal_stays_so(written):
    x = np.random.default_rng(0).random((40, 40)) + 50 * np.eye(40)
    second = second_set_of(written, x, lambda x: np.linalg.inv(x))
    assert (second != x).all() and (2 * np.diag(second) > second.sum(axis=1)).all()


def test_second_inputs_keep_overlaps_and_broadcasts(written):
    memory = np.linspace(1, 2, 49)
    arguments = {"x": memory[:-1], "rows": np.broadcast_to(np.linspace(1, 2, 8), (6, 8)), "out": memory[1:]}
    second = function_problem(written, arguments, lambda x, rows: {"out": x + rows.ravel()})["verify"]["second_inputs"]
    assert second["x"][1:].tolist() == second["out"][:-1].tolist()
    assert second["rows"].tolist() == second["rows"][:8].tolist() * 6


@pytest.mark.parametrize("cause", ["positive definite", "no longer finite", "size limit"])
def test_second_inputs_are_left_out_with_a_warning(written, monkeypatch, caplog, cause):
    x = np.minimum.outer(np.arange(1.0, 41), np.arange(1.0, 41))
    references = {
        "positive definite": lambda x: np.linalg.cholesky(x),
        "no longer finite": lambda x: x * np.log(np.diff(np.diag(x)).min()),
        "size limit": lambda x: x,
    }
    if cause == "size limit":
        monkeypatch.setattr(_arguments, "MOST_BYTES", 3 * x.nbytes)
    problem = function_problem(written, {"x": x, "out": tunefarm.Output(x.shape)}, references[cause])
    assert "second_inputs" not in problem["verify"] and "second_expected" not in problem["verify"]
    assert problem["arguments"]["x"].get("keep", False) == (cause != "size limit")
    assert cause in caplog.text


def test_a_kernel_gets_second_inputs_and_may_allow_a_finding(written):
    arguments = {"x": GRID, "out": tunefarm.Output(48)}
    verify = written(
        tunefarm.tune, COPY, parameters={}, arguments=arguments, reference=lambda x: x, global_size=48, allow=["race"]
    )["verify"]
    assert verify["second_expected"]["out"].tolist() == verify["second_inputs"]["x"].tolist() != GRID.ravel().tolist()
    assert verify["allow"] == ["race"]


@pytest.mark.parametrize(
    ("before", "answer", "constant"), [(0, 1, []), (1, 1, ["argument_1"]), (1, 1e-8, ["argument_1"])]
)
def test_a_kernel_tuner_script_whose_answer_proves_nothing_is_declared_so(written, caplog, before, answer, constant):
    x = GRID[0] * answer
    problem = written(tunefarm.tune_kernel, "copy", COPY, 8, [tunefarm.Keep(x), GRID[0] * before], {}, answer=[None, x])
    assert problem["verify"]["constant"] == constant
    assert problem["arguments"]["argument_0"]["keep"]
    assert [each.levelno for each in caplog.records] == [logging.WARNING] * len(constant)
