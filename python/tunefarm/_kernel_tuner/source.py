"""`kernel_source`, `defines` and `compiler_options`, as one source with its macros."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._errors import BadInput
from .._problem import literal, read_bytes
from .._tuning import source_file_for
from .refusals import refusal
from .space import Space, with_values

CHOSEN_SOURCE = "tunefarm_source"
LARGEST_SOURCE = 15 << 20  # This leaves room for includes below a problem's limit.
COMMENT_OR_STRING = re.compile(r'//(?:\\\n|[^\n])*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
# These are nvcc's. NVRTC always optimizes, has no host compiler, and our C++17 takes the code of C++11.
NEEDLESS_FOR_NVRTC = re.compile(r"-O\d|-Xcompiler[= ].*|--?std=c\+\+11")


def _read(kernel_source: Any) -> tuple[str, Path]:
    """Returns the text, and the folder of its includes."""
    if not isinstance(kernel_source, str | Path):
        raise refusal(f"a {type(kernel_source).__name__} as `kernel_source`", "give text, a file or a function")
    if isinstance(kernel_source, str) and re.search("[(){};\n]", kernel_source):
        return kernel_source, Path.cwd()
    return read_bytes(Path(kernel_source)).decode("utf-8-sig", "replace"), Path(kernel_source).resolve().parent


def _stays_in_its_branch(text: str) -> bool:
    """Returns false if an open comment or a stray #endif would reach into the sources beside this one."""
    code = COMMENT_OR_STRING.sub(" ", text)
    depth = 0
    for directive in re.findall(r"^[ \t]*#[ \t]*(if|el|endif)", code, re.MULTILINE):
        if depth == 0 and directive != "if":
            return False
        depth += {"if": 1, "el": 0, "endif": -1}[directive]
    return depth == 0 and "/*" not in code


def _generated(space: Space, generator: Callable[[Any], Any]) -> tuple[str, str]:
    """Returns all that the generator gives, each in an #if of its own, and the expression that chooses one."""

    def generate(config: Any) -> str:
        if not isinstance(text := generator(config), str):
            raise BadInput(f"the function in `kernel_source` gives a {type(text).__name__}, not text")
        return text

    table = space.table("`kernel_source`", generate, only_valid=True)
    if sum(map(len, table.results)) > LARGEST_SOURCE:
        raise refusal(
            f"a function in `kernel_source` that gives over {LARGEST_SOURCE >> 20} MiB of different sources",
            "leave the parameters to the preprocessor, or tune a part of the space at a time",
        )
    numbers = {text: number for number, text in enumerate(table.results, 1)}
    broken = "#error the generated source leaves a comment or an #if open, or closes one too many"
    branches = [
        f"#if {CHOSEN_SOURCE} == {number}\n#line 1\n{text if _stays_in_its_branch(text) else broken}\n\n#endif\n"
        for text, number in numbers.items()
    ]
    return "".join(branches), table.expression(numbers.__getitem__, otherwise=0)


def _language(lang: str | None, text: str) -> str:
    if lang is None:
        lang = "cuda" if "__global__" in text else "opencl" if re.search(r"\b(__)?kernel\b", text) else "C"
    if lang.lower() not in ("opencl", "cuda", "nvcuda", "cupy", "pycuda"):
        raise refusal(f"lang={lang!r}", "host code and other languages are tuned as commands; see docs/programs.md")
    return "opencl" if lang.lower() == "opencl" else "cuda"


def _unroll_constants(macros: Iterable[str]) -> list[str]:
    """CUDA expands no macro in `#pragma unroll`, so these are constants, as Kernel Tuner makes them."""
    return [
        f"constexpr int {name}_value = {name};\n#undef {name}\nconstexpr int {name} = {name}_value;\n"
        for name in macros
        if "loop_unroll_factor" in name
    ]


