"""Kernel Tuner's spaces, strategies and objectives, on replays of a cache."""

import itertools
import json
import math
import random
from pathlib import Path

import constraint
import pytest
from kernel_tuner.interface import strategy_map

import tunefarm
from tunefarm._kernel_tuner import tables
from tunefarm._kernel_tuner.space import Space
from tunefarm._kernel_tuner.strategies import Search

SPACE = {"a": [4, 1, 2, 3, 6], "kind": ["x", "it's"], "scale": [0.5, 2.0], "b": [0, 1, 2, 3]}
CONFIGS = [dict(zip(SPACE, values)) for values in itertools.product(*SPACE.values())]
TIMES = random.Random(1).sample(range(1000, 1000 + len(CONFIGS)), len(CONFIGS))


@pytest.fixture(autouse=True)
def cache(sandbox):
    entries = {
        ",".join(map(str, config.values())): config | {"time": time / 1000, "compile_time": 1000, "watts": config["b"]}
        for config, time in zip(CONFIGS, TIMES)
    }
    header = {"device_name": "A card", "kernel_name": "k", "problem_size": 8, "tune_params_keys": list(SPACE)}
    Path("cache.json").write_text(json.dumps(header | {"tune_params": SPACE, "cache": entries}))
    before = Path("cache.json").read_text()
    yield
    assert Path("cache.json").read_text() == before


def simulate(**changes):
    return tunefarm.tune_kernel("k", "", 8, [], SPACE, cache="cache", simulation_mode=True, quiet=True, **changes)


def configs_of(results):
    return [{name: each[name] for name in SPACE} for each in results]


def test_restrictions_of_every_form_leave_the_right_configurations(monkeypatch):
    monkeypatch.setattr(tables, "LONGEST_EXPRESSION", 60)
    restrictions = [
        lambda p: p["a"] % p["b"] != 1,
        lambda b: b > 0,
        "ceil(a * scale) != 2",
        lambda p: '"it\'s", "scale": 2.0, "b": 2' not in json.dumps(p),
        (constraint.MaxSumConstraint(8), ["a", "b"]),
        lambda *values: values != (6, "x", 0.5, 1),
    ]
    wanted = [
        c
        for c in CONFIGS
        if c["b"] > 0 and c["a"] % c["b"] != 1 and math.ceil(c["a"] * c["scale"]) != 2 and c["a"] + c["b"] <= 8
        if list(c.values())[1:] != ["it's", 2.0, 2] and list(c.values()) != [6, "x", 0.5, 1]
    ]
    results, env = simulate(restrictions=restrictions)
    assert sorted(map(str, configs_of(results))) == sorted(map(str, wanted))
    assert env["best_config"]["time"] == min(TIMES[CONFIGS.index(each)] for each in wanted) / 1000


def test_an_error_for_a_valid_configuration_is_raised():
    with pytest.raises(ZeroDivisionError):
        simulate(restrictions=lambda p: p["a"] % p["b"] != 1)


def test_a_function_is_called_only_for_the_parameters_that_it_reads_and_its_table_is_exact():
    calls = []
    space = Space({name: range(50) for name in "abcdefgh"}, lambda p: calls.append(0) or p["c"] < p["f"])
    assert len(calls) == 50 * 50
    assert space.count() == 50**6 * math.comb(50, 2)

    space = Space(SPACE)
    expression = space.number("it", lambda p: 7 * p["a"] ** 2 + len(p["kind"]) - p["scale"])
    assert space.count([f"{expression} == 7 * a**2 + (1 if kind == 'x' else 4) - scale"]) == len(CONFIGS)


@pytest.mark.parametrize("sign", [1, -1])
def test_any_metric_can_be_maximized(sign):
    metrics = {"gain": f"{sign} * time * (watts + 1)"}
    results, env = tunefarm.tune_cache("cache", metrics=metrics, objectives={"gain": True}, quiet=True)
    assert len(results) == len(CONFIGS)
    assert env["best_config"]["gain"] == max(each["gain"] for each in results)


def test_several_objectives_give_their_pareto_front():
    results, env = simulate(objectives={"time": False, "watts": False})
    fastest = [min(each["time"] for each in results if each["watts"] <= watts) for watts in SPACE["b"]]
    assert [each["time"] for each in env["best_config"]] == sorted(set(fastest))
    assert len(env["best_config"]) > 1


def test_every_strategy_of_kernel_tuner_has_a_search():
    for name in strategy_map:
        assert Search(Space(SPACE), name, None).options["strategy"]


def test_options_of_strategies_limit_the_search(caplog):
    results, _ = simulate(strategy="random_sample", strategy_options={"fraction": 0.1})
    assert len(results) == 8
    results, env = simulate(strategy="pso", strategy_options={"time_limit": 5.5, "x0": [6, "x", 2.0, 3], "popsize": 3})
    assert len(results) == 6 and env["simulated_time"] == 6000
    assert configs_of(results)[0] == {"a": 6, "kind": "x", "scale": 2.0, "b": 3}
    assert env["best_config"]["time"] == min(each["time"] for each in results)
    assert "popsize have no effect" in caplog.text
