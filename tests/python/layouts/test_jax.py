"""tunefarm.jax, with the real JAX. No test depends on which candidate is the fastest."""

import json
import re
import runpy
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import ROOT, TUNEFARM
from jax.experimental.layout import Format, Layout, with_layout_constraint

import tunefarm
import tunefarm.jax
from tunefarm.jax import _values
from tunefarm.jax._code import expression_at
from tunefarm.jax._jitted import Jitted
from tunefarm.jax._measuring import note_outcomes, winner_of
from tunefarm.jax._race import Race
from tunefarm.jax._request import Request
from tunefarm.jax._shortlist import _with_entry_layouts
from tunefarm.jax._sites import sites_of

TPU = "sim:tpu-v4"
ROWS, COLUMNS = (0, 1), (1, 0)
NARROW = """\
import jax.numpy as jnp

def narrow(x, p):
    größe = jnp.tanh(x @ p["w"])
    return (größe @
        p["v"]).sum(1, keepdims=True) * größe
"""


def reals(*shape, dtype=np.float32):
    return jnp.asarray(np.random.default_rng(shape).normal(size=shape), dtype)


def orders_of(formats):
    return [each.layout.major_to_minor for each in jax.tree.leaves(formats)]


def assert_close(found, expected):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4), found, expected)


def pasted(layouts):
    names = {}
    exec(layouts.code, names)
    return names


def look_up(table, picks):
    return table[:, picks].T


def test_formats_reach_the_compiled_module_as_objects_and_as_code():
    def forward(x, depth, state):
        for _ in range(depth):
            x = jax.lax.conv(x, state["it's\n"], (1, 1), "SAME")
        return {"features": x, "total": x.sum()}

    arguments = reals(128, 3, 16, 16), 2, {"it's\n": reals(3, 3, 3, 3) / 10, "unused": reals(2, 2)}
    advice = tunefarm.jax.tune(jax.jit(forward, static_argnames="depth"), *arguments, device=TPU)
    best = advice.best
    assert advice.speedup > 1 and "Nothing was run" in advice.report and "is not counted" in advice.report
    asked = best.in_formats[0].layout.major_to_minor, best.out_formats["features"].layout.major_to_minor
    assert (0, 1, 2, 3) not in asked

    function, in_formats = pasted(best)["with_layouts"](forward, *arguments)
    assert in_formats == best.in_formats
    placed = best.place(*arguments)
    for tuned in (best.function, function):
        compiled = tuned.lower(*placed).compile()
        assert (orders_of(compiled.input_formats[0][0])[0], orders_of(compiled.output_formats)[0]) == asked
        assert_close(tuned(*placed), forward(*arguments))


def test_constraints_reach_the_compiled_module_as_objects_and_as_edits():
    Path("model.py").write_text(NARROW, encoding="utf-8")
    narrow = runpy.run_path(str(Path("model.py").resolve()))["narrow"]
    arguments = reals(4096, 200), {"w": reals(200, 3) / 10, "v": reals(3, 5)}
    advice = tunefarm.jax.tune(narrow, *arguments, device=TPU, keep=["x", "p", "result"])
    assert advice.best is advice.default, "no gain is claimed for what XLA could choose itself"
    (layouts,) = advice.candidates
    found = {(each.line, each.expression): each.layout.major_to_minor for each in layouts.constraints}
    assert found[4, 'x @ p["w"]'] == found[5, 'größe @ p["v"]'] == COLUMNS
    assert (4, 'jnp.tanh(x @ p["w"])') not in found, "it inherits its layout"

    lines = NARROW.splitlines()
    for edit in layouts.edits:
        assert Path(edit.file).name == "model.py" and f"# {edit.text}" in layouts.code
        lines[edit.line - 1] = edit.text
    names = pasted(layouts)
    exec("\n".join(lines), names)
    edited, _ = names["with_layouts"](names["narrow"], *arguments)

    def modules_of(function):
        lowered = function.lower(*arguments)
        return re.findall(r"= (\S+) custom-call", lowered.as_text("hlo")), lowered.compile().as_text()

    assert "f32[4096,3]{0,1}" not in modules_of(advice.default.function)[1]
    for tuned in (layouts.function, edited):
        constrained, compiled = modules_of(tuned)
        assert constrained == modules_of(layouts.function)[0] and "f32[4096,3]{0,1}" in compiled
        assert_close(tuned(*arguments), narrow(*arguments))


