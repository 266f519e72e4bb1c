import json
import shutil
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
from conftest import ROOT, blocks_of
from support import HERE, evidence_of, python, python_in_sandbox, statuses_of

import kernels
import tunefarm
from tunefarm.triton import autotune

RUN_ALL = """
import json, kernels, torch
for style in kernels.STYLES:
    torch.testing.assert_close(*style(), rtol=2e-2, atol=2e-2)
print(json.dumps([[str(each.best_config), each.result is not None] for each in kernels.STYLES.values()]))
"""


def test_kernels_of_the_usual_styles_are_right_and_a_second_process_tunes_nothing():
    for style, kernel in kernels.STYLES.items():
        kernel.cache.clear()
        torch.testing.assert_close(*style(), rtol=2e-2, atol=2e-2)
        assert {trial["status"] for trial in kernel.result.trials} == {"ok"}, kernel.result.report
        assert list(kernel.cache.values()) == [kernel.best_config]
        assert kernel.result.best.config.items() >= kernel.best_config.kwargs.items()
        assert kernel.result.best.details["verified"]
    assert {trial["BLOCK_M"] for trial in kernels.matmul_kernel.result.trials} == {16, 32}
    assert list(kernels.matmul_kernel.cache) == [(40, 72, 50, *["torch.float16"] * 3)]

    # It could start no campaign, and its kernels lie in another file.
    shutil.copy(HERE / "kernels.py", ".")
    library = Path(shutil.which("tunefarm")).parent / "runtime" / "libtunefarm.so.1"
    second = python("-c", RUN_ALL, TUNEFARM_BINARY="false", TUNEFARM_LIBRARY=str(library))
    assert json.loads(second.stdout) == [[str(each.best_config), False] for each in kernels.STYLES.values()]


@triton.jit
def troubled(x, y, n, HOW: tl.constexpr, BLOCK: tl.constexpr):
    for start in range(0, n // 2 if HOW == "skips half" else n, BLOCK):
        places = start + tl.arange(0, BLOCK)
        values = tl.load(x + places, HOW == "reads past" or places < n)
        tl.store(y + places, (3 if HOW == "wrong" else 2) * values, HOW == "writes past" or places < n)
        if HOW == "spoils input":
            tl.store(x + places, values + 1, places < n)
    if HOW == "faults":
        tl.store(y + (1 << 44), 0.0)
    if HOW == "asserts":
        tl.static_assert(False, "this cannot be compiled")
    while HOW == "hangs":
        tl.store(y, 0.0)


def tune_troubled(hows, y=None, **options):
    """The troubled configurations have large blocks, and so are the fastest."""
    configs = [triton.Config({"HOW": how, "BLOCK": 512}) for how in hows]
    configs += [triton.Config({"HOW": f"right {block}", "BLOCK": block}) for block in (16, 32, 64)]
    kernel = autotune(configs, ["n"], **options)(troubled)
    x = kernels.random(1000)
    before, y = x.clone(), torch.empty(1000) if y is None else y
    kernel[(1,)](x, y, 1000)
    assert torch.equal(y, 2 * before) and torch.equal(x, before)
    assert kernel.best_config.kwargs["HOW"].startswith("right")
    return kernel.result


def test_a_wrong_faulting_or_hanging_configuration_costs_one_trial():
    wrong = ["wrong", "writes past", "spoils input"]
    result = tune_troubled([*wrong, "faults", "asserts", "hangs"], timeout=2)
    statuses = statuses_of(result, "HOW")
    assert len(result.trials) == 9
    assert [statuses[how] for how in wrong] == ["wrong_result"] * 3
    assert (statuses["faults"], statuses["asserts"], statuses["hangs"]) == ("crash", "launch_error", "timeout")
    assert "writes outside 'y'" in evidence_of(result, "HOW")["writes past"]


def test_skipped_work_shows_though_the_output_is_right_already():
    result = tune_troubled(["skips half"], y=2 * kernels.random(1000))
    assert statuses_of(result, "HOW")["skips half"] == "wrong_result"


@pytest.mark.parametrize("right_already", [32, 64])
def test_skipped_work_shows_in_integers_too(right_already):
    @triton.jit
    def triple(x, y, FIRST: tl.constexpr, BLOCK: tl.constexpr):
        for start in range(FIRST, 64, BLOCK):
            places = start + tl.arange(0, BLOCK)
            tl.store(y + places, 3 * tl.load(x + places))

    configs = [triton.Config({"FIRST": first, "BLOCK": block}) for first, block in ((32, 32), (0, 2), (0, 4), (0, 8))]
    kernel = autotune(configs, [])(triple)
    x = torch.arange(1, 65)
    kernel[(1,)](x, torch.where(x <= right_already, 3 * x, 7))
    assert kernel.best_config.kwargs["FIRST"] == 0
    assert "wrong_result" in kernel.result.report


def test_a_read_past_a_tensor_loses():
    assert "touches memory after a tensor" in tune_troubled(["reads past"]).report


def test_a_reference_overrules_the_majority():
    @triton.jit
    def scale(x, y, FACTOR: tl.constexpr, COPY: tl.constexpr):
        tl.store(y + tl.arange(0, 8), FACTOR * tl.load(x + tl.arange(0, 8)))

    configs = [triton.Config({"FACTOR": factor, "COPY": copy}) for copy, factor in enumerate((3, 3, 3, 2))]
    kernel = autotune(configs, [], reference=lambda x: 2 * x)(scale)
    kernel[(1,)](kernels.random(8), torch.empty(8))
    assert kernel.best_config.kwargs["FACTOR"] == 2
    assert kernel.result.best.checked["reference"] == "independent"

    with pytest.raises(tunefarm.TunefarmError, match="the configurations disagree.*Give a `reference`"):
        autotune(configs[2:], [])(scale)[(1,)](kernels.random(8), torch.empty(8))


@triton.jit
def gather(table, places, out, n, BLOCK: tl.constexpr, UNROLL: tl.constexpr):
    own = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + own, tl.load(table + tl.load(places + own, own < n, 0)), own < n)


