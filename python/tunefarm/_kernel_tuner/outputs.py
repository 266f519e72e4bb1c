"""`verify` and the observers of outputs: the script's functions that are shown what a run has left."""

import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .._errors import BadInput
from .._program import logger
from ..adapter.memory import Array
from .arguments import Arguments, is_tunable, selected
from .observers import Record
from .tables import Config

Arrays = list[Array | None]

RELATIVE_TOLERANCE = 1e-5  # This is that of numpy.allclose, with which Kernel Tuner compares.


def key_of(config: Config) -> tuple[Any, ...]:
    return tuple(sorted(config.items()))


def _all_close(answer: Arrays, outputs: Arrays, atol: float) -> bool:
    pairs = [(want, got) for want, got in zip(answer, outputs) if want is not None and got is not None]
    return all(np.allclose(got.ravel(), want.ravel(), RELATIVE_TOLERANCE, atol, equal_nan=True) for want, got in pairs)


def _answers_in(answer: Any) -> list[Any]:
    """Returns each list that a `Tunable` answer may stand for."""
    return [each for part in answer.values() for each in _answers_in(part)] if is_tunable(answer) else [answer]


class OutputInspector:
    """Gives the verdict on a run's buffers, wherever the farm's own comparison cannot."""

    def __init__(
        self,
        arguments: Arguments,
        answer: Any,
        atol: float,
        verify: Callable[..., Any] | None,
        observers: Sequence[Any],
    ) -> None:
        if verify is not None and not callable(verify):
            raise BadInput(f"`verify` is a function, not a {type(verify).__name__}")
        self._arguments = arguments
        self._answer = answer
        self._atol = atol
        self._observers = observers
        self._observed: dict[tuple[Any, ...], Record] = {}
        self._verdicts: dict[tuple[Any, ...], str | None] = {}

        places = self._places_of_outputs()
        varies = is_tunable(answer) or any(is_tunable(arguments.given[index]) for index in places)
        # As in Kernel Tuner, observers of outputs take the place of the comparison.
        self.verify: Callable[..., Any] | None = verify
        if verify is None and answer is not None and varies and not observers:
            self.verify = _all_close
        is_needed = self.verify is not None or bool(observers)
        self.shown = [name for index in places for name in arguments.buffers_at(index)] if is_needed else []
        if is_needed and not self.shown:
            raise BadInput("`verify` and observers are given the arrays for which `answer` is not None; there are none")

    def _places_of_outputs(self) -> list[int]:
        places = range(len(self._arguments.given))
        if self._answer is None:
            return list(places)
        answers = [self._arguments.checked_answer(each) for each in _answers_in(self._answer)]
        return [index for index in places if any(each[index] is not None for each in answers)]

    def _answer_for(self, config: Config) -> Arrays | None:
        """Returns copies, so that a function which changes them cannot change later verdicts."""
        if self._answer is None:
            return None
        arrays = self._arguments.checked_answer(selected(self._answer, config))
        return [None if each is None else each.copy() for each in arrays]

    def _objection(self, config: Config, outputs: Arrays) -> str | None:
        """Returns why the function rejects the outputs, if it does. A failed assertion is a rejection."""
        if self.verify is None:
            return None
        parameters = inspect.signature(self.verify).parameters.values()
        takes_atol = any(each.name == "atol" or each.kind is each.VAR_KEYWORD for each in parameters)
        try:
            verdict = self.verify(self._answer_for(config), outputs, **({"atol": self._atol} if takes_atol else {}))
        except AssertionError as error:
            return f"`verify` raised AssertionError: {error}"
        if verdict:
            return None
        return "its outputs differ from `answer`" if self.verify is _all_close else f"`verify` returned {verdict}"

    def _observe(self, config: Config, outputs: Arrays) -> None:
        record: Record = {}
        for observer in self._observers:
            observer.register_configuration(dict(config))
            observer.process_output(self._answer_for(config), outputs)
            record |= observer.get_results()
        self._observed[key_of(config)] = record

    def reply_to(self, config: Config, buffers: Mapping[str, bytes]) -> dict[str, Any]:
        """A finalist runs hundreds of times, so the functions are called only for outputs that are new."""
        names = self._arguments.names_for(config)
        case = (key_of(config), *(hashlib.sha256(buffers[name]).digest() for name in names if name in buffers))
        if case not in self._verdicts:
            by_name = self._arguments.by_name
            outputs = [by_name[name].restored(buffers[name]) if name in buffers else None for name in names]
            if key_of(config) not in self._observed:
                self._observe(config, outputs)
            self._verdicts[case] = self._objection(config, outputs)
        return {"passes": True} if self._verdicts[case] is None else {"wrong": self._verdicts[case]}

    def has_seen(self, config: Config) -> bool:
        return key_of(config) in self._observed

    def observed(self, config: Config) -> Record:
        return self._observed.get(key_of(config), {})

    def warn_if_idleness_passes(self, config: Config) -> None:
        """Shows the function the arguments as they were given, which is what a kernel that does no work leaves."""
        # The function was not written for this, and may fail on it in any way.
        with suppress(Exception), np.errstate(all="ignore"):
            names = self._arguments.names_for(config)
            outputs = [self._arguments.by_name[name].array.copy() if name in self.shown else None for name in names]
            if self.verify is not None and self._objection(config, outputs) is None:
                logger.warning(
                    "`verify` accepts the arguments as they were given, so a kernel that does no work passes"
                )
