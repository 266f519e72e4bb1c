"""The example that tunes a mixture-of-experts product, and the files that a Triton kernel gives vLLM and SGLang."""

import json
import runpy
import subprocess
from pathlib import Path

import pytest
import torch
import triton
from support import HERE, python_in_sandbox

from tunefarm.triton import autotune

EXAMPLE = HERE.parents[2] / "examples" / "triton" / "moe.py"
moe = runpy.run_path(str(EXAMPLE))


def tunefarm(*words):
    return json.loads(subprocess.run(["tunefarm", *words, "--json"], capture_output=True, check=True).stdout)


def config_of(rows, group, **more):
    return triton.Config({"BLOCK_SIZE_M": rows, "BLOCK_SIZE_N": 32, "BLOCK_SIZE_K": 64, "GROUP_SIZE_M": group} | more)


@pytest.mark.parametrize("batch_size, rows, group", [(1, 16, 1), (45, 16, 4), (45, 64, 16)])
def test_its_kernel_is_right(batch_size, rows, group):
    weights = torch.randn(5, 80, 72, dtype=torch.float16) / 8
    tokens, chosen_experts = moe["random_batch"](batch_size, weights)
    kernel = autotune([config_of(rows, group)], key=["M"])(moe["expert_product"])
    expected = torch.einsum("mk,mcnk->mcn", tokens.float(), weights[chosen_experts].float())
    found = moe["multiply"](kernel, tokens, weights, chosen_experts)
    torch.testing.assert_close(found.float(), expected.flatten(0, 1), rtol=1e-2, atol=1e-2)


def test_it_tunes_in_one_campaign_and_writes_the_winners():
    Path("start.json").write_text(json.dumps({"1": {"BLOCK_SIZE_M": 16, "GROUP_SIZE_M": 16}}))
    printed = python_in_sandbox(EXAMPLE, "--small", "--start-from", "start.json").stdout
    assert "| geometric mean |" in printed

    profiles = tunefarm("profiles")["profiles"]
    assert len({profile["campaign"] for profile in profiles}) == 1
    winners = {str(profile["size"]["M"]): profile["config"] for profile in profiles}
    assert winners.keys() == {"1", "16", "48"}
    (file,) = Path("tuned").glob("E=3,N=40,device_name=*.json")
    assert json.loads(file.read_text()) == {"triton_version": triton.__version__} | winners

    (exported,) = tunefarm("export", profiles[0]["problem"], "--format", "sglang", "-o", "sglang")["files"]
    assert Path(exported["file"]).parent == Path("sglang/configs", "triton_" + triton.__version__.replace(".", "_"))
    assert all(row["speedup"] >= 1 for row in exported["batch_sizes"])


def test_a_parameter_that_the_winner_does_not_set_is_not_written():
    capped = triton.Config(config_of(16, 1).kwargs, maxnreg=128)
    kernel = autotune([config_of(32, 1), capped], key=["M", "E", "N", "K"])(moe["expert_product"])
    weights = torch.randn(2, 32, 64, dtype=torch.float16) / 8
    tokens, chosen_experts = moe["random_batch"](4, weights)
    moe["multiply"](kernel, tokens, weights, chosen_experts)

    problem = tunefarm("profiles")["profiles"][0]["problem"]
    tunefarm("pin", problem, "--config", "BLOCK_SIZE_M=32,maxnreg=default")
    (exported,) = tunefarm("export", problem, "--format", "vllm", "-o", "tuned")["files"]
    written = json.loads(Path(exported["file"]).read_text())["4"]
    assert written == config_of(32, 1).kwargs | {"num_warps": 4, "num_stages": 3}
