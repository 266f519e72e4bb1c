"""Whether scripts of Kernel Tuner's give the same configurations and as fast a winner with our import, as soon."""

import contextlib
import io
import os
import sys
import tempfile
import time
from pathlib import Path

import kernel_tuner
import numpy as np
import pyopencl as cl
from harness import TUNEFARM, Verdicts

HERE = Path(__file__).resolve().parent
IMPORT = "from kernel_tuner import tune_kernel"
NOISE = 0.05


def run_script(text):
    """Its variables, and its seconds. Both tuners begin with an empty compiler cache."""
    variables = {}
    start = time.monotonic()
    with contextlib.redirect_stdout(io.StringIO()):
        exec(text, variables)
    return variables, time.monotonic() - start


def call_in(text):
    calls = []
    exec(text.replace(IMPORT, ""), {"tune_kernel": lambda *given, **named: (calls.append((given, named)), None)})
    return calls[0]


def times_side_by_side(text, configs, seconds=5):
    """Through pyopencl, with Kernel Tuner's own macros and grid. The ratios are medians within rounds."""
    (name, source, problem_size, arguments, _), named = call_in(text)
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=value) if value.ndim else value for value in arguments]
    blocks = named.get("block_size_names", [])
    kernel_tuner.util.append_default_block_size_names(blocks)
    launches = []
    for config in configs:
        size = kernel_tuner.util.get_problem_size(problem_size, config)
        divisors = [named.get(f"grid_div_{axis}") for axis in "xyz"]
        local, grid = kernel_tuner.util.setup_block_and_grid(size, divisors, config, blocks)
        _, code = kernel_tuner.util.prepare_kernel_string(name, source, config, grid, local, blocks, "OpenCL", None)
        kernel = cl.Kernel(cl.Program(context, code).build(named.get("compiler_options", [])), name)
        launches.append((kernel, tuple(np.multiply(grid, local)), local))

    def time_of(kernel, items, local):
        event = kernel(queue, items, local, *buffers)
        event.wait()
        return (event.profile.end - event.profile.start) / 1e6

    rounds = []
    end = time.monotonic() + seconds
    while len(rounds) < 15 or time.monotonic() < end:
        rounds.append([(time_of(*each), time_of(*each))[1] for each in launches])
    return np.median(np.array(rounds) / np.array(rounds)[:, :1], axis=0)


def main(scratch):
    os.environ |= {"TUNEFARM_BINARY": str(TUNEFARM), "XDG_DATA_HOME": scratch, "PYOPENCL_NO_CACHE": "1"}
    sys.path.insert(0, str(HERE.parents[1] / "python"))
    verdicts = Verdicts()
    for script in sorted((HERE / "kernel_tuner_scripts").glob("*.py")):
        text = script.read_text()
        os.environ["POCL_CACHE_DIR"] = f"{scratch}/pocl"
        theirs, their_seconds = run_script(text)
        del os.environ["POCL_CACHE_DIR"]
        ours, our_seconds = run_script(text.replace(IMPORT, "from tunefarm import tune_kernel"))
        names = list(theirs["tune_params"])
        spaces = [
            sorted(tuple(record[name] for name in names) for record in each["results"] if "time" in record)
            for each in (theirs, ours)
        ]
        verdicts.add(
            spaces[0] == spaces[1], f"{script.stem}: the same {len(spaces[0])} configurations ({len(spaces[1])})"
        )
        winners = [{name: each["env"]["best_config"][name] for name in names} for each in (theirs, ours)]
        ratio = times_side_by_side(text, winners)[1]
        facts = f"{winners[1]} against {winners[0]}"
        verdicts.add(ratio <= 1 + NOISE, f"{script.stem}: our winner takes {ratio:.2f}x the time of theirs; {facts}")
        facts = f"our call takes {our_seconds:.1f} s, and theirs {their_seconds:.1f} s"
        verdicts.add(our_seconds <= their_seconds, f"{script.stem}: {facts}")
    return verdicts.exit_code


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(temporary))
