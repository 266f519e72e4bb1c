"""The adapter's command line. Each role imports only what it needs, as PyTorch takes seconds."""

import os
import sys


def main() -> None:
    role, *words = sys.argv[1:]
    if role == "attach":
        from .forking import attach

        attach(*words)
    elif role == "fork":
        from .forking import serve_forks

        os.environ["TRITON_INTERPRET"] = "1" if words[0] == "interpreted" else "0"
        serve_forks(*words[1:])
    else:
        os.environ["TRITON_INTERPRET"] = "0"
        from .compiling import CompileService
        from .protocol import answer_requests

        answer_requests(CompileService())
