"""Tunes a plain Python function: how many rows NumPy should take at a time."""

from typing import Any

import numpy as np

import tunefarm


def column_norms(x: Any, out: Any, ROWS: int) -> dict[str, int]:
    out[...] = 0
    for start in range(0, len(x), ROWS):
        out += np.square(x[start : start + ROWS]).sum(axis=0)
    return {"temporary_bytes": x[:ROWS].nbytes}


if __name__ == "__main__":
    result = tunefarm.tune_function(
        column_norms,
        parameters={"ROWS": [4, 64, 512, 4096]},
        arguments={"x": np.random.default_rng(0).random((4096, 256)), "out": tunefarm.Output(256, np.float64)},
        reference=lambda x: (x * x).sum(axis=0),
        bounds=["temporary_bytes <= 2**21"],
    )
    print(result.report)
