"""What tuning a function has found, and its report."""

from dataclasses import dataclass
from textwrap import shorten

from .._results import Result
from ._layouts import Layouts


@dataclass(frozen=True, repr=False)
class Advice:
    """`best` is `default` unless a candidate is faster. `candidates` has all that were considered but the default."""

    best: Layouts
    default: Layouts
    candidates: list[Layouts]
    speedup: float | None  # over the default; None where the model cannot fit the default into the device
    model: str  # the cost model that made the shortlist
    device: str | None = None  # the device that measured, if one did
    race: Result | None = None
    compared_share: float = 1  # of the results' elements
    compilers_share: float | None = None  # of the modelled time, which only the compiler could save

    @property
    def report(self) -> str:
        return "\n".join([*self._table(), "", self._verdict(), *self._remarks()])

    def __repr__(self) -> str:
        return self.report

    def _figure_of(self, layouts: Layouts) -> str:
        """Where a device has measured, the model's estimates are left out."""
        if self.device is None:
            return "" if layouts.model_speedup is None else f"{layouts.model_speedup:.2f}x"
        return "failed" if layouts.failure else "" if layouts.time_ms is None else f"{layouts.time_ms:.4g} ms"

    def _table(self) -> list[str]:
        rows = [("", "measured" if self.device else "modelled", "layouts, from major to minor")]
        for each in [self.default, *self.candidates]:
            rows.append(("best" if each is self.best else "", self._figure_of(each), shorten(repr(each), 200)))
        return [f"  {mark:4}  {figure:11}  {layouts}" for mark, figure, layouts in rows]

    def _verdict(self) -> str:
        if not self.candidates:
            return f"The model of {self.model} finds nothing to try. Keep the function as it is."
        if self.device is None:
            gain = "These layouts make it fit" if self.speedup is None else f"The best gains {self.speedup:.2f}x"
            return f"{gain} by the model of {self.model}, if XLA chooses inner layouts well. Nothing was run."
        if self.best is self.default:
            return (
                f"On {self.device}, no candidate is faster than the default beyond noise. Keep the function as it is."
            )
        compared = (
            "Its results" if self.compared_share == 1 else f"A sample of {self.compared_share:.1%} of its results"
        )
        return (
            f"On {self.device}, the best is {self.speedup:.2f}x as fast as the default. "
            f"{compared} agreed with the default's, on your arguments and on a second set."
        )

    def _remarks(self) -> list[str]:
        remarks = []
        if self.best.request.arguments:
            remarks.append("Moving the arguments into their layouts is not counted: place them once, or `keep` them.")
        if self.best.request.results:
            remarks.append("The results come in new layouts, and what that costs their next user is not counted.")
        if self.compilers_share:
            remarks.append(
                f"By the model, other inner layouts than XLA's would save {self.compilers_share:.1%} of the default's "
                "time. Only the compiler could change them all, and that is not counted as a gain."
            )
        return remarks + [f"{each!r:.80} failed: {each.failure:.200}" for each in self.candidates if each.failure]
