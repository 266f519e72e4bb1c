import os
from typing import TextIO


def take_standard_streams() -> tuple[TextIO, TextIO]:
    """What the function or its libraries print then goes to standard error."""
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies
