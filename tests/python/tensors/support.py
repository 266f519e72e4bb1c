"""What the tests of Triton and PyTorch share."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def python(*words, **variables):
    """Runs a new process of this Python, which can import the tests' kernels."""
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path} | variables
    done = subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def python_in_sandbox(*words):
    """Runs a script that then tunes in the sandbox, where runners may read the Python that is on PATH."""
    # The built program goes first, as this Python's own `tunefarm` command was installed without one.
    folders = [Path(os.environ["TUNEFARM_BINARY"]).parent, Path(sys.executable).parent, os.environ["PATH"]]
    return python(*words, TUNEFARM_SANDBOX="1", PATH=os.pathsep.join(map(str, folders)))


def statuses_of(result, parameter):
    return {trial[parameter]: trial["status"] for trial in result.trials}


def evidence_of(result, parameter):
    return {trial[parameter]: trial["evidence"] for trial in result.trials}
