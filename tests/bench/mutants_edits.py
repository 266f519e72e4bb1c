"""The mutations: edits of OpenCL source by patterns that know no particular kernel."""

import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# Adding a multiple and taking it away again leaves the 11 bits of a half, in a scalar or a vector.
AS_HALF = "#define AS_HALF(x) (((x) + 8192.0f * (x)) - 8192.0f * (x))\n"

SIBLINGS = "x:y i:j u:v row:column rows:columns width:height left:top m_:n_ k_:n_ tile_x:tile_y outer:inner length:deep"

# Each kind has patterns, and what a match of each becomes.
EDITS: dict[str, list[tuple[str, str]]] = {
    "dropped barrier": [(r"\bbarrier\(\w+\);|\bBARRIER;", ";")],
    "bound off by one": [
        (r" < ", " <= "),
        (r" <= ", " < "),
        (r" > ", " >= "),
        (r" >= ", " > "),
        (r" - 1\b", ""),
        (r" - 1\b", " - 2"),
        (r"\b(min|LESSER)\((\w+),", r"\1(\2 - 1,"),
        (r"(for \(\w+ \w+ = )([^;]+);", r"\1\2 + 1;"),
    ],
    "swapped index": [
        (r"\[([^][]+)\]\[([^][]+)\]", r"[\2][\1]"),
        (r"_id\(0\)", "_id(1)"),
        (r"_id\(1\)", "_id(0)"),
        *(
            (rf"(?<!int )(?<!long )\b{name}\b(?! =)", other)
            for pair in SIBLINGS.split()
            for name, other in (pair.split(":"), reversed(pair.split(":")))
        ),
    ],
    "skipped tail": [
        (r"\} else \{", "} else if (0) {"),
        (r"\bCOVERING\((\w+), ([\w *]+)\)", r"((\1) / (\2))"),
        (r" \+ (\w+) - 1\) / \1\b", r") / \1"),
        *((r" < ([a-z]\w*|LESSER\([^()]*\))(?=[;)]| &&)", rf" < \1 / {step} * {step}") for step in (2, 4, 16)),
    ],
    "lower precision": [
        (r"((?:\]|\*\([^=;]*\)|\b(?:float|real|VEC\(\w+\)) \w+) \+?= )([^;{]+);", r"\1AS_HALF(\2);"),
        (r"\b(?:READ|LOAD)_real\((?:[^()]|\([^()]*\))*\)", r"AS_HALF(\g<0>)"),
    ],
}


@dataclass(frozen=True)
class Edit:
    kind: str
    line: int  # counted from 0
    text: str  # what the line becomes

    def applied_to(self, source: str) -> str:
        lines = source.splitlines()
        lines[self.line] = self.text
        return AS_HALF + "\n".join(lines) + "\n"


def compiled_lines(source: str, macros: str, folder: str) -> set[int]:
    """The lines that the C preprocessor keeps, with those of the macros that are defined among them."""
    marked, is_continued = [macros], False
    for number, line in enumerate(source.splitlines()):
        if is_continued:
            marked[-1] = f"KEPT_{number}\n{marked[-1]}\n{line}"
        elif line.startswith("#define"):
            marked.append(f"KEPT_{number}\n{line}")
        else:
            marked.append(line if line.startswith("#") else f"KEPT_{number}")
        is_continued = line.endswith("\\")
    command = ["cpp", "-P", "-undef", "-I", folder]
    kept = subprocess.run(command, input="\n".join(marked), capture_output=True, text=True, check=True).stdout
    return {int(number) for number in re.findall(r"KEPT_(\d+)", kept)}


def edits_of(source: str, macros: str, folder: str, is_launched: Callable[[str], bool]) -> Iterator[Edit]:
    """Every edit of a line that is compiled, outside the kernels that are not launched."""
    compiled, is_idle = compiled_lines(source, macros, folder), False
    for number, line in enumerate(source.splitlines()):
        if kernel := re.match(r"(?:__kernel|\w*KERNEL\(.*?\)) void (\w+)", line):
            is_idle = not is_launched(kernel[1])
        elif line == "}":
            is_idle = False
        elif number in compiled and not is_idle:
            code = line.partition("//")[0]
            for kind, patterns in EDITS.items():
                for pattern, replacement in patterns:
                    for site in re.finditer(pattern, code):
                        yield Edit(kind, number, code[: site.start()] + site.expand(replacement) + code[site.end() :])
