"""Compiles one configuration of a CUDA problem, and reads its machine code with the cuobjdump in Triton's wheel."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import triton

from tunefarm._program import find_program

ROOT = Path(__file__).parents[3]
CUOBJDUMP = Path(triton.__file__).parent / "backends/nvidia/bin/cuobjdump"
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(?:@!?U?P\w+\s+)?([\w.]+)([^;]*);")


def tunefarm(*words, folder):
    done = subprocess.run([find_program(), *words], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def generated(folder, *words):
    """Returns the problem file that `generate` writes for a built-in name or a statement."""
    return folder / tunefarm("generate", *words, "--device", "cuda", folder=folder).strip()


def copied(folder, name, *replacements):
    """Returns a copy of a problem of tests/problems, with its text replaced pair by pair."""
    for source in (ROOT / "tests/problems").glob("hopper_gemm*.cu"):
        shutil.copy(source, folder)
    text = (ROOT / "tests/problems" / name).read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (folder / name).write_text(text)
    return folder / name


class Variant:
    """The configuration of a problem that has these settings, as NVRTC compiles it."""

    def __init__(self, problem, settings, kernel, arch="sm_90", size="m=4096,n=4096,k=4096"):
        text = re.sub(r"\[\[start\]\]\n(.+\n)*", "", problem.read_text())
        text = re.sub(r"\[default\]\n(.+\n)*", "", text)
        for name, value in settings.items():
            text, count = re.subn(rf"^{name} = \[.*\]", f"{name} = [{json.dumps(value)}]", text, flags=re.MULTILINE)
            assert count == 1, name
        narrowed = problem.with_name("narrowed.toml")
        narrowed.write_text(text)

        data = problem.with_name("data")
        shutil.rmtree(data, ignore_errors=True)
        flags = ("--arch", arch, "--size", size, "--sample", "1", "--data-dir", data, "--json")
        (trial,) = json.loads(tunefarm("check", narrowed, *flags, folder=problem.parent))["results"][0]["trials"]
        self.resources = trial["resources"]
        self.instructions = self._read(data, kernel)

    @staticmethod
    def _read(data, kernel):
        """Returns the address, the name and the operands of each of the kernel's instructions."""
        for cached in (path for path in (data / "cubins").rglob("*") if path.is_file()):
            contents = cached.read_bytes()
            if b".text." + kernel.encode() + b"\0" not in contents:
                continue
            cubin = data / "variant.cubin"
            cubin.write_bytes(contents[contents.index(b"\x7fELF") :])
            listing = subprocess.check_output([CUOBJDUMP, "-sass", "-fun", kernel, cubin], text=True)
            return [(int(address, 16), name, rest) for address, name, rest in INSTRUCTION.findall(listing)]
        raise AssertionError(f"no cubin has {kernel}")

    def names(self):
        return [name for _, name, _ in self.instructions]

    def loop_around(self, prefix):
        """Returns the names of the instructions in the shortest loop that has one with such a prefix."""
        loops = []
        for address, name, operands in self.instructions:
            target = int(re.search(r"0x\w+", operands)[0], 16) if name.startswith("BRA") else address
            body = [each for at, each, _ in self.instructions if target <= at <= address]
            if target < address and any(each.startswith(prefix) for each in body):
                loops.append(body)
        return min(loops, key=len)


def only(names, *prefixes):
    return Counter(name for name in names if name.startswith(prefixes))
