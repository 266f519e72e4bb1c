"""Problems that tunefarm, Kernel Tuner and a neutral stopwatch all take from one description."""

import json
import math
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyopencl as cl
from harness import TUNEFARM

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
TOLERANCE = 1e-3
TAPS = 7


@dataclass
class Problem:
    """A work-item makes `tile` elements of a square output, which is the last argument."""

    kernel: str
    source: str
    side: int
    arguments: dict
    reference: Callable
    tile: tuple
    parameters: dict
    constraints: list = field(default_factory=list)

    def grid_divisors(self):
        return [[block, *([tile] if tile else [])] for block, tile in zip(("BLOCK_X", "BLOCK_Y"), self.tile)]

    def expected(self):
        return self.reference(**self.arguments).astype(np.float32).ravel()

    def write(self, folder):
        """Its inputs and its answer are files, so that both tuners are given the same."""
        folder.mkdir(parents=True)
        (folder / "kernel.cl").write_text(self.source)
        *_, output = self.arguments
        np.save(folder / "expected.npy", self.expected())
        lines = ['source = "kernel.cl"', f"constraints = {json.dumps(self.constraints)}", "[parameters]"]
        lines += [f"{name} = {json.dumps(values)}" for name, values in self.parameters.items()] + ["[arguments]"]
        for name, value in self.arguments.items():
            rest = f"value = {value}"
            if name == output:
                rest = f'count = {value.size}, access = "write"'
            elif value.ndim > 0:
                np.save(folder / f"{name}.npy", value)
                rest = f'count = {value.size}, access = "read", file = "{name}.npy"'
            lines.append(f'{name} = {{ type = "{value.dtype}", {rest} }}')
        groups = [f"ceil_div({self.side}, {' * '.join(names)})" for names in self.grid_divisors()]
        lines += ["[[launch]]", f'kernel = "{self.kernel}"', f"arguments = {json.dumps(list(self.arguments))}"]
        lines += ['local = ["BLOCK_X", "BLOCK_Y"]', f"groups = {json.dumps(groups)}"]
        lines += ["[verify]", f"atol = {TOLERANCE}", "[verify.expected]", f'{output} = "expected.npy"']
        (folder / "problem.toml").write_text("\n".join(lines) + "\n")
        return folder / "problem.toml"


def randoms(count):
    return np.random.default_rng(count).random(count, dtype=np.float32) - np.float32(0.5)


def stencil(side, **parameters):
    def reference(rate, grid, **_):
        padded = np.pad(grid.reshape(side, side), 1, "edge")
        centre = padded[1:-1, 1:-1]
        return centre + rate * (
            padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * centre
        )

    arguments = {"width": np.int32(side), "height": np.int32(side), "rate": np.float32(0.2)}
    arguments |= {"grid": randoms(side**2), "out": np.zeros(side**2, np.float32)}
    source = (EXAMPLES / "stencil" / "stencil.cl").read_text()
    return Problem("diffuse", source, side, arguments, reference, (None, "ROWS"), parameters)


def convolution(side, **parameters):
    def reference(image, weights, **_):
        windows = np.lib.stride_tricks.sliding_window_view(image.reshape(side + TAPS - 1, -1), (TAPS, TAPS))
        return np.einsum("yxvu,vu->yx", windows, weights.reshape(TAPS, TAPS))

    arguments = {"width": np.int32(side), "height": np.int32(side), "image": randoms((side + TAPS - 1) ** 2)}
    arguments |= {"weights": randoms(TAPS**2), "out": np.zeros(side**2, np.float32)}
    folder = EXAMPLES / "convolution"
    header = f"#define TAPS {TAPS}\n" + (folder / "image.h").read_text().replace("#pragma once", "")
    source = (folder / "convolution.cl").read_text().replace('#include "image.h"', header)
    tile = ("TILE_X", "TILE_Y")
    return Problem("convolve", source, side, arguments, reference, tile, parameters, ["TILE_X * TILE_Y <= 32"])


def matmul(side, **parameters):
    def reference(a, b, **_):
        return a.reshape(side, side) @ b.reshape(side, side)

    both = randoms(2 * side**2)
    arguments = {
        "width": np.int32(side),
        "a": both[: side**2],
        "b": both[side**2 :],
        "c": np.zeros(side**2, np.float32),
    }
    source = (HERE / "kernels" / "matmul.cl").read_text()
    tile = ("TILE_X", "TILE_Y")
    return Problem("matmul", source, side, arguments, reference, tile, parameters, ["TILE_X * TILE_Y <= 128"])


def large_spaces():
    return {
        "convolution": convolution(
            1024,
            BLOCK_X=[1, 8, 16, 32, 64],
            BLOCK_Y=[1, 2, 4, 8, 16],
            TILE_X=[1, 2, 4, 8, 16],
            TILE_Y=[1, 2, 4],
            STAGED=[0, 1],
            FILTER_SPACE=["__global", "__constant"],
        ),
        "matmul": matmul(
            512,
            BLOCK_X=[1, 2, 4, 8, 16],
            BLOCK_Y=[1, 2, 4, 8, 16],
            TILE_X=[1, 2, 4, 8, 16, 32],
            TILE_Y=[1, 2, 4, 8],
            DEPTH=[4, 16, 64],
            STAGED=[0, 1],
        ),
    }


def tune(file, data, *flags):
    """The whole command's seconds, and its JSON. A new data folder has no compiled code."""
    start = time.monotonic()
    command = [TUNEFARM, "tune", file, "--device=opencl", "--data-dir", data, "--profile", "--json", *map(str, flags)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return time.monotonic() - start, json.loads(done.stdout)


def winner_of(document):
    return document["results"][0]["best"]["config"]


class Stopwatch:
    """Times configurations side by side through pyopencl, with neither tuner."""

    def __init__(self, problem):
        self.problem = problem
        self.context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        self.queue = cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self.arguments = [
            cl.Buffer(self.context, flags, hostbuf=value) if value.ndim else value
            for value in problem.arguments.values()
        ]

    def launcher(self, config):
        macros = "".join(f"#define {name} {value}\n" for name, value in config.items())
        kernel = cl.Kernel(cl.Program(self.context, macros + self.problem.source).build(), self.problem.kernel)
        local = (config["BLOCK_X"], config["BLOCK_Y"])
        groups = [-(-self.problem.side // math.prod(map(config.get, names))) for names in self.problem.grid_divisors()]

        def launch():
            event = kernel(self.queue, (groups[0] * local[0], groups[1] * local[1]), local, *self.arguments)
            event.wait()
            return (event.profile.end - event.profile.start) / 1e6

        return launch

    def times(self, configs, seconds=4):
        """Milliseconds of each. The ratios are medians within rounds, so that slow spells cancel."""
        keys = [tuple(sorted(config.items())) for config in configs]
        distinct = list(dict.fromkeys(keys))
        launchers = [self.launcher(dict(key)) for key in distinct]
        for launch in launchers:
            launch()
        rounds = []
        end = time.monotonic() + seconds
        while len(rounds) < 15 or time.monotonic() < end:
            times = np.zeros(len(distinct))
            for index in np.random.default_rng(len(rounds)).permutation(len(distinct)):
                times[index] = (launchers[index](), launchers[index]())[1]
            rounds.append(times)
        levels = np.exp(np.log(rounds).mean(axis=1, keepdims=True))
        typical = np.median(rounds / levels, axis=0) * np.median(levels)
        return [typical[distinct.index(key)] for key in keys]
