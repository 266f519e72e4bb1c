"""Layouts as Python to paste. A user's text gets into it only as a literal, or as one line of a comment."""

import linecache
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ._jitted import Jitted, Leaf
from ._request import Order, Request
from ._sites import Site

TEMPLATE = '''\
import jax
from jax.experimental.layout import {imports}


def with_layouts(function, *arguments):
    """Returns the function jitted with tuned layouts, and the formats of its arguments."""
    argument_layouts = {arguments}
    result_layouts = {results}
    sharding = jax.sharding.SingleDeviceSharding(jax.devices()[0])

    def formats_of(tree, layouts):
        return jax.tree.map_with_path(lambda path, _: Format(layouts.get(jax.tree_util.keystr(path)), sharding), tree)

    traced = jax.jit(function{options}).trace(*arguments)
    in_formats = formats_of(traced.args_info[0], argument_layouts)
    out_formats = formats_of(traced.out_info, result_layouts)
    return jax.jit(function, in_shardings=in_formats, out_shardings=out_formats{options}), in_formats
'''


class Edit(NamedTuple):
    """A line of the user's source, as it reads with the constraints on it."""

    file: str
    line: int
    text: str


def _source_line(file: str, line: int) -> bytes:
    return linecache.getline(file, line).rstrip("\n").encode()


def expression_at(site: Site) -> str:
    lines = [_source_line(site.file, line) for line in range(site.line, site.end_line + 1)]
    lines[-1] = lines[-1][: site.end_column]
    lines[0] = lines[0][site.column :]
    return " ".join(line.decode().strip() for line in lines)


def edits_for(constraints: Mapping[Site, Order]) -> list[Edit]:
    insertions: defaultdict[tuple[str, int], list[tuple[int, str]]] = defaultdict(list)
    # Of two expressions that end together, the one that begins later is the inner one, and is closed first.
    for site in sorted(constraints, key=lambda site: (site.line, site.column)):
        insertions[site.file, site.line].append((site.column, "with_layout_constraint("))
        insertions[site.file, site.end_line].append((site.end_column, f", Layout({constraints[site]}))"))
    edits = []
    for (file, line), of_line in sorted(insertions.items()):
        text = _source_line(file, line)
        for column, inserted in sorted(of_line, key=lambda insertion: -insertion[0]):
            text = text[:column] + inserted.encode() + text[column:]
        edits.append(Edit(file, line, text.decode()))
    return edits


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() or letter == "\t" else ascii(letter)[1:-1] for letter in text)


def _table_of(orders: Mapping[int, Order], leaves: Sequence[Leaf]) -> str:
    rows = [
        f"        {leaves[place].path!r}: Layout({order}),  {_comment(str(leaves[place]))}\n"
        for place, order in orders.items()
    ]
    return "{\n" + "".join(rows) + "    }" if rows else "{}"


def code_for(jitted: Jitted, request: Request) -> str:
    code = TEMPLATE.format(
        imports="Format, Layout, with_layout_constraint" if request.constraints else "Format, Layout",
        arguments=_table_of(request.arguments, jitted.arguments),
        results=_table_of(request.results, jitted.results),
        options="".join(f", {name}={value!r}" for name, value in jitted.options.items()),
    )
    comments = [
        _comment(line)
        for edit in edits_for(request.constraints)
        for line in (f"Replace line {edit.line} of {edit.file} with:", edit.text)
    ]
    return code + "\n\n" + "\n".join(comments) + "\n" if comments else code
