"""Asking the cost model, and XLA itself, which layouts are worth trying."""

import functools
import logging
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
from jax.experimental.layout import Format, Layout
from jax.experimental.xla_metadata import set_xla_metadata

from .._campaign import flags_of
from .._errors import BadInput
from .._program import logger, run
from ._jitted import Jitted, Leaf
from ._layouts import Layouts
from ._request import Order, Request
from ._sites import Site, sites_of, with_sites_wrapped

MODULE_FILE = "module.hlo"
# A device gets the model of the first of these that its kind names, or else the last.
MODELS = {
    "tpu": {"v4": "sim:tpu-v4", "": "sim:tpu-v5e"},
    "gpu": {"V100": "sim:v100", "A100": "sim:a100", "RTX": "sim:rtx3070", "": "sim:h100"},
}


def model_for(device: Any) -> str:
    models = MODELS.get(device.platform, {"": "cpu"})
    return next(model for name, model in models.items() if name in device.device_kind)


def orders_in(formats: Any) -> list[Order | None]:
    """Returns the layouts in a compiled function's formats. An argument that it does not use has none."""
    return [each.layout and tuple(each.layout.major_to_minor) for each in jax.tree.leaves(formats)]


def _is_not_about_a_module(record: logging.LogRecord) -> bool:
    """The program's warnings name the lines of a file that the user never sees."""
    return MODULE_FILE not in record.getMessage()


def _advise(module: str, flags: Mapping[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="tunefarm-") as folder:
        file = Path(folder, MODULE_FILE)
        file.write_text(module, encoding="utf-8")
        logger.addFilter(_is_not_about_a_module)
        try:
            return run(["advise", *flags_of(flags), "--", str(file)])
        finally:
            logger.removeFilter(_is_not_about_a_module)


def _marked_as(number: int, value: Any) -> Any:
    """A barrier is one instruction of its own, which the model takes for another name of its operand."""
    with set_xla_metadata(tunefarm_site=number):
        return jax.lax.optimization_barrier(value)


def _with_entry_layouts(module: str, orders: Iterable[Order | None]) -> str:
    """A traced module's entry has the layouts of its instructions, which need not be a device's default."""
    remaining = iter(orders)

    def relaid(array: re.Match[str]) -> str:
        order = next(remaining)
        is_of_same_rank = order and len(order) == array[1].count(",") + 1
        return f"{array[1]}{{{','.join(map(str, reversed(order or ())))}}}" if is_of_same_rank else array[0]

    def relaid_entry(entry: re.Match[str]) -> str:
        return re.sub(r"(\[[\d,]*\])(\{[\d,]*\})?", relaid, entry[0])

    return re.sub(r"entry_computation_layout=\{.*?\)->.*?\}(?=, \w+=|\n)", relaid_entry, module, count=1)


def _marked_module(jitted: Jitted, sites: Sequence[Site]) -> str:
    """Returns the function's HLO with its sites marked, and with a parameter for every argument."""
    marks = {site: functools.partial(_marked_as, number) for number, site in enumerate(sites)}
    marked = jitted.jit(with_sites_wrapped(jitted, marks), keep_unused=True)
    return str(marked.lower(*jitted.stand_ins).as_text("hlo"))


def _orders_by_index(listed: Iterable[Mapping[str, Any]]) -> dict[int, Order]:
    return {each["index"]: tuple(reversed(each["minor_to_major"])) for each in listed}


class Shortlist:
    """Finds candidates that leave the arguments and results which `keep` names in their default layouts."""

    def __init__(self, jitted: Jitted, keep: Collection[str], model: str) -> None:
        self._jitted = jitted
        self._keep = keep
        self._model = model
        leaves = [*jitted.arguments, *jitted.results]
        for name in keep:
            if not any(leaf.is_part_of(name) for leaf in leaves):
                known = list(dict.fromkeys(re.split(r"[\[.]", leaf.name)[0] for leaf in leaves))
                raise BadInput(f"`keep` names {name!r}, which is no part of {known}")

    def _kept_among(self, leaves: Sequence[Leaf]) -> list[int]:
        return [
            place for place, leaf in enumerate(leaves) if not leaf.has_a_choice or any(map(leaf.is_part_of, self._keep))
        ]

    def by_model(self, default: Any = None) -> list[Layouts]:
        """Returns the model's best few, the best first. `default` is the function as the device compiles it."""
        jitted = self._jitted
        sites = sites_of(jitted)
        module = _marked_module(jitted, sites)
        if default is None:
            row_major = [tuple(range(leaf.type.ndim)) for leaf in (*jitted.arguments, *jitted.results)]
            module = _with_entry_layouts(module, row_major)
        else:
            module = _with_entry_layouts(module, orders_in((default.input_formats, default.output_formats)))
        kept = {"keep_argument": self._kept_among(jitted.arguments), "keep_result": self._kept_among(jitted.results)}

        candidates = []
        for proposal in _advise(module, {"device": self._model, **kept})["proposals"]:
            constraints = {sites[number]: order for number, order in _orders_by_index(proposal["constraints"]).items()}
            arguments, results = _orders_by_index(proposal["arguments"]), _orders_by_index(proposal["results"])
            candidates.append(Layouts(jitted, Request(arguments, results, constraints), proposal["speedup"]))
        return candidates

    def by_xla(self, default: Any) -> Request:
        """Returns what XLA chooses where it is given `Layout.AUTO`, or the defaults if it refuses that."""
        jitted = self._jitted

        def automatic(leaves: Sequence[Leaf]) -> list[Any]:
            kept = set(self._kept_among(leaves))
            return [Format(None if place in kept else Layout.AUTO, jitted.sharding) for place in range(len(leaves))]

        def changes(chosen: Any, usual: Any) -> dict[int, Order]:
            pairs = enumerate(zip(orders_in(chosen), orders_in(usual)))
            return {place: order for place, (order, usual_order) in pairs if order and order != usual_order}

        function = jitted.jit(
            jitted.function,
            in_shardings=jitted.argument_tree.unflatten(automatic(jitted.arguments)),
            out_shardings=jitted.result_tree.unflatten(automatic(jitted.results)),
        )
        try:
            compiled = function.lower(*jitted.stand_ins).compile()
        except (ValueError, jax.errors.JaxRuntimeError) as error:
            logger.info("XLA does not choose layouts for this function: %s", error)
            return Request()
        return Request(
            changes(compiled.input_formats, default.input_formats),
            changes(compiled.output_formats, default.output_formats),
        )

    def compilers_share(self, default: Any) -> float | None:
        """Returns the share of the compiled module's modelled time that other inner layouts than XLA's would save."""
        try:
            advice = _advise(default.as_text(), {"device": self._model, "proposals": 0})
        except BadInput as error:
            logger.warning("the model cannot read the compiled module: %s", error)
            return None
        return float(advice["compiler_only_ms"] / advice["time_ms"])
