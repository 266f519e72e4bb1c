"""The folder in which pip installs the program, its server and the runtime library, and the `tunefarm` command.

It is apart from the package `tunefarm`, so that the command does not wait for NumPy to load.
"""

import os
import signal
import sys

PROGRAM = os.path.join(os.path.dirname(__file__), "bin", "tunefarm")


def main() -> None:
    """Replaces this process with the program."""
    # Python ignores these signals, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execv(PROGRAM, ["tunefarm", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: cannot run {PROGRAM}: {error.strerror}. Install tunefarm again")
