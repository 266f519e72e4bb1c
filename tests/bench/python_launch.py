"""What a repeated launch through tunefarm.Kernel costs the host, beside PyOpenCL's own call of the same kernel."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "python"))
os.environ["TUNEFARM_BINARY"] = str(ROOT / "build/tunefarm")
import tunefarm  # noqa: E402

LAUNCHES, ROUNDS, COUNT = 500, 41, 64


def write_problem(buffers):
    """Writes a kernel that adds up so many buffers into the last."""
    names = [sys.intern(f"x{number}") for number in range(buffers)]  # as the keywords in a program's text are
    parameters = ", ".join(f"__global float* {name}" for name in names)
    total = " + ".join(f"{name}[i]" for name in names[:-1])
    body = f"const int i = get_global_id(0); if (i < n) {names[-1]}[i] = scale * ({total});"
    Path("add.cl").write_text(f"__kernel void add(int n, float scale, {parameters}) {{ {body} }}")
    lines = [f'name = "add{buffers}"', 'source = "add.cl"', f"sizes = {{ n = {COUNT} }}", "[arguments]"]
    lines += ['n = { type = "int32", value = "n" }', 'scale = { type = "float32", value = 2 }']
    for name in names:
        lines.append(
            f'{name} = {{ type = "float32", count = "n", access = "{"write" if name == names[-1] else "read"}" }}'
        )
    lines += ["[[launch]]", 'kernel = "add"', f"arguments = {['n', 'scale', *names]}", "local = [64]", 'global = ["n"]']
    Path("add.toml").write_text("\n".join(lines))
    return names


def seconds_for_each(queue, launch):
    """Counts this thread's CPU time, as the device's threads share its cores."""
    began = time.thread_time()
    for _ in range(LAUNCHES):
        launch()
    seconds = time.thread_time() - began
    queue.finish()
    return seconds / LAUNCHES


def race(queue, buffers):
    names = write_problem(buffers)
    for words in (("tune", "add.toml", "--no-verify"), ("export", f"add{buffers}", "-o", "add.json")):
        subprocess.run([os.environ["TUNEFARM_BINARY"], *words], check=True, capture_output=True)
    ours = tunefarm.Kernel("add.json")
    theirs = cl.Program(queue.context, Path("add.cl").read_text()).build().add
    theirs.set_scalar_arg_dtypes([np.int32, np.float32, *[None] * buffers])
    arrays = {name: cl_array.zeros(queue, COUNT, np.float32) for name in names}
    bare = {name: array.data for name, array in arrays.items()}
    listed, last = list(bare.values()), arrays[names[-1]]

    def theirs_with_arrays():
        waits = [event for array in arrays.values() for event in array.events]
        last.add_event(
            theirs(queue, (COUNT,), (64,), COUNT, 2.0, *[each.data for each in arrays.values()], wait_for=waits)
        )

    for kind, launches in {
        "buffers": (
            lambda: ours(queue, n=COUNT, scale=2.0, **bare),
            lambda: theirs(queue, (COUNT,), (64,), COUNT, 2.0, *listed),
        ),
        "arrays": (lambda: ours(n=COUNT, scale=2.0, **arrays), theirs_with_arrays),
    }.items():
        rounds = [[seconds_for_each(queue, launch) for launch in launches] for _ in range(ROUNDS + 1)][1:]
        low, ratio, high = statistics.quantiles([one / other for one, other in rounds], n=4)
        our_us, their_us = (1e6 * statistics.median(each) for each in zip(*rounds))
        print(
            f"{buffers} {kind}: {our_us:.1f} us, and PyOpenCL {their_us:.1f} us: {ratio:.2f}x ({low:.2f} to {high:.2f})"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["XDG_DATA_HOME"]:
        os.chdir(os.environ["XDG_DATA_HOME"])
        shared_queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        for count in (3, 8):
            race(shared_queue, count)