def test_a_space_with_constraints_and_a_table_of_gigabytes_with_its_indices():
    kernel = autotune(
        key=["n"],
        parameters={"BLOCK": [16, 64, 256, 1024], "UNROLL": [1, 2], "num_warps": [2, 4]},
        constraints=["BLOCK // num_warps >= 8", "BLOCK <= 2 * n", lambda UNROLL, num_warps: UNROLL * num_warps == 4],
        budget=3,
    )(gather)
    table = torch.empty(3 << 28, dtype=torch.bfloat16)  # Its pages are not touched here.
    places = torch.arange(200) * 4_000_000
    table[places] = torch.arange(200.0).bfloat16()
    out = torch.empty(200, dtype=torch.bfloat16)
    kernel[lambda meta: (triton.cdiv(200, meta["BLOCK"]),)](table, places, out, 200)
    assert torch.equal(out, table[places])
    tried = {(trial["BLOCK"], trial["UNROLL"], trial["num_warps"]) for trial in kernel.result.trials}
    assert len(tried) == 3 and tried < {(16, 2, 2), (64, 2, 2), (64, 1, 4), (256, 2, 2), (256, 1, 4)}
    assert kernel.result.best.checked["inputs"]["places"] == "the caller's values"
    assert sum(each.stat().st_size for each in Path("tunefarm").rglob("*") if each.is_file()) < 4 << 20


def test_a_worker_has_the_callers_types_strides_alignment_and_aliasing():
    @triton.jit
    def copy(source, target, narrow, BLOCK: tl.constexpr):
        tl.store(target + tl.arange(0, 4), tl.load(source + 2 * tl.arange(0, 4)))

    def check_layout(arguments, reset_only=False):
        source, target, narrow = (arguments[name] for name in ("source", "target", "narrow"))
        assert source.stride() == (2,) and source.data_ptr() % 16 == 4
        assert target.data_ptr() - source.data_ptr() == 36 and narrow.dtype == torch.float8_e4m3fn

    kernel = autotune([triton.Config({"BLOCK": block}) for block in (1, 2)], [], pre_hook=check_layout)(copy)
    whole = torch.arange(16.0)
    kernel[(1,)](whole[1:9:2], whole[10:], torch.ones(4).to(torch.float8_e4m3fn))
    assert whole[10:].tolist() == [1, 3, 5, 7, 14, 15]
    assert [trial["status"] for trial in kernel.result.trials] == ["ok", "ok"]


