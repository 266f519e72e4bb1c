"""The real compiler for sm_90, beside the interpreter."""

import json
from pathlib import Path

from support import python

KERNEL = """
import json, sys, torch, triton, triton.language as tl
import tunefarm.triton

CONFIGS = [triton.Config({"BLOCK": block, "HOW": "plain"}) for block in (32, 64, 128)]
CONFIGS += [triton.Config({"BLOCK": 256, "HOW": how}) for how in ("raises", "too large")]

@tunefarm.triton.autotune(CONFIGS, ["n"], mode="record", target="sm_90")
@triton.jit
def double(x, y, n, BLOCK: tl.constexpr, HOW: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    factor = 2
    if HOW == "raises":
        for _ in range(n):
            factor = 2.0  # The interpreter lets a loop change a type, and the compiler does not.
    if HOW == "too large":
        first = tl.load(x + tl.zeros((16, 1024), tl.int32))
        factor += 0 * tl.sum(tl.dot(first.to(tl.float32), tl.load(x + tl.zeros((1024, 64), tl.int32))))
    tl.store(y + places, factor * tl.load(x + places, places < n), places < n)

SIZES = (160, 320, 640, 333, 555)  # Triton compiles once for multiples of 16, and once for the others.
if sys.argv[1] == "tune":
    for n in SIZES:
        double[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](torch.randn(n), torch.empty(n), n)
    (result,) = tunefarm.triton.tune_recorded()
    print(json.dumps(result.trials))
else:
    import stub_driver
    stub_driver.activate()
    hits = []
    triton.knobs.compilation.listener = lambda cache_hit, **_: hits.append(cache_hit)
    for n in SIZES:
        for config in CONFIGS[:3]:
            double.fn[(1,)](torch.randn(n), torch.empty(n), n, **config.all_kwargs())
    print(json.dumps(hits))
"""


def test_each_program_is_compiled_once_and_lies_where_triton_looks_for_it(sandbox):
    Path("script.py").write_text(KERNEL)
    cache = {"TRITON_CACHE_DIR": str(sandbox / "cache")}
    trials = json.loads(python("script.py", "tune", **cache).stdout)
    assert len(trials) == 25
    statuses = {(trial["HOW"], trial["status"]) for trial in trials}
    assert statuses == {("plain", "ok"), ("raises", "compile_error"), ("too large", "over_limits")}
    assert len(list(Path("cache").glob("*/double.cubin"))) == 2 * 4
    assert json.loads(python("script.py", "launch", TRITON_INTERPRET="0", **cache).stdout) == [True] * 6
