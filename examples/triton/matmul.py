"""Tunes a Triton matrix product over a space of 360 configurations. Without a GPU, set TRITON_INTERPRET=1."""

import torch
import triton
import triton.language as tl

from tunefarm.triton import autotune

TILES = [16, 32, 64, 128, 256]


@autotune(
    key=["M", "N", "K"],
    parameters={"BM": TILES, "BN": TILES[1:], "BK": [32, 64, 128], "num_warps": [4, 8], "num_stages": [2, 3, 4]},
    constraints="BM <= 2 * max(M, 16)",
    reference=lambda a, b: a.float() @ b.float(),
)
@triton.jit
def product(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        left = tl.load(a + rows * K + k[None, :], (rows < M) & (k[None, :] < K), 0)
        right = tl.load(b + k[:, None] * N + columns, (k[:, None] < K) & (columns < N), 0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total.to(tl.float16), (rows < M) & (columns < N))


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    (M, K), N = a.shape, b.shape[1]
    c = a.new_empty(M, N)
    product[lambda meta: (triton.cdiv(M, meta["BM"]), triton.cdiv(N, meta["BN"]))](a, b, c, M, N, K)
    return c


if __name__ == "__main__":
    side, device = (2048, "cuda") if torch.cuda.is_available() else (48, "cpu")
    matmul(*torch.randn(2, side, side, dtype=torch.float16, device=device))
    print(product.result.report if product.result else f"It was tuned before: {product.best_config}")
