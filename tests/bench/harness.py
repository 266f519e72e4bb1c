"""What the Python benchmarks share."""

import gzip
import json
import os
import subprocess
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
TUNEFARM = BUILD / "tunefarm"
PROBE = BUILD / "tests" / "search_probe"


def output_of(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def json_of(*command):
    return json.loads(output_of(*command))


def cache_bytes():
    """The size of the processor's largest cache."""
    caches = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return 1024 * max(int(size.read_text().strip("K\n")) for size in caches)


def pin_pocls_threads():
    """As the tuner does. Otherwise Linux may wake them on one core, which doubles a short kernel's time."""
    os.environ["POCL_AFFINITY"] = "1"


def read_json(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return json.load(file)


def t1_space(path):
    """A T1 file's parameters and restrictions, as Kernel Tuner takes them."""
    space = read_json(path)["ConfigurationSpace"]
    names = {"__builtins__": {"list": list, "range": range}}
    parameters = {each["Name"]: eval(each["Values"], names) for each in space["TuningParameters"]}
    return parameters, [each["Expression"] for each in space["Conditions"]]


class Verdicts:
    """Prints each figure beside its target, and remembers whether any fell short."""

    def __init__(self):
        self.exit_code = 0

    def add(self, met, text):
        print(("met     " if met else "MISSED  ") + text, flush=True)
        self.exit_code |= not met