def _with_optional_unrolling(text: str, macros: Iterable[str]) -> str:
    """A factor of 0 leaves a loop to the compiler, but in OpenCL `#pragma unroll 0` is an error."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        pragma = re.fullmatch(r"\s*#\s*pragma\s+unroll\s+(\w*loop_unroll_factor\w*)\s*(//.*)?", line)
        if pragma and pragma[1] in macros:
            lines[index] = f"#if {pragma[1]} != 0\n#pragma unroll {pragma[1]}\n#endif\n#line {index + 2}"
    return "\n".join(lines)


def _macro_value(given: Any, config: Mapping[str, Any]) -> str | int:
    """Returns what Kernel Tuner would define, on one line. A plain integer stays one, so that #if can be followed."""
    text = str(given(config)) if callable(given) else with_values(str(given), config)
    return int(text) if re.fullmatch(r"0|[1-9]\d{0,17}", text) else text.replace("\n", " ")


class Source:
    """The keys of a problem file that say what is compiled, and its one file."""

    def __init__(
        self,
        space: Space,
        kernel_source: Any,
        lang: str | None,
        defines: Mapping[str, Any] | None,
        usual_macros: Mapping[str, Any],
    ) -> None:
        self._space = space
        self._macros: dict[str, Any] = {}
        self._hides_parameters = defines is not None
        # Further files are included by the first, and travel as any include does.
        first = kernel_source[0] if isinstance(kernel_source, list) and kernel_source else kernel_source
        if callable(first):
            text, self._macros[CHOSEN_SOURCE] = _generated(space, first)
            space.raise_reachable_errors()
            folder = Path.cwd()
        else:
            text, folder = _read(first)
        self._folders = list(dict.fromkeys([str(folder), str(Path.cwd())]))
        self.language = _language(lang, text)

        if defines is None:
            self._macros |= {name: value for name, value in usual_macros.items() if name not in space.values}
        preamble = [] if defines is None else self._only_these_macros(defines)
        if self.language == "cuda":
            preamble += _unroll_constants(space.values if defines is None else defines)
        else:
            may_be_zero = [name for name, values in space.values.items() if 0 in values]
            text = _with_optional_unrolling(text, may_be_zero if defines is None else defines)
        self._text = "".join(preamble) + "#line 1\n" + text if preamble else text
        self._file = source_file_for(text, self.language)

    def _only_these_macros(self, defines: Mapping[str, Any]) -> list[str]:
        """Returns the lines that put `defines` in place of the parameters' macros, which every problem has."""
        lines = [f"#undef {name}\n" for name in self._space.values if name not in defines]
        for name, given in defines.items():
            if not (isinstance(name, str) and name.isidentifier() and name.isascii()):
                raise BadInput(f"`defines` has {name!r}, which is no macro's name")
            value = self._space.table(f"defines[{name!r}]", lambda config: _macro_value(given, config)).expression()
            if name not in self._space.values:
                self._macros[f"tunefarm_macro_{name}"] = value
                lines.append(f"#define {name} tunefarm_macro_{name}\n")
            elif value != name and [value] != list(map(repr, self._space.values[name])):
                self._macros[f"tunefarm_macro_{name}"] = value
                lines.append(f"#undef {name}\n#define {name} tunefarm_macro_{name}\n")
        return lines

    def kernel_name(self, given: str) -> Callable[[Mapping[str, Any]], str]:
        """Returns the function that gives a configuration's kernel, as its name may hold parameters."""
        if self.language == "opencl":
            return lambda config: with_values(given, config)
        # CUDA's compiler expands the macros in a name itself.
        named = self._space.values.keys() & re.findall(r"\w+", given) if self._hides_parameters else ()
        aliases = {name: f"tunefarm_parameter_{name}" for name in sorted(named)}
        self._macros |= {alias: name for name, alias in aliases.items()}
        return lambda _: with_values(given, aliases)

    def files(self) -> dict[str, bytes]:
        return {self._file: self._text.encode()}

    def problem(self, compiler_options: Sequence[str]) -> dict[str, Any]:
        """Includes travel with the problem, so their folders are no option of the compiler's."""
        options, folders = [], list(self._folders)
        words = iter(compiler_options)
        for word in words:
            if include := re.match(r"(-I|--include-path=)\s*(.*)", word):
                folders.append(os.path.abspath(include[2] or next(words, ".")))
            elif self.language != "cuda" or not NEEDLESS_FOR_NVRTC.fullmatch(word):
                options.append(literal(word))
        return {
            "source": self._file,
            "include_dirs": folders if "include" in self._text else [],
            "options": options,
            "defines": self._macros,
        }