LIBRARY = """
import triton, triton.language as tl
from . import helpers

@triton.autotune([triton.Config({"BLOCK": block}) for block in (4, 8)], ["n"])
@triton.jit
def shift(x, n, BLOCK: tl.constexpr):
    for start in range(0, n, BLOCK):
        places = start + tl.arange(0, BLOCK)
        tl.store(x + places, helpers.plus(tl.load(x + places)))
"""
SCRIPT = """
import os, sys
os.environ["TRITON_INTERPRET"] = "1"
import torch
from library.operators import shift
x = torch.zeros(16)
shift[(1,)](x, 16)
print(sys.argv[1], x[0].item(), shift.result is not None)
"""


def test_a_library_is_tuned_unedited_and_again_when_what_its_kernel_calls_has_changed():
    Path("library").mkdir()
    Path("library/__init__.py").touch()
    Path("library/operators.py").write_text(LIBRARY)
    Path("script.py").write_text(SCRIPT)
    helpers = "import triton, triton.language as tl\n@triton.jit\ndef plus(x):\n    return x + {}\n"
    seen = []
    for amount in (1, 20, 1):
        Path("library/helpers.py").write_text(helpers.format(amount))
        seen.append(python("-m", "tunefarm.triton", "script.py", "--word", TRITON_INTERPRET="0").stdout.strip())
    assert seen == ["--word 1.0 True", "--word 20.0 True", "--word 1.0 False"]


def test_a_kernel_in_a_notebooks_cell():
    import linecache

    cell = """
@autotune([triton.Config({"BLOCK": block}) for block in (4, 8)], [])
@triton.jit
def ones(x, BLOCK: tl.constexpr):
    tl.store(x + tl.arange(0, 4), 1.0)
"""
    linecache.cache["<cell 1>"] = (len(cell), None, cell.splitlines(keepends=True), "<cell 1>")
    scope = {"autotune": autotune, "triton": triton, "tl": tl, "__name__": "__main__"}
    exec(compile(cell, "<cell 1>", "exec"), scope)
    scope["ones"][(1,)](torch.zeros(4))
    assert [trial["status"] for trial in scope["ones"].result.trials] == ["ok", "ok"]


def test_mistakes_are_named_at_once(monkeypatch):
    configs = [triton.Config({"BLOCK": block, "UNROLL": 1}) for block in (16, 32)]
    x, places = torch.zeros(16), torch.arange(16)
    monkeypatch.setenv("TUNEFARM_BINARY", "false")  # No campaign could start.
    mistakes = {
        "this is a Triton kernel": lambda: tunefarm.tune(gather, parameters={}, arguments={}),
        "decorate it with tunefarm.triton.autotune": lambda: tunefarm.tune_function(gather, parameters={}),
        "goes above @triton.jit": lambda: autotune(configs, [])(lambda: None),
        "two autotune decorators": lambda: autotune(configs, [])(autotune(configs, [])(gather)),
        "`reset_to_zero` names 'output'": lambda: autotune(configs, [], reset_to_zero=["output"])(gather),
        "and not 'tuning'": lambda: autotune(configs, [], mode="tuning"),
        "the argument 'n' cannot travel": lambda: autotune(configs, [])(gather)[(1,)](x, places, x, (i for i in x)),
        "'table' cannot travel: it is an address": lambda: autotune(configs, [])(gather)[(1,)](
            x.data_ptr(), places, x, 1
        ),
        "gets BLOCK from its call and": lambda: autotune(configs, [])(gather)[(1,)](x, places, x, 16, BLOCK=4),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(tunefarm.BadInput, match=message):
            mistake()


def test_the_manuals_examples_run():
    add, _, operator = blocks_of("docs/triton.md", "python")
    Path("manual.py").write_text(add + operator)
    assert python("manual.py").stdout.splitlines()[0].startswith("BLOCK: 2048")
    printed = python_in_sandbox(ROOT / "examples/triton/matmul.py").stdout
    assert "Checked against an independent reference" in printed
