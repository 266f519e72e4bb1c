"""Kernel Tuner's strategies and their options, as the nearest of our own searches."""

import math
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from .._campaign import Options
from .._errors import BadInput
from .._program import logger
from .refusals import refusal
from .space import Space

NAMES_BY_SEARCH = {
    "exhaustive": "brute_force",
    "random": "random_sample",
    "local": "mls greedy_mls ordered_greedy_mls greedy_ils minimize hybrid_vndx",
    "annealing": "simulated_annealing dual_annealing basinhopping",
    "genetic": "genetic_algorithm diff_evo pso firefly_algorithm adaptive_tabu_greywolf nsga2 nsga3",
    "auto": "bayes_opt skopt pyatf_strategies auto",
}
STRATEGIES = {name: search for search, names in NAMES_BY_SEARCH.items() for name in names.split()}
# These set the workings of Kernel Tuner's own algorithms.
WORKINGS = set(
    """B0 CR F T T_min acq_func alpha batch_size budget c1 c2 cand_pool constraint_aware cooling covariancekernel
    covariancelengthscale crossover_operator crossover_prob elite_size gamma jump_rate k kappa learner lie_strategy
    maxiter method methodparams mutation_chance mutation_prob neighbor no_improvement num_initial order pack_size
    popsize popsize_times_dimensions pruneparameterspace random_walk randomize ref_dirs_list restart restart_iter
    restart_ratio samplingmethod searchspace_construction_options searchtechnique shake_rate skopt_kwargs stagn_limit
    t0 t_decay t_min tabu_factor tabu_size temp0 use_searchspace_cache w""".split()
)


def _search_for(strategy: Any) -> str:
    """One of Kernel Tuner's own modules stands for its name."""
    name = getattr(strategy, "__name__", "").removeprefix("kernel_tuner.strategies.") or strategy or "brute_force"
    if not isinstance(name, str) or name not in STRATEGIES:
        raise refusal(f"strategy={strategy!r}", f"the farm does the searching; give one of {', '.join(STRATEGIES)}")
    return STRATEGIES[name]


class Search:
    """The options of a campaign that steer its search, and the configuration at which that starts."""

    def __init__(self, space: Space, strategy: Any, strategy_options: Mapping[str, Any] | None) -> None:
        self.options: Options = {"strategy": _search_for(strategy)}
        self.start: dict[str, Any] | None = None
        given = dict(strategy_options or {})
        if (fraction := given.pop("fraction", None)) is not None:
            self.options["budget"] = max(1, math.ceil(fraction * space.count()))
        if (most := given.pop("max_fevals", None)) is not None:
            self.options["budget"] = int(most)
        if (limit := given.pop("time_limit", None)) is not None:
            self.options["time"] = limit.total_seconds() if isinstance(limit, timedelta) else limit
        if (start := given.pop("x0", None)) is not None:
            if len(start) != len(space.values):
                raise BadInput(f"strategy_options['x0'] needs a value for each of {list(space.values)}")
            self.start = dict(zip(space.values, start))

        for name in given.keys() - WORKINGS:
            raise refusal(f"strategy_options[{name!r}]", "give max_fevals, time_limit, fraction or x0")
        if given:
            logger.warning("strategy_options %s have no effect, as the search is tunefarm's own", ", ".join(given))