def test_only_what_an_edit_could_constrain_is_a_site():
    @jax.jit
    def inner(h):
        return jnp.sin(h)

    def function(x):
        a, b = jnp.split(jax.nn.softmax(x), 2)
        a += b
        a = jax.vmap(lambda row: jnp.outer(row, row).sum(0))(inner(a))
        a = jax.lax.fori_loop(0, 3, lambda _, c: c.T.T, a)
        return jax.grad(lambda y: jnp.cos(y).sum())(a), a * 2

    jitted = Jitted(function, [reals(8, 4)])
    sites = sites_of(jitted)
    assert set(map(expression_at, sites)) == {"jax.nn.softmax(x)", "inner(a)", "jnp.sin(h)", "c.T", "c.T.T"}

    tuned = tunefarm.jax.Layouts(jitted, Request(constraints=dict.fromkeys(sites, COLUMNS))).function
    assert tuned.lower(reals(8, 4)).as_text().count("@LayoutConstraint") == len(sites)
    assert_close(tuned(reals(6, 5)), function(reals(6, 5)))


def test_what_is_kept_stays_and_a_donated_argument_shares_its_results_layout():
    def step(state, x):
        return {"narrow": jnp.tanh(state["narrow"] + x)}

    arguments = {"narrow": jax.ShapeDtypeStruct((4096, 3), "float32")}, jax.ShapeDtypeStruct((4096, 3), "float32")
    donating = jax.jit(step, donate_argnums=0)
    best = tunefarm.jax.tune(donating, *arguments, device=TPU, keep="x").best
    assert best.request == Request({0: COLUMNS}, {0: COLUMNS})
    assert "input_output_alias" in best.function.lower(*arguments).compile().as_text()
    kept = tunefarm.jax.tune(donating, *arguments, device=TPU, keep="result['narrow']").best
    assert kept.request == Request({1: COLUMNS})


def test_a_transformation_of_a_jitted_function_is_what_is_tuned():
    gradient, x = jax.grad(jax.jit(lambda x: jnp.sin(x).sum(), donate_argnums=0)), reals(4096, 3)
    for function in (gradient, jax.jit(gradient)):
        best = tunefarm.jax.tune(function, x, device=TPU).best
        assert best.request == Request({0: COLUMNS}, {0: COLUMNS}) and "donate" not in best.code
        assert_close(best.function(*best.place(x)), jnp.cos(x))


def test_the_model_starts_from_the_devices_layouts_and_from_the_users_constraints():
    def advised(module, *flags):
        Path("m.hlo").write_text(module)
        return json.loads(subprocess.check_output([TUNEFARM, "advise", "m.hlo", "--json", *flags]))

    table, picks = reals(64, 512), jnp.arange(256)
    module = jax.jit(look_up).lower(table, picks).as_text("hlo")
    assert advised(module, "--device=cpu")["proposals"][0]["arguments"] == [{"index": 0, "minor_to_major": [0, 1]}]
    relaid = advised(_with_entry_layouts(module, [COLUMNS, (0,), ROWS]), "--device=cpu")
    assert relaid["proposals"] == [] and relaid["time_ms"] < advised(module, "--device=cpu")["time_ms"]

    pinned = jax.jit(lambda x: jnp.sin(with_layout_constraint(x, Layout(COLUMNS)))).lower(table).as_text("hlo")
    assert advised(pinned, "--device=cpu")["proposals"][0]["arguments"] == [{"index": 0, "minor_to_major": [0, 1]}]


