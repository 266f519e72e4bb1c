from dataclasses import dataclass, field
from typing import Any

TRIAL_FIELDS = ("status", "time_ms", "compile_ms", "evidence", "id")
SHARED_WITH_WINNER = ("device", "size", "verified", "checked", "cut_short_after")


@dataclass(frozen=True)
class Best:
    """A winner, or the answer of `best`. `details` is all of its JSON."""

    config: dict[str, Any]
    time_ms: float | None
    match: str
    metrics: dict[str, float]
    details: dict[str, Any] = field(repr=False)

    @classmethod
    def of(cls, details: dict[str, Any]) -> "Best":
        match = details.get("match", "exact")
        return cls(details["config"], details["time_ms"], match, details.get("metrics", {}), details)

    @property
    def checked(self) -> dict[str, Any] | None:
        """Against what, on which inputs and at which sizes it was checked, where that is known."""
        return self.details.get("checked")


def records_of(document: dict[str, Any]) -> list[dict[str, Any]]:
    """A flat record for each trial. A parameter, size or metric whose name is taken gets a prefix."""
    records = []
    for search in document.get("results", ()):
        for trial in search["trials"]:
            fixed = {name: trial.get(name) for name in TRIAL_FIELDS} | {"device": search["device"]["model"]}
            named: dict[str, Any] = {}
            parts = {"parameter": trial["config"], "size": search["size"], "metric": trial.get("metrics", {})}
            for kind, values in parts.items():
                for name, value in values.items():
                    named[f"{kind}.{name}" if name in fixed or name in named else name] = value
            records.append(named | fixed)
    return records


@dataclass(frozen=True, repr=False)
class Result:
    """What a campaign found. `details` is all of its JSON."""

    details: dict[str, Any]

    @property
    def campaign(self) -> str:
        return str(self.details["campaign"])

    @property
    def winners(self) -> list[Best]:
        """One for each device class and size that has one; its `details` name both."""
        return [
            Best.of(search["best"] | {key: search[key] for key in SHARED_WITH_WINNER if key in search})
            for search in self.details["results"]
            if search["best"]
        ]

    @property
    def best(self) -> Best:
        """The first of the winners."""
        return self.winners[0]

    @property
    def trials(self) -> list[dict[str, Any]]:
        """In the order of proposal, as `pandas.DataFrame` takes them."""
        return records_of(self.details)

    @property
    def report(self) -> str:
        """The tables that `tunefarm tune` prints."""
        return "\n\n".join(search["report"] for search in self.details["results"])

    def __repr__(self) -> str:
        return self.report
