"""Checking and timing the configurations of one call."""

from collections.abc import Mapping
from typing import Any

from .descriptions import NO_OUTPUTS, ConfigKey, key_of
from .programs import Config, Program, ReferenceFunction
from .protocol import ProblemFault, Reply, VariantFault
from .timers import Timer
from .workload import Answer, Launcher, Workload

MAX_ANSWERS_KEPT = 6  # In a vote, any further one counts as unlike all others.
SHORTEST_MS = 1e-6


class Trials:
    def __init__(
        self, program: Program, workload: Workload, timer: Timer, timer_name: str, functions: Mapping[str, Any]
    ) -> None:
        self.program, self.workload = program, workload
        self._timer, self._uses_graphs, self._functions = timer, timer_name == "graph", functions
        self._graph: tuple[ConfigKey, Launcher] | None = None  # Only one is kept, as each holds memory.
        self._answers: list[Answer] = []  # of the vote
        self._votes = 0
        self._has_sought_pure_outputs = False
        self._unjudged: tuple[ConfigKey | None, Any] | None = None  # what was timed last, and what it returned

    def _launcher(self, config: Config) -> Launcher:
        """Returns what a check launches, which is what is timed."""
        if not self._uses_graphs:
            return self.program.launcher(config)
        if self._graph is None or self._graph[0] != key_of(config):
            self._graph = None
            self._graph = key_of(config), self._timer.captured(self.program.launcher(config))
            self.workload.spoil()  # Work on a stream that escapes the capture has run.
        return self._graph[1]

    def _whole_launch(self, config: Config) -> Launcher:
        launcher = self._launcher(config)

        def launch() -> Any:
            self.program.before_launch(config)
            returned = launcher()
            self._timer.wait()
            return returned

        return launch

    def settle(self) -> None:
        """Makes sure that what was last launched has left nothing behind for the next configuration."""
        self.program.after_launch()
        if self._unjudged is not None:
            self._unjudged = None
            self.workload.forget_stray_writes()

    def load(self, config: Config) -> Reply:
        self.settle()
        if self.program.launches_to_load:
            self.workload.restore()
            self._unjudged = None, None
        return self.program.load(config)

    def vote(self, config: Config, is_redrawn: bool, is_first: bool) -> Reply:
        """Returns the number of the earlier answer that this configuration agrees with, or else a new one."""
        self.settle()
        launch = self._whole_launch(config)
        if is_first:
            self._answers.clear()
            if is_redrawn:
                self.workload.learn_outputs(launch)
        self._votes += 1
        differences = []
        for number, answer in enumerate(self._answers):
            self.workload.restore(is_redrawn)
            difference = self.workload.difference_from(answer, launch())
            self.program.after_launch()
            if not difference:
                return {"answer": number}
            differences.append(difference)
        if len(self._answers) == MAX_ANSWERS_KEPT:
            return {"answer": MAX_ANSWERS_KEPT + self._votes}
        self._answers.append(self.workload.answer_of(launch, is_redrawn))
        return {"answer": len(self._answers) - 1, "difference": differences[0] if differences else ""}

    def expect(self, config: Config | None, redraws: bool) -> bool:
        """Takes the outputs of a configuration, or of the user's function, as right. Returns whether that
        worked for redrawn inputs too."""
        self.settle()
        self._answers.clear()
        if config is not None:
            self.load(config)
            self.settle()
            launch, named = self._whole_launch(config), []
        else:
            launch = ReferenceFunction(self._functions["reference"], self.program)
            named = launch.outputs
        self.workload.expect(launch, named, redraws)
        has_outputs = any(answer.regions or answer.returned for answer in self.workload.expected.values())
        if not has_outputs and not self.workload.has_changed_scratch():
            raise ProblemFault(f"{NO_OUTPUTS}, so nothing can be verified")
        if config is not None:
            self._seek_pure_outputs(launch)
        return True in self.workload.expected

    def _seek_pure_outputs(self, launch: Launcher) -> None:
        self._has_sought_pure_outputs = True
        self.workload.poison_pure_outputs(launch)

    def _verify(self, is_redrawn: bool, returned: Any) -> None:
        if not self.workload.expected:
            self.workload.find_writes()
        elif difference := self.workload.difference_from(self.workload.expected[is_redrawn], returned):
            raise VariantFault("wrong_result", difference)

    def _check_once(self, launch: Launcher, is_redrawn: bool) -> None:
        self.workload.restore(is_redrawn)
        self._verify(is_redrawn, launch())
        self.program.after_launch()

    def check(self, config: Config, is_redrawn: bool, runs: int) -> None:
        self.settle()
        launch = self._whole_launch(config)
        # Beside a user's function, only a configuration that is right can show what a launch reads.
        if self.workload.expected and not self._has_sought_pure_outputs:
            for each in self.workload.expected:
                self._check_once(launch, each)
            self._seek_pure_outputs(launch)
        for _ in range(runs):
            self._check_once(launch, is_redrawn)

    def time(self, config: Config, is_fresh: bool, launches: int) -> list[float]:
        if self._unjudged is None or self._unjudged[0] != key_of(config):
            self.settle()
        launch = self._launcher(config)

        def prepare() -> None:
            self.program.after_launch()
            self.workload.restore()
            if is_fresh:
                self.workload.perturb_inputs()
            self.program.before_launch(config)

        def prepare_and_launch() -> Any:
            prepare()
            return launch()

        if benchmark := self._functions.get("do_bench"):
            times, returned = [_median_by(benchmark, prepare_and_launch)], prepare_and_launch()
        elif self._uses_graphs or not self.program.launches_to_load:
            times, returned = self._timer.time_kernel(prepare, launch, launches)
        else:
            times, returned = self._timer.time_callable(prepare, launch, launches)
        self._unjudged = (None if is_fresh else key_of(config)), returned
        return [max(time, SHORTEST_MS) for time in times]

    def judge(self, config: Config) -> None:
        """Verifies the last timed launch, or a new one if something else has run since."""
        if self._unjudged is None or self._unjudged[0] != key_of(config):
            self.time(config, False, 1)
        assert self._unjudged is not None
        returned, self._unjudged = self._unjudged[1], None
        self._verify(False, returned)


def _median_by(benchmark: Any, launch: Launcher) -> float:
    """Calls a user's `do_bench` as Triton does."""
    result = benchmark(launch, quantiles=(0.5, 0.2, 0.8))
    return float(result[0] if isinstance(result, list | tuple) else result)