def test_the_device_times_the_shortlist_beside_the_default(monkeypatch):
    def function(table, picks, key, scale):
        rows = look_up(table, picks)
        odd = jax.random.split(key), jnp.zeros(2), jnp.log(-scale), picks + 1
        return rows * scale, rows.astype(jnp.bfloat16), rows > 0, odd

    monkeypatch.setenv("TUNEFARM_REDIS", "a store that is left alone")
    arguments = reals(64, 512), jnp.arange(256), jax.random.key(0), 2.0
    advice = tunefarm.jax.tune(jax.jit(function, donate_argnums=1), *arguments)
    expected = function(*arguments)[0]  # This fails if an example was donated.
    assert advice.device == "cpu" and advice.race.details["results"][0]["verified"]
    assert Request({0: COLUMNS}) in [each.request for each in advice.candidates]
    assert all(each.time_ms and not each.failure for each in [advice.default, *advice.candidates])
    assert advice.speedup == pytest.approx(advice.default.time_ms / advice.best.time_ms)
    assert_close(advice.best.function(*advice.best.place(*arguments))[0], expected)


@pytest.mark.parametrize("most_compared", [1 << 22, 100])
def test_a_faster_candidate_that_mixes_up_elements_never_wins(monkeypatch, most_compared):
    """The example is all ones, so only the second set of inputs shows the fault."""
    monkeypatch.setattr(_values, "MOST_COMPARED", most_compared)

    def slow(x):
        return x + 0 * jax.lax.fori_loop(0, 200, lambda _, y: jnp.sin(y), x)

    jitted = Jitted(slow, [jnp.ones((64, 64))])
    racers = [tunefarm.jax.Layouts(jitted, Request()) for _ in range(2)]
    compiled = [jax.jit(each).lower(*jitted.stand_ins).compile() for each in (slow, jnp.transpose)]
    race = Race(jitted, compiled).run(None, None, False)
    note_outcomes(race, racers)
    assert winner_of(race, racers) == (racers[0], 1)
    assert racers[1].failure.startswith("wrong_result")


@pytest.mark.parametrize(("spread", "is_gain"), [(0.01, True), (2.5, False)])
def test_a_gain_within_the_noise_is_not_claimed(spread, is_gain):
    turns = [0, 0]

    def report(candidate):
        turns[candidate] += 1
        return {"time_ms": 10 - candidate + spread * (turns[candidate] % 3 - 1)}

    race = tunefarm.tune_function(report, parameters={"candidate": [0, 1]}, no_verify=True)
    assert race.details["results"][0]["beats_default"] == is_gain


def test_the_example(capsys):
    runpy.run_path(str(ROOT / "examples/layouts/attention.py"))
    assert re.search(r"cache\['keys'\].*def with_layouts.*\(4, 8, 64\)", capsys.readouterr().out, re.DOTALL)


SQUARE = np.ones((4, 4), np.float32)
PLACED = Format(None, jax.sharding.SingleDeviceSharding(jax.devices()[0]))


@pytest.mark.parametrize(
    ("function", "arguments", "options", "cause"),
    [
        ("f", [SQUARE], {}, "expected a function"),
        (jnp.sin, ["text"], {}, "no array"),
        (lambda x: x, [SQUARE], {"keep": "y"}, r"`keep` names 'y'.*\['x', 'result'\]"),
        (jnp.sin, [SQUARE], {"device": "cuda:0"}, "simulated"),
        (jnp.sin, [SQUARE], {"device": "sim:gtx280"}, "layouts are tuned on"),
        (jnp.sin, [jax.ShapeDtypeStruct((4, 4), "float32")], {}, "needs arrays with contents"),
        (jax.jit(jnp.sin, out_shardings=PLACED), [SQUARE], {}, "without them"),
        (lambda x, picks: look_up(x, picks) * jnp.nan, [reals(64, 512), np.arange(256)], {}, "no numbers"),
        (lambda x: jax.debug.print("{}", x), [SQUARE], {}, "side effects"),
    ],
)
def test_bad_input(function, arguments, options, cause):
    with pytest.raises(tunefarm.BadInput, match=cause):
        tunefarm.jax.tune(function, *arguments, **options)


def test_a_model_counts_from_a_row_major_result_also_where_the_function_transposes():
    advice = tunefarm.jax.tune(lambda x: x.T + 1, jax.ShapeDtypeStruct((512, 1024), "float32"), device=TPU)
    assert advice.speedup > 1
