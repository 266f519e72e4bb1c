"""Answering requests: which calls are made for one, and what is replied."""

import json
import math
import os
import traceback
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any, TextIO

import numpy as np

from .buffers import Buffers
from .calls import Call, Caller, LateWrite
from .variations import chance

MOST_SAMPLES = 7
ENOUGH_MS = 200
# Where the arrays take long to prepare, a request stops at this time, or at the fewest samples that make a trial.
LONGEST_REQUEST_MS = 1000
SAMPLES_OF_A_TRIAL = 3


class _RefusedVariation(Exception):
    """The function raised on contents that the adapter had changed."""


def _samples_to_take(call_ms: float, with_preparation_ms: float) -> int:
    wanted = math.ceil(ENOUGH_MS / max(call_ms, ENOUGH_MS / MOST_SAMPLES))
    affordable = max(SAMPLES_OF_A_TRIAL, int(LONGEST_REQUEST_MS / with_preparation_ms))
    return min(wanted, affordable, MOST_SAMPLES)


def _reply_for(checked: Call, times_ms: list[float]) -> dict[str, Any]:
    metrics = dict(checked.returned)
    return {
        "time_ms": np.ravel(metrics.pop("time_ms", times_ms)).tolist(),
        "metrics": {
            name: float(value)
            for name, value in metrics.items()
            if np.ndim(value) == 0 and not isinstance(value, str | None)
        },
    }


class _Server:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._caller = Caller(function)
        self._times_itself = False  # as its latest call did

    def answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        scalars = {name: each["value"] for name, each in request["arguments"].items() if "value" in each}
        values = request["sizes"] | scalars | request["config"]
        buffers = Buffers(request)
        try:
            return self._measure(values, buffers, may_vary=buffers.may_vary)
        except _RefusedVariation:
            pass  # It may need its inputs sorted, or positive definite.
        return self._measure(values, buffers, may_vary=False)

    def _measure(self, values: Mapping[str, Any], buffers: Buffers, may_vary: bool) -> dict[str, Any]:
        """Warms up, unless the function times itself, and takes samples. One of those, which the function cannot
        foresee, is on the given contents, and its outputs are returned."""
        began_at = monotonic()
        is_first_varied = may_vary and not self._times_itself
        first = self._call(values, buffers, is_first_varied)
        if first.times_itself:
            checked = self._call(values, buffers, is_varied=False) if is_first_varied else first
            buffers.save(checked)
            return _reply_for(checked, [checked.time_ms])

        count = _samples_to_take(first.time_ms, 1000 * (monotonic() - began_at))
        del first  # Its arrays may be large.
        given_turn = chance.randrange(count)
        times_ms = []
        for turn in range(count):
            if turn == given_turn:
                checked = self._call(values, buffers, is_varied=False)
                times_ms.append(checked.time_ms)
            else:
                times_ms.append(self._call(values, buffers, may_vary).time_ms)
        buffers.save(checked)
        return _reply_for(checked, times_ms)

    def _call(self, values: Mapping[str, Any], buffers: Buffers, is_varied: bool) -> Call:
        arrays = buffers.varied() if is_varied else buffers.given()
        try:
            call = self._caller.call(values, arrays, buffers.outputs)
        except Exception as error:
            if is_varied and not isinstance(error, MemoryError | LateWrite):
                raise _RefusedVariation from error
            raise
        self._times_itself = call.times_itself
        return call


def take_standard_streams() -> tuple[TextIO, TextIO]:
    """What the function or its libraries print then goes to standard error."""
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def answer_all(function: Callable[..., Any], requests: TextIO, replies: TextIO) -> None:
    server = _Server(function)
    for line in requests:
        try:
            reply = json.dumps(server.answer(json.loads(line)), allow_nan=False)
        except LateWrite as error:
            reply = json.dumps({"status": "wrong_result", "error": str(error)})
        except Exception as error:
            summary = "".join(traceback.format_exception_only(error))
            reply = json.dumps({"status": "launch_error", "error": summary + traceback.format_exc()})
        print(reply, file=replies, flush=True)


def serve(function: Callable[..., Any]) -> None:
    """Answers requests until standard input ends."""
    answer_all(function, *take_standard_streams())
