from typing import Any


class TunefarmError(RuntimeError):
    """Its text gives the cause."""


class NotInstalled(TunefarmError):
    """The `tunefarm` program was not found."""


class BadInput(TunefarmError, ValueError):
    """A mistake in the problem or an option."""


class Unsupported(BadInput, NotImplementedError):
    """An argument of Kernel Tuner's that has no counterpart here."""


class TuningFailed(TunefarmError):
    """No variant passed, no profile answers, or a device or the store is out of reach."""

    def __init__(self, cause: str, trials: list[dict[str, Any]] | None = None) -> None:
        super().__init__(cause)
        self.trials = trials or []
