"""What a kernel runs at a key that this process has not met: a known winner, a new one, or its default."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import torch
from triton import Config

from .._binding import Answer, Catalog
from .._errors import BadInput, TuningFailed
from .._program import logger
from .._results import Result
from ..adapter.tensors.descriptions import NO_OUTPUTS, key_of
from . import _campaigns
from ._calls import KernelCall
from ._configs import Listed
from ._kernel import Version
from ._known import catalogs_of, of_remote_store
from ._settings import Settings


@dataclass(frozen=True)
class Choice:
    config: Config
    is_provisional: bool = False  # The call could not be measured, so a later one at this key is tuned.
    result: Result | None = None
    timings: dict[Config, list[float]] = field(default_factory=dict)


class Chooser:
    """Chooses for one call, among the configurations that its pruners and constraints allow."""

    def __init__(self, version: Version, call: KernelCall, allowed: Listed, settings: Settings) -> None:
        self._version, self._call, self._allowed, self._settings = version, call, allowed, settings
        self._first = next(iter(allowed.values())).config

    def choose(self) -> Choice:
        if len(self._allowed) == 1:
            return Choice(self._first)
        mode = self._settings.mode
        if mode == "tune" and not self._settings.options.get("fresh") and (winner := self.winner()):
            return Choice(winner)
        if mode == "serve":
            return Choice(self.nearest() or self.default())
        if not self._call.can_be_measured(self._first):
            return Choice(self.nearest() or self.default(), is_provisional=True)
        self._call.require_device()
        if mode == "record":
            _campaigns.record(self._version, self._call, self._allowed, self._settings, self._settings.record_to)
            return Choice(self.nearest() or self.default())
        return self._tune()

    def winner(self) -> Config | None:
        """Returns what was tuned or pinned for this very device and key."""
        for catalog in catalogs_of(self._settings, self._call.name):
            answer = self._ask(catalog, lambda answer: True)
            if answer and answer.is_final:
                return self._config_of(answer)
        return None

    def nearest(self, catalogs: Iterable[Catalog] | None = None) -> Config | None:
        """Returns the fall-back chain's choice. One from another size or device must be seen to fit."""

        def is_usable(answer: Answer) -> bool:
            is_measured_here = answer.match == "exact" and answer.size_tuned
            return answer.match != "compatibility" and (is_measured_here or self._call.fits(self._config_of(answer)))

        for catalog in catalogs_of(self._settings, self._call.name) if catalogs is None else catalogs:
            if answer := self._ask(catalog, is_usable):
                return self._config_of(answer)
        return None

    def default(self) -> Config:
        """Returns the first configuration that fits, or else the first, whose launch then shows why none does."""
        if self._settings.mode == "serve":
            logger.warning("this version of %s has no results for this device, so it runs untuned", self._call.name)
        return next((each.config for each in self._allowed.values() if self._call.fits(each.config)), self._first)

    def _ask(self, catalog: Catalog, accepts: Callable[[Answer], bool]) -> Answer | None:
        gpu = self._call.gpu
        model = None if gpu is None else torch.cuda.get_device_name(gpu)
        return catalog.choose(
            self._version.hash,
            model,
            self._call.sizes,
            lambda each: key_of(each.config) in self._allowed and accepts(each),
        )

    def _config_of(self, answer: Answer) -> Config:
        return self._allowed[key_of(answer.config)].config

    def _tune(self) -> Choice:
        try:
            result = _campaigns.tune(self._version, self._call, self._allowed, self._settings)
        except (BadInput, TuningFailed) as error:
            if NO_OUTPUTS not in str(error):
                raise
            logger.warning("%s runs untuned, as %s", self._call.name, NO_OUTPUTS)
            return Choice(self.default())
        self._warn_of_wrong_results(result)
        config = self._allowed[key_of(result.best.config)].config
        if self._settings.options.get("coordinator"):
            # A lab has a winner for each of its devices.
            catalog = of_remote_store(self._settings, self._call.name, is_renewed=True)
            config = self.nearest([catalog] if catalog else []) or self.default()
        return Choice(config, result=result, timings=self._timings_in(result))

    def _warn_of_wrong_results(self, result: Result) -> None:
        """Triton would have run these, so each is a fault in the kernel, or a check that is too strict for it."""
        trials = result.details["results"][0]["trials"]
        if wrong := [each for each in trials if each["status"] == "wrong_result"]:
            message = "%s: %d of %d configurations are left out for a wrong result. The first, %s: %s"
            logger.warning(
                message, self._call.name, len(wrong), len(trials), wrong[0]["config"], wrong[0].get("evidence")
            )

    def _timings_in(self, result: Result) -> dict[Config, list[float]]:
        """Returns them as Triton has them: three quantiles, which are infinite for a failure."""
        timings = {}
        for trial in result.details["results"][0]["trials"]:
            with contextlib.suppress(TypeError):  # A Config with a list in it has no hash.
                timings[self._allowed[key_of(trial["config"])].config] = [trial.get("time_ms") or float("inf")] * 3
        return timings
