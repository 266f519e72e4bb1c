"""How many of Kernel Tuner's own examples run, with only their imports changed and their sizes shrunk.

An example runs if it ends well. It compiles if only its launches fail, as the stand-in driver cannot run all that a
GPU can.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, TUNEFARM, Verdicts

OURS = ("tune_kernel", "run_kernel", "PythonKernel")
# These are the lengths of the examples' arrays, in scripts and kernels alike.
SHRUNK = {
    r"\b(80*0000000|10*0000000|10_000_000)\b": "65536",
    r"\b4096\b": "256",
    r"\b2048\b": "128",
    r"\b(128|64)\*1024\b": "2048",
    r"\b4391\b": "127",
    r"\b3539\b": "256",
    r"\b2000\b": "200",
}
TRIALS = 5  # A whole space has up to a million configurations.
WANTED_OF_OPENCL = 8
# Such examples need host code, textures, a profiler, another library's sensors or a change of the card's clocks.
LEFT_OUT = re.compile(r"""lang=["']C["']|texmem_args|NCUObserver|PMTObserver|TegraObserver|kernel_tuner\.energy""")


def with_our_imports(text):
    def replace(line):
        names = [name.strip() for name in line[3].split(",")]
        groups = (("tunefarm", [n for n in names if n in OURS]), (line[2], [n for n in names if n not in OURS]))
        return "\n".join(f"{line[1]}from {module} import {', '.join(group)}" for module, group in groups if group)

    text = re.sub(r"^( *)from (kernel_tuner(?:\.kernelbuilder)?) import ([\w, ]+)$", replace, text, flags=re.M)
    if strategy := re.search(r"kernel_tuner\.strategies\.\w+", text):
        return re.sub(r"^import kernel_tuner$", f"import {strategy[0]}", text, flags=re.M)
    text = re.sub(r"^import kernel_tuner$", "import tunefarm as kernel_tuner", text, flags=re.M)
    return re.sub(r"^import kernel_tuner as", "import tunefarm as", text, flags=re.M)


def with_few_trials(text):
    tree = ast.parse(text)
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("tune_kernel"):
            call.keywords.append(ast.keyword("budget", ast.Constant(TRIALS)))
    return ast.unparse(tree)


def copy_changed(folder, copy):
    shutil.copytree(folder, copy)
    for path in [*copy.glob("*.py"), *copy.glob("*.cl"), *copy.glob("*.cu")]:
        text = path.read_text()
        for pattern, size in SHRUNK.items():
            text = re.sub(pattern, size, text)
        path.write_text(with_few_trials(with_our_imports(text)) if path.suffix == ".py" else text)


def environment_in(scratch, language):
    paths = [str(BUILD.parent / "python"), *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = {"TUNEFARM_BINARY": str(TUNEFARM), "XDG_DATA_HOME": str(scratch), "PYTHONPATH": os.pathsep.join(paths)}
    if language == "cuda" and not Path("/dev/nvidiactl").exists():
        standin = os.environ.get("STANDIN_LIBRARIES", BUILD / "tests/standin")
        variables |= {"STANDIN_DIR": str(scratch), "LD_LIBRARY_PATH": str(standin)}
        variables |= {"TUNEFARM_NVRTC": f"{standin}/libnvrtc-spy.so", "TUNEFARM_COMPUTE_SANITIZER": "/nowhere"}
    return os.environ | variables


def outcome_of(script):
    """Returns "runs", "compiles", "fails" or "not tried", and the cause."""
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        copy_changed(script.parent, scratch / "examples")
        runner = ["-m", "pytest", "-q", "-rs", "-x"] if script.name.startswith("test_") else []
        done = subprocess.run(
            [sys.executable, *runner, script.name],
            cwd=scratch / "examples",
            env=environment_in(scratch, script.parent.name),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    lines = done.stdout.strip().splitlines() or [""]
    cause = next((line for line in reversed(lines) if re.match(r"[\w.]+(Error|Failed|Input|ted):|SKIPPED", line)), "")
    if cause.startswith(("ModuleNotFoundError", "SKIPPED")):
        return "not tried", cause
    if done.returncode == 0:
        return "runs", f"{done.stdout.count('status=')} trials failed" if "status=" in done.stdout else ""
    has_compiled = "TuningFailed" in cause and "launch_error" in cause and "compile_error" not in done.stdout
    return "compiles" if has_compiled else "fails", cause or lines[-1]


def outcomes_in(folder, names):
    outcomes = []
    for script in sorted(folder.glob("*.py")):
        name = f"{folder.name}/{script.stem}"
        if names and name not in names and folder.name not in names:
            continue
        start = time.monotonic()
        left_out = LEFT_OUT.search(script.read_text())
        outcome, cause = ("left out", left_out[0]) if left_out else outcome_of(script)
        print(f"{name:38} {outcome:9} {time.monotonic() - start:4.0f} s  {cause[:300]}", flush=True)
        outcomes.append(outcome)
    return outcomes


def main(folder, *names):
    verdicts = Verdicts()
    if opencl := outcomes_in(Path(folder) / "opencl", names):
        runs = opencl.count("runs")
        verdicts.add(runs >= min(WANTED_OF_OPENCL, len(opencl)), f"{runs} of {len(opencl)} OpenCL examples run")
    if cuda := outcomes_in(Path(folder) / "cuda", names):
        counts = ", ".join(f"{each}: {cuda.count(each)}" for each in dict.fromkeys(cuda))
        verdicts.add("fails" not in cuda, f"of {len(cuda)} CUDA examples, {counts}")
    if not opencl and not cuda:
        sys.exit(f"{folder} has no such examples in opencl/ or cuda/")
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else "usage: kernel_tuner_examples FOLDER [NAME...]")
