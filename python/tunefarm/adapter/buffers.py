"""The buffers of one request: their files, and the arrays that each call gets."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .calls import Call
from .memory import LAYOUTS, Array, Layout, laid_out
from .variations import nudged, variations_of


def _layouts_at(sizes: Mapping[str, int]) -> dict[str, Layout]:
    known = json.loads(Path(LAYOUTS).read_text()) if Path(LAYOUTS).exists() else []
    return {name: Layout(*each) for point, layouts in known if point == sizes for name, each in layouts.items()}


class Buffers:
    """Each call gets new arrays, so that nothing which an earlier call left running can fill them."""

    def __init__(self, request: Mapping[str, Any]) -> None:
        described = {name: argument for name, argument in request["arguments"].items() if "file" in argument}
        self.outputs = [name for name, argument in described.items() if argument["access"] != "read"]
        self._files = {name: argument["file"] for name, argument in described.items()}

        # Those that may vary come first, so that the others keep their contents where they overlap.
        self._given: dict[str, Array] = {}
        for name in sorted(described, key=lambda name: not described[name].get("varies")):
            element_type = described[name]["type"]
            self._given[name] = np.fromfile(self._files[name], "uint16" if element_type == "bfloat16" else element_type)
        self._variations = {
            name: variations_of(elements) for name, elements in self._given.items() if described[name].get("varies")
        }
        flat = {name: Layout(name, 0, each.shape, each.strides, each.dtype.name) for name, each in self._given.items()}
        known = _layouts_at(request["sizes"])
        self._layouts = {name: known.get(name, flat[name]) for name in described}

    @property
    def varying(self) -> list[str]:
        return list(self._variations)

    def given(self) -> dict[str, Array]:
        return self._with({})

    def nudged(self) -> dict[str, Array]:
        return self._with({name: nudged(self._given[name]) for name in self._variations})

    def varied(self, names: Iterable[str]) -> dict[str, Array]:
        return self._with({name: next(self._variations[name]) for name in names})

    def _with(self, changed: dict[str, Array]) -> dict[str, Array]:
        return laid_out(self._layouts, (self._given | changed).items())

    def save(self, call: Call) -> None:
        """Writes what a call on the given contents left. An input may change only where it overlaps an output."""
        for name, elements in call.outputs.items():
            elements.tofile(self._files[name])
        allowed = laid_out(self._layouts, [*self._given.items(), *call.outputs.items()])
        for name in self._files.keys() - call.outputs.keys():
            if (contents := call.arrays[name].tobytes()) != allowed[name].tobytes():
                Path(self._files[name]).write_bytes(contents)
