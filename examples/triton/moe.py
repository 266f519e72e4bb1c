"""Tunes the first product of a mixture-of-experts layer at vLLM's 18 batch sizes, and writes vLLM's file for it.

python moe.py [--experts 8] [--intermediate 14336] [--hidden 4096] [--output tuned]
TRITON_INTERPRET=1 python moe.py --small     # without a GPU
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import torch
import triton
import triton.language as tl

from tunefarm.triton import autotune, configure, tune_recorded

BATCH_SIZES = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 1536, 2048, 3072, 4096)
EXPERTS_PER_TOKEN = 2
# The first values are the default, against which the table gives speed-ups.
SPACE = {
    "BLOCK_SIZE_M": [64, 16, 32, 128, 256],
    "BLOCK_SIZE_N": [64, 32, 128, 256],
    "BLOCK_SIZE_K": [64, 128, 256],
    "GROUP_SIZE_M": [1, 16, 32, 64],
    "num_warps": [4, 8],
    "num_stages": [3, 2, 4, 5],
}
SMALL_SPACE = {name: values[:1] for name, values in SPACE.items()} | {"BLOCK_SIZE_M": [64, 16], "GROUP_SIZE_M": [1, 16]}


@triton.jit
def expert_product(
    tokens,  # [M, K]
    weights,  # [E, 2 * N, K], with the gate's rows and then the up projection's
    out,  # [M * TOP_K, 2 * N], with a row for each of a token's choices
    choices,  # the rows of `out`, sorted by expert
    bounds,  # [E + 1], where each expert's choices begin
    M,
    E: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    TOP_K: tl.constexpr,
    BLOCK_SIZE_M: tl.constexpr,
    BLOCK_SIZE_N: tl.constexpr,
    BLOCK_SIZE_K: tl.constexpr,
    GROUP_SIZE_M: tl.constexpr,
):
    # Neighbouring programs take GROUP_SIZE_M row tiles of one column, and so share its weights in the cache.
    column_tiles = tl.cdiv(2 * N, BLOCK_SIZE_N)
    row_tiles = tl.num_programs(0) // column_tiles
    program = tl.program_id(0)
    row_tile, column_tile = tl.swizzle2d(
        program // column_tiles, program % column_tiles, row_tiles, column_tiles, GROUP_SIZE_M
    )

    # Each expert's choices fill whole tiles, so a running count of tiles tells whose this one is.
    experts = tl.arange(0, triton.next_power_of_2(E))
    counts = tl.load(bounds + experts + 1, experts < E, 0) - tl.load(bounds + experts, experts < E, 0)
    tiles = tl.cdiv(counts, BLOCK_SIZE_M)
    is_earlier = tl.cumsum(tiles, 0) <= row_tile
    expert = tl.sum(is_earlier.to(tl.int32))
    if expert >= E:
        return
    own_tile = row_tile - tl.sum(tl.where(is_earlier, tiles, 0))
    places = tl.load(bounds + expert) + own_tile * BLOCK_SIZE_M + tl.arange(0, BLOCK_SIZE_M)
    is_row = places < tl.load(bounds + expert + 1)
    rows = tl.load(choices + places, is_row, 0).to(tl.int64)
    columns = column_tile * BLOCK_SIZE_N + tl.arange(0, BLOCK_SIZE_N)
    is_column = columns < 2 * N

    token_rows = tokens + (rows // TOP_K * K)[:, None]
    weight_columns = weights + ((expert.to(tl.int64) * 2 * N + columns) * K)[None, :]
    total = tl.zeros((BLOCK_SIZE_M, BLOCK_SIZE_N), tl.float32)
    for start in range(0, K, BLOCK_SIZE_K):
        depths = start + tl.arange(0, BLOCK_SIZE_K)
        left = tl.load(token_rows + depths[None, :], is_row[:, None] & (depths < K)[None, :], 0.0)
        right = tl.load(weight_columns + depths[:, None], (depths < K)[:, None] & is_column[None, :], 0.0)
        total = tl.dot(left, right, total)
    tl.store(out + rows[:, None] * 2 * N + columns[None, :], total, is_row[:, None] & is_column[None, :])


def multiply(kernel, tokens, weights, chosen_experts):
    """Returns each token times the weights of each expert that it has chosen."""
    (batch_size, hidden), (experts, width, _) = tokens.shape, weights.shape
    sorted_experts, choices = chosen_experts.flatten().sort(stable=True)
    bounds = torch.searchsorted(sorted_experts, torch.arange(experts + 1, device=tokens.device), out_int32=True)
    out = tokens.new_empty(len(choices), width)

    def grid(meta):
        # Each expert in use may end with a tile that is not full.
        row_tiles = len(choices) // meta["BLOCK_SIZE_M"] + min(experts, len(choices))
        return (row_tiles * triton.cdiv(width, meta["BLOCK_SIZE_N"]),)

    sizes = {"M": batch_size, "E": experts, "N": width // 2, "K": hidden}
    kernel[grid](tokens, weights, out, choices.int(), bounds, **sizes, TOP_K=chosen_experts.shape[1])
    return out


def random_batch(batch_size, weights):
    """Returns tokens, and the experts that each has chosen."""
    experts, _, hidden = weights.shape
    scores = torch.rand(batch_size, experts, device=weights.device)
    return weights.new_empty(batch_size, hidden).normal_(), scores.topk(EXPERTS_PER_TOKEN).indices


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--experts", type=int, default=8, help="E")
    parser.add_argument("--intermediate", type=int, default=14336, help="N, on one GPU")
    parser.add_argument("--hidden", type=int, default=4096, help="K")
    parser.add_argument("--output", default="tuned", help="the folder for VLLM_TUNED_CONFIG_FOLDER")
    parser.add_argument("--start-from", help="a file or folder of vLLM's, whose configurations are tried early")
    parser.add_argument("--small", action="store_true", help="a tiny layer, 4 configurations and 3 batch sizes")
    arguments = parser.parse_args()
    if arguments.small:
        arguments.experts, arguments.intermediate, arguments.hidden = 3, 40, 80
    return arguments


def main():
    arguments = parse_arguments()
    space, batch_sizes = (SMALL_SPACE, (1, 16, 48)) if arguments.small else (SPACE, BATCH_SIZES)
    kernel = autotune(parameters=space, key=["M", "E", "N", "K"])(expert_product)

    torch.manual_seed(0)
    device = "cpu" if triton.knobs.runtime.interpret else "cuda"
    shape = arguments.experts, 2 * arguments.intermediate, arguments.hidden
    weights = torch.empty(shape, dtype=torch.float16, device=device).normal_(std=arguments.hidden**-0.5)

    with tempfile.TemporaryDirectory() as calls:
        configure(mode="record", record_to=calls)
        for batch_size in batch_sizes:
            tokens, chosen_experts = random_batch(batch_size, weights)
            multiply(kernel, tokens, weights, chosen_experts)

        # The calls lie in a folder that has their problem's name.
        (problem,) = (folder.name for folder in Path(calls).iterdir())
        if arguments.start_from:
            subprocess.run(["tunefarm", "import", arguments.start_from, "--problem", problem], check=True)
        tune_recorded(calls)

    layer = f"E={arguments.experts},N={arguments.intermediate},K={arguments.hidden}"
    export = ["tunefarm", "export", problem, "--format", "vllm", "--size", layer, "--output", arguments.output]
    subprocess.run(export, check=True)


if __name__ == "__main__":
    main()
