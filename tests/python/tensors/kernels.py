"""Kernels in the usual styles. Each function launches one, and returns its result and PyTorch's."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from tunefarm.triton import autotune

DEVICE = "cpu" if triton.knobs.runtime.interpret else "cuda"


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape))).to(DEVICE, dtype)


def no_tile_beyond_the_matrix(configs, named_args, **kwargs):
    return [config for config in configs if config.kwargs["BLOCK_M"] <= max(named_args["M"], 16)]


@triton.jit
def leaky_relu(x):
    return tl.where(x >= 0, x, 0.01 * x)


@autotune(
    configs=[
        triton.Config({"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": 32}, num_warps=4, num_stages=3)
        for m in (16, 32, 128)
        for n in (32, 64)
    ],
    key=["M", "N", "K"],
    prune_configs_by={"early_config_prune": no_tile_beyond_the_matrix},
)
@triton.jit
def matmul_kernel(
    a, b, c, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr, ACTIVATION: tl.constexpr = ""
):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        k = start + tl.arange(0, BLOCK_K)
        left = tl.load(a + rows * K + k[None, :], (rows < M) & (k[None, :] < K), 0)
        right = tl.load(b + k[:, None] * N + columns, (k[:, None] < K) & (columns < N), 0)
        total = tl.dot(left, right, total)
    if ACTIVATION == "leaky_relu":
        total = leaky_relu(total)
    tl.store(c + rows * N + columns, total.to(tl.float16), (rows < M) & (columns < N))


def matmul(M=40, N=72, K=50):
    a, b = random(M, K, dtype=torch.float16), random(K, N, dtype=torch.float16)
    c = torch.empty(M, N, dtype=torch.float16, device=DEVICE)
    matmul_kernel[lambda meta: (triton.cdiv(M, meta["BLOCK_M"]), triton.cdiv(N, meta["BLOCK_N"]))](
        a, b, c, M, N, K, ACTIVATION="leaky_relu"
    )
    return c, torch.nn.functional.leaky_relu(a.float() @ b.float()).half()


@autotune(
    configs=[triton.Config({"SPLITS": splits, "BLOCK_K": k}) for splits in (1, 2, 4) for k in (16, 32)],
    key=["K"],
    reset_to_zero=["c"],
)
@triton.jit
def split_k_kernel(a, b, c, K, SPLITS: tl.constexpr, BLOCK_K: tl.constexpr):
    side = tl.arange(0, 16)
    total = tl.zeros((16, 16), tl.float32)
    for start in range(tl.program_id(0) * BLOCK_K, K, SPLITS * BLOCK_K):
        k = start + tl.arange(0, BLOCK_K)
        left = tl.load(a + side[:, None] * K + k[None, :], k[None, :] < K, 0)
        right = tl.load(b + k[:, None] * 16 + side[None, :], k[:, None] < K, 0)
        total += tl.dot(left, right)
    tl.atomic_add(c + side[:, None] * 16 + side[None, :], total)


def split_k(K=150):
    a, b = random(16, K, dtype=torch.float16), random(K, 16, dtype=torch.float16)
    c = torch.zeros(16, 16, device=DEVICE)
    split_k_kernel[lambda meta: (meta["SPLITS"],)](a, b, c, K)
    return c, a.float() @ b.float()


@autotune(configs=[triton.Config({"ROWS": rows}, num_warps=warps) for rows in (1, 4) for warps in (2, 4)], key=["N"])
@triton.heuristics({"WIDTH": lambda args: triton.next_power_of_2(args["N"])})
@triton.jit
def softmax_kernel(x, y, M, N, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.arange(0, WIDTH)[None, :]
    values = tl.load(x + tl.minimum(rows, M - 1) * N + columns, columns < N, -float("inf"))
    powers = tl.exp(values - tl.max(values, 1)[:, None])
    tl.store(y + rows * N + columns, powers / tl.sum(powers, 1)[:, None], (rows < M) & (columns < N))


def softmax(M=10, N=100):
    x = random(M, N)
    y = torch.empty_like(x)
    softmax_kernel[lambda meta: (triton.cdiv(M, meta["ROWS"]),)](x, y, M, N)
    return y, x.softmax(1)


@autotune(configs=[triton.Config({"BLOCK": block}) for block in (64, 256, 1024)], key=["n"], restore_value=["weights"])
@triton.jit
def update_kernel(weights, gradient, rate, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    step = rate * tl.load(gradient + places, places < n)
    tl.store(weights + places, tl.load(weights + places, places < n) - step, places < n)


def update(n=1500):
    weights, gradient = random(n), random(1, n)[0]
    expected = weights - 0.5 * gradient
    update_kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](weights, gradient, 0.5, n=n)
    return weights, expected


@autotune(
    configs=[triton.Config({"BLOCK_Q": q, "BLOCK_KV": kv}) for q in (16, 32) for kv in (16, 64)],
    key=["LENGTH", "IS_CAUSAL"],
)
@triton.jit
def attention_kernel(
    q, k, v, out, scale, LENGTH, D: tl.constexpr, IS_CAUSAL: tl.constexpr, BLOCK_Q: tl.constexpr, BLOCK_KV: tl.constexpr
):
    head = tl.program_id(1) * LENGTH * D
    rows = tl.program_id(0) * BLOCK_Q + tl.arange(0, BLOCK_Q)[:, None]
    depth = tl.arange(0, D)[None, :]
    queries = tl.load(q + head + rows * D + depth, rows < LENGTH, 0)
    peak = tl.full((BLOCK_Q,), -float("inf"), tl.float32)
    weight = tl.zeros((BLOCK_Q,), tl.float32)
    total = tl.zeros((BLOCK_Q, D), tl.float32)
    for start in range(0, LENGTH, BLOCK_KV):
        places = start + tl.arange(0, BLOCK_KV)
        keys = tl.load(k + head + places[:, None] * D + depth, places[:, None] < LENGTH, 0)
        values = tl.load(v + head + places[:, None] * D + depth, places[:, None] < LENGTH, 0)
        scores = tl.where(places[None, :] < LENGTH, tl.dot(queries, tl.trans(keys)) * scale, -float("inf"))
        if IS_CAUSAL:
            scores = tl.where(places[None, :] <= rows, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        powers = tl.exp(scores - new_peak[:, None])
        decay = tl.exp(peak - new_peak)
        weight = weight * decay + tl.sum(powers, 1)
        total = total * decay[:, None] + tl.dot(powers.to(tl.float16), values)
        peak = new_peak
    tl.store(out + head + rows * D + depth, (total / weight[:, None]).to(tl.float16), rows < LENGTH)


def attention(length=40):
    q, k, v = random(3, 2, length, 16, dtype=torch.float16)
    out = torch.empty_like(q)
    attention_kernel[lambda meta: (triton.cdiv(length, meta["BLOCK_Q"]), 2)](q, k, v, out, 0.25, length, 16, True)
    return out, torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True).half()


@autotune(configs=[triton.Config({"BLOCK": block}) for block in (8, 32, 128)], key=["N"])
@triton.jit
def row_sums_kernel(x, sums, N, row_stride, column_stride, BLOCK: tl.constexpr):
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, N, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        total += tl.load(x + tl.program_id(0) * row_stride + columns * column_stride, columns < N, 0).to(tl.float32)
    tl.store(sums + tl.program_id(0), tl.sum(total))


def strided_bfloat16(M=5, N=70):
    x = random(2 * N, M + 3, dtype=torch.bfloat16)[1::2, 3:].T
    sums = torch.empty(M, device=DEVICE)
    row_sums_kernel[(M,)](x, sums, N, *x.stride())
    return sums, x.float().sum(1)


def set_block_shapes(arguments):
    arguments["source"].block_shape = arguments["target"].block_shape = [arguments["ROWS"], 32]


@autotune(configs=[triton.Config({"ROWS": rows}, pre_hook=set_block_shapes) for rows in (8, 16, 32)], key=["M"])
@triton.jit
def doubling_kernel(source, target, M, ROWS: tl.constexpr):
    target.store([tl.program_id(0) * ROWS, 0], 2 * source.load([tl.program_id(0) * ROWS, 0]))


def descriptors(M=40):
    x = random(M, 32)
    y = torch.empty_like(x)
    source, target = (TensorDescriptor.from_tensor(each, [1, 4]) for each in (x, y))
    doubling_kernel[lambda meta: (triton.cdiv(M, meta["ROWS"]),)](source, target, M)
    return y, 2 * x


STYLES = {
    matmul: matmul_kernel,
    split_k: split_k_kernel,
    softmax: softmax_kernel,
    update: update_kernel,
    attention: attention_kernel,
    strided_bfloat16: row_sums_kernel,
    descriptors: doubling_kernel,
}
