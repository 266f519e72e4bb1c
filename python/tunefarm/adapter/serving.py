"""Answering requests: which calls are made for one, and what is replied."""

import contextlib
import json
import math
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from time import monotonic
from typing import Any, TextIO

import numpy as np

from .buffers import Buffers
from .calls import Call, Caller, LateWrite
from .memory import Array
from .streams import take_standard_streams
from .time_limit import Overdue, time_limit
from .variations import chance

MOST_SAMPLES = 7
ENOUGH_MS = 200
# Where the arrays take long to prepare, a request stops at this time, or at the fewest samples that make a trial.
LONGEST_REQUEST_MS = 1000
SAMPLES_OF_A_TRIAL = 3
LONGEST_DECOYS_MS = 500
# A call on varied contents may take twice as long as the longest warm-up, and this much more.
GRACE_MS = 250
# A configuration that was overdue this often gets only given contents. Once may be the machine's fault.
MOST_OVERDUE_CALLS = 2


class _RefusedVariation(Exception):
    """The function raised on contents that the adapter had changed."""


@contextlib.contextmanager
def _on_changed_contents() -> Iterator[None]:
    try:
        yield
    except (MemoryError, LateWrite):
        raise
    except Exception as error:
        raise _RefusedVariation from error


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
        self._requests = 0
        self._overdue_calls: Counter[str] = Counter()
        self._longest_warm_ups_ms: dict[str, float] = {}  # A later one may be quick only by remembering.

    def answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        scalars = {name: each["value"] for name, each in request["arguments"].items() if "value" in each}
        values = request["sizes"] | scalars | request["config"]
        buffers = Buffers(request)
        self._requests += 1
        if self._overdue_calls[repr(values)] < MOST_OVERDUE_CALLS:
            # It may need its inputs sorted, or positive definite, and raise or never converge on others.
            try:
                return self._measure(values, buffers, buffers.varying)
            except _RefusedVariation:
                pass
            except Overdue:
                self._overdue_calls[repr(values)] += 1
        return self._measure(values, buffers, varying=[])

    def _measure(self, values: Mapping[str, Any], buffers: Buffers, varying: Sequence[str]) -> dict[str, Any]:
        """Warms up, unless the function times itself, and takes samples. At a turn that the function cannot foresee,
        it gets the given contents, and those outputs are returned."""

        def call_on(arrays: dict[str, Array]) -> Call:
            call = self._caller.call(values, arrays, buffers.outputs)
            self._times_itself = call.times_itself
            return call

        def time_with_varied(names: Sequence[str]) -> float:
            arrays = buffers.varied(names)
            if not names:
                return call_on(arrays).time_ms
            with _on_changed_contents(), time_limit((2 * longest_ms + GRACE_MS) / 1000):
                return call_on(arrays).time_ms

        # The warm-up may compile, so it has no limit. Nudged contents are safe, and still new to a cache.
        began_at = monotonic()
        is_first_nudged = bool(varying) and not self._times_itself
        with _on_changed_contents() if is_first_nudged else contextlib.nullcontext():
            first = call_on(buffers.nudged() if is_first_nudged else buffers.given())
        warm_up_ms = 1000 * (monotonic() - began_at)
        longest_ms = max(warm_up_ms, self._longest_warm_ups_ms.get(repr(values), warm_up_ms))
        self._longest_warm_ups_ms[repr(values)] = longest_ms
        if first.times_itself:
            checked = call_on(buffers.given()) if is_first_nudged else first
            buffers.save(checked)
            return _reply_for(checked, [checked.time_ms])

        count = _samples_to_take(first.time_ms, warm_up_ms)
        del first  # Its arrays may be large.
        decoys = self._decoys(varying, warm_up_ms)
        given_turn = chance.randrange(count)
        times_ms = [time_with_varied(varying) for _ in range(given_turn)]
        for name in decoys:
            time_with_varied([name])
        checked = call_on(buffers.given())
        # A decoy has shown it the other arrays, from which a cache that is right would gain time.
        times_ms.append(time_with_varied(varying) if decoys else checked.time_ms)
        times_ms += [time_with_varied(varying) for _ in range(given_turn + 1, count)]
        buffers.save(checked)
        return _reply_for(checked, times_ms)

    def _decoys(self, varying: Sequence[str], call_ms: float) -> list[str]:
        """The arrays that are varied alone, each in a call just before the checked one, so that a cache whose key
        omits one is stale. They take turns at being last, as a cache may hold only the latest result."""
        if len(varying) < 2:
            return []
        count = min(len(varying), int(LONGEST_DECOYS_MS / call_ms))
        return [varying[(self._requests + turn) % len(varying)] for turn in range(count)]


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
