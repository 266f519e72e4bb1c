"""The slow check of the mutants, which shares nothing with tunefarm: it launches a problem's one configuration through
PyOpenCL, between guard zones, and holds the output against NumPy's in float64.

usage: mutants_judge.py PROBLEM SIZES...

Each of SIZES is a JSON object. It prints "built" once the kernels are, and then a line for each: "right", or the fault.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl
import tomllib

Table = dict[str, Any]

GUARD = 1 << 18  # elements on either side of a buffer
POISON = np.uint32(0x7FA5A5A5).view(np.float32)
# The farm draws other inputs than these, so an error counts only where it is well beyond the problem's tolerance.
MARGIN = 4
DEFAULT_RTOL = 1e-5


def convolution(v: SimpleNamespace) -> np.ndarray:
    image = v.image.reshape(v.height + v.taps - 1, v.width + v.taps - 1)
    windows = np.lib.stride_tricks.sliding_window_view(image, (v.taps, v.taps))
    return np.einsum("yxvu,vu->yx", windows, v.filter.reshape(v.taps, v.taps))


def stencil(v: SimpleNamespace) -> np.ndarray:
    grid = np.pad(getattr(v, "in").reshape(v.height, v.width), 1, mode="edge")
    centre = grid[1:-1, 1:-1]
    return centre + v.rate * (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:] - 4 * centre)


# Each problem's one output, of its sizes and arguments.
ANSWERS = {
    "convolution": convolution,
    "stencil": stencil,
    "reduction": lambda v: v.x.sum(),
    "axpy": lambda v: v.alpha * v.x + v.y,
    "dot": lambda v: v.x @ v.y,
    "gemv": lambda v: v.alpha * v.a.reshape(v.m, v.n) @ v.x + v.beta * v.y,
    "gemv-t": lambda v: v.alpha * v.x @ v.a.reshape(v.n, v.m) + v.beta * v.y,
    "transpose": lambda v: v.a.reshape(v.m, v.n).T,
    "gemm": lambda v: v.a.reshape(v.m, v.k) @ v.b.reshape(v.k, v.n),
}


class Variant:
    """A problem's first configuration at one size. The problems' expressions are valid Python."""

    def __init__(self, problem: Table, sizes: dict[str, int]) -> None:
        self.problem = problem
        self.sizes = sizes
        self.config = {name: values[0] for name, values in problem["parameters"].items()}

    def value(self, expression: Any) -> Any:
        names = {"ceil_div": lambda a, b: -(-a // b), "device": SimpleNamespace(local_memory=32 << 10)}
        return eval(str(expression), names | self.sizes | self.config)

    def macros(self) -> str:
        defines = {name: self.value(expression) for name, expression in self.problem.get("defines", {}).items()}
        return "".join(f"#define {name} {value}\n" for name, value in (self.config | defines).items())

    def launches(self) -> list[Table]:
        return [launch for launch in self.problem["launch"] if self.value(launch.get("when", True))]

    def geometry(self, launch: Table) -> tuple[list[int], list[int]]:
        local = [self.value(side) for side in launch["local"]]
        if "groups" in launch:
            groups = [self.value(count) for count in launch["groups"]]
        else:
            groups = [-(-self.value(items) // side) for items, side in zip(launch["global"], local, strict=True)]
        return [count * side for count, side in zip(groups, local, strict=True)], local

    def tolerance(self, name: str, expected: np.ndarray) -> np.ndarray:
        stated = self.problem["verify"] | self.problem["verify"].get("tolerance", {}).get(name, {})
        rtol = self.value(stated.get("rtol", DEFAULT_RTOL))
        atol = self.value(stated["atol"]) if "atol" in stated else rtol * np.sqrt(np.mean(expected**2))
        return atol + rtol * np.abs(expected)


def guarded_contents(argument: Table, count: int, random: np.random.Generator) -> np.ndarray:
    whole = np.full(count + 2 * GUARD, POISON)
    if argument["access"].startswith("read"):
        fill = argument.get("fill", {"random": [-1, 1]})
        signs = random.choice([-1, 1], count) if fill.get("either_sign") else 1
        whole[GUARD:-GUARD] = signs * random.uniform(*fill["random"], count)
    return whole


def fault_of(variant: Variant, program: cl.Program, queue: cl.CommandQueue) -> str | None:
    """Runs the variant once, and says what is wrong, if anything."""
    random = np.random.default_rng(list(variant.sizes.values()))
    arguments = variant.problem["arguments"]
    passed, known, before, buffers = {}, dict(variant.sizes), {}, {}
    for name, argument in arguments.items():
        if "value" in argument:
            passed[name] = np.dtype(argument["type"]).type(variant.value(argument["value"]))
            known[name] = passed[name].item()
        elif argument["access"] == "local":
            passed[name] = cl.LocalMemory(4 * variant.value(argument["count"]))
        else:
            count = variant.value(argument["count"])
            before[name] = guarded_contents(argument, count, random)
            buffers[name] = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=before[name])
            passed[name] = buffers[name].get_sub_region(4 * GUARD, 4 * (count + GUARD))
            if argument["access"].startswith("read"):
                known[name] = before[name][GUARD:-GUARD].astype(np.float64)

    for launch in variant.launches():
        kernel = cl.Kernel(program, launch["kernel"])
        for position, name in enumerate(launch["arguments"]):
            kernel.set_arg(position, passed[name])
        cl.enqueue_nd_range_kernel(queue, kernel, *variant.geometry(launch))

    expected = np.ravel(ANSWERS[variant.problem["name"]](SimpleNamespace(**known)))
    for name, buffer in buffers.items():
        after = np.empty_like(before[name])
        cl.enqueue_copy(queue, after, buffer)
        is_changed = after.view(np.uint32) != before[name].view(np.uint32)
        if is_changed[:GUARD].any() or is_changed[-GUARD:].any():
            return f"it writes outside {name}"
        if arguments[name]["access"] == "read" and is_changed.any():
            return f"it changes {name}"
        if arguments[name]["access"].endswith("write"):
            is_right = np.abs(after[GUARD:-GUARD] - expected) <= MARGIN * variant.tolerance(name, expected)
            if not is_right.all():
                return f"{np.count_nonzero(~is_right)} of {is_right.size} elements of {name} are wrong"
    return None


def main() -> None:
    path = Path(sys.argv[1])
    problem = tomllib.loads(path.read_text())
    variants = [Variant(problem, json.loads(sizes)) for sizes in sys.argv[2:]]
    platforms = [each for each in cl.get_platforms() if each.name in ("Portable Computing Language", "Oclgrind")]
    queue = cl.CommandQueue(cl.Context(platforms[0].get_devices()[:1]))
    source = variants[0].macros() + (path.parent / problem["source"]).read_text()
    program = cl.Program(queue.context, source).build(["-w", "-I", str(path.parent)], cache_dir=False)
    print("built", flush=True)
    with np.errstate(all="ignore"):
        for variant in variants:
            print(fault_of(variant, program, queue) or "right", flush=True)


if __name__ == "__main__":
    main()
