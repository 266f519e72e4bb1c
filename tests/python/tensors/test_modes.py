"""Recording, tuning on a lab, and serving."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton
from conftest import TUNEFARM, free_port
from support import python

import kernels
import tunefarm
import tunefarm.triton

RECORD = """
import kernels, torch
for n in (1000, 4000, 16000):
    torch.testing.assert_close(*kernels.update(n))
torch.testing.assert_close(*kernels.softmax())
assert kernels.update_kernel.result is None
"""
SERVE = """
import json, sys, kernels, torch
started = []
STARTS = ("subprocess.", "os.fork", "os.posix_spawn", "socket.")
sys.addaudithook(lambda event, _: event.startswith(STARTS) and started.append(event))
chosen = {}
for n in (1000, 4000, 16000, 10, 9000, 100000):
    torch.testing.assert_close(*kernels.update(n))
    chosen[n] = kernels.update_kernel.best_config.kwargs["BLOCK"]
torch.testing.assert_close(*kernels.matmul())
assert not started, started
print(json.dumps(chosen))
"""


def test_calls_are_recorded_tuned_on_a_lab_exported_and_served_without_a_store(start, sandbox, monkeypatch):
    python("-c", RECORD, TUNEFARM_MODE="record", TUNEFARM_CALLS="calls")
    assert not Path("tunefarm").exists()

    start("active at", "coordinator", "--listen", f"tcp://127.0.0.1:{free_port()}")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("TUNEFARM_LANDLOCK_VERSION", "2")  # The oldest sandbox denies the most.
    for _ in range(2):
        start("working for", "worker", "--allow-commands", "--device=command", "--workers=1")
    subprocess.run([TUNEFARM, "invite", "me", "--role=submitter", "--output=me.invitation"], check=True)
    words = ["--tune", "calls", "--invitation", "me.invitation", "--data-dir", "far"]
    assert python("-m", "tunefarm.triton", *words).stdout.count("winner") >= 4
    assert len(json.loads(subprocess.check_output([TUNEFARM, "status", "--json"]))["campaigns"]) == 2
    subprocess.run([TUNEFARM, "export", "--invitation=me.invitation", "--output=winners.json"], check=True)

    # The new environment has the bundle and the library, and no program or store.
    Path("bare").mkdir()
    library = shutil.copy(Path(TUNEFARM).parent / "runtime" / "libtunefarm.so.1", sandbox / "bare")
    bare = {"XDG_DATA_HOME": "bare", "TUNEFARM_BINARY": "false", "TUNEFARM_LIBRARY": str(library)}
    served = [python("-c", SERVE, TUNEFARM_MODE="serve", TUNEFARM_BUNDLE="winners.json", **bare) for _ in range(2)]
    assert served[0].stdout == served[1].stdout
    assert os.listdir("bare") == ["libtunefarm.so.1"]
    assert served[0].stderr.count("runs untuned") == 1 and "matmul_kernel" in served[0].stderr

    (name,) = (each.name for each in Path("calls").glob("update_kernel-*"))
    for n, block in json.loads(served[0].stdout).items():
        assert tunefarm.best(name, sizes={"n": int(n)}, coordinator="me.invitation").config["BLOCK"] == block != 64


def new_update_kernel(**settings):
    return tunefarm.triton.autotune(kernels.update_kernel.configs, ["n"], **settings)(kernels.update_kernel.fn)


def block_chosen_by(kernel, n, device="cpu"):
    tensors = torch.ones(2, n, device=device)
    kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](*tensors, 0.5, n)
    return kernel.best_config.kwargs["BLOCK"] if device == "cpu" else None


def test_the_data_folder_serves_what_was_tuned_and_then_pinned():
    recorder = new_update_kernel(mode="record")
    for n in (8000, 16000):
        block_chosen_by(recorder, n, "meta")
    (result,) = tunefarm.triton.tune_recorded()
    assert [each.config["BLOCK"] for each in result.winners] == [1024, 1024]
    assert block_chosen_by(new_update_kernel(mode="serve"), 12000) == 1024

    (answers,) = Path("tunefarm/answers").iterdir()
    subprocess.run([TUNEFARM, "pin", answers.stem, "--size=n=8000", "--config=BLOCK=256"], check=True)
    shutil.copytree("tunefarm/answers", "later/answers")  # This process has read the first folder already.
    kernel = new_update_kernel(data_dir="later")
    assert (block_chosen_by(kernel, 8000), block_chosen_by(kernel, 16000), kernel.result) == (256, 1024, None)


def test_a_call_with_an_empty_grid_leaves_the_tuning_to_a_later_one():
    kernel = new_update_kernel()
    x, y = torch.ones(2, 2000)
    kernel[(0,)](x, y, 0.5, 2000)
    assert (kernel.result, kernel.cache) == (None, {})
    block_chosen_by(kernel, 2000)
    assert len(kernel.result.trials) == 3


def test_a_damaged_or_missing_bundle_is_named():
    Path("damaged.json").write_text('{"format": "tunefarm bundle", ')
    for bundle in ("damaged.json", "missing.json"):
        with pytest.raises(tunefarm.BadInput, match=bundle):
            block_chosen_by(new_update_kernel(mode="serve", bundle=bundle), 100)


COMPILED = """
import json, kernels, torch, torch.utils._triton, triton
torch.utils._triton.has_triton = lambda: True  # PyTorch would look for a GPU.
from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table

def note_configs(graph, inputs):
    for node in graph.graph.nodes:
        if "kernel_idx" in node.kwargs:
            found.append([each.kwargs for each in kernel_side_table.get_kernel(node.kwargs["kernel_idx"]).configs])
    return lambda *arguments: ()

def update(x, y):
    kernels.update_kernel[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, y, 0.5, x.numel())

def matmul(a, b, c):
    grid = lambda meta: (triton.cdiv(40, meta["BLOCK_M"]), triton.cdiv(72, meta["BLOCK_N"]))
    kernels.matmul_kernel[grid](a, b, c, 40, 72, 50, ACTIVATION="leaky_relu")

def softmax(x, y):
    kernels.softmax_kernel[lambda meta: (triton.cdiv(10, meta["ROWS"]),)](x, y, 10, 100)

found = []
for function, shapes, dtype, dynamic in [
    (update, [(8000,)] * 2, torch.float32, False),
    (update, [(9000,)] * 2, torch.float32, True),
    (matmul, [(40, 50), (50, 72), (40, 72)], torch.float16, False),
    (softmax, [(10, 100)] * 2, torch.float32, False),
]:
    compiled = torch.compile(function, backend=note_configs, fullgraph=True, dynamic=dynamic)
    compiled(*(torch.ones(each, dtype=dtype) for each in shapes))
print(json.dumps(found))
"""


def test_torch_compile_gets_the_winner_alone():
    tuned = [kernels.update_kernel, kernels.matmul_kernel, kernels.softmax_kernel]
    for kernel in tuned:
        kernel.cache.clear()
    kernels.update(8000), kernels.matmul(), kernels.softmax()
    update, matmul, softmax = (each.best_config.kwargs for each in tuned)
    found = json.loads(python("-c", COMPILED, TUNEFARM_MODE="serve", TRITON_INTERPRET="0").stdout)
    assert found == [[update], [update], [matmul], [softmax | {"WIDTH": 128}]]
