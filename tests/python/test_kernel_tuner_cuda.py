"""What only CUDA scripts of Kernel Tuner's use, on the stand-in driver with the real NVRTC."""

import numpy as np
import pytest
from kernel_tuner.observers.nvml import NVMLObserver
from kernel_tuner.observers.register import RegisterObserver

import tunefarm

# The way that is slower draws so much less power that it takes less energy.
SOURCE = """
__constant__ float weights[4];
template <typename T, int way> __global__ void weigh(T* out) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = weights[threadIdx.x % 4];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
  if (way == 1) __threadfence();
#ifndef __CUDA_ARCH__
  standin_take_ms(way == 1 ? 2 : 1);
  standin_draw_watts(way == 1 ? 100 : 400);
#endif
}"""
WEIGHTS = np.arange(1, 5, dtype=np.float32)


def test_memories_templates_and_observers_on_all_like_cards(standin_driver, monkeypatch):
    monkeypatch.setenv("STANDIN_DEVICES", "9.0,8.0,9.0")
    results, env = tunefarm.tune_kernel(
        "weigh<T, way>",
        SOURCE,
        16,
        [np.zeros(16, np.float32)],
        {"block_size_x": [8], "T": ["float"], "way": [0, 1]},
        answer=[np.tile(WEIGHTS[::-1], 4)],
        cmem_args={"weights": WEIGHTS},
        smem_args={"size": lambda p: 4 * p["block_size_x"]},
        defines={},
        compiler_options=["-O3"],
        observers=[RegisterObserver(), NVMLObserver(["nvml_energy", "nvml_power", "temperature"])],
        metrics={"GFLOP/J": "1 / nvml_energy"},
        objective="GFLOP/J",
        parallel=True,
        quiet=True,
    )
    assert [each["time"] for each in results] == pytest.approx([1, 2], rel=0.05)
    assert results[0]["nvml_power"] > 2 * results[1]["nvml_power"]
    assert all(each["nvml_energy"] == pytest.approx(each["nvml_power"] * each["time"] / 1000) for each in results)
    assert all(each["num_regs"] > 0 and each["temperature"] > 0 for each in results)
    assert env["best_config"]["way"] == 1
    contexts = (standin_driver / "contexts").read_text().splitlines()
    assert len({line.split()[1] for line in contexts}) == 2
