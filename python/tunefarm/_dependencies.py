"""What decides a function's results besides its arguments: modules, packages and environment variables."""

import ast
import dis
import functools
import hashlib
import importlib.util
import json
import os
import platform
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from importlib import machinery, metadata
from pathlib import Path
from types import CodeType, ModuleType

MOST_TRAVELLING_FILES = 200  # of one package
SIGNS_OF_DATA_FILES = (b"__file__", b"importlib.resources", b"import resources", b"_resources", b"pkgutil")
WAYS_TO_READ_VARIABLES = {"environ", "environb", "getenv", "getenvb"}
# A worker gives these values of its own to each program.
WORKERS_VARIABLES = {"TMPDIR", "PWD", "TUNEFARM_DEVICE", "CUDA_VISIBLE_DEVICES"}


def is_installed(path: Path) -> bool:
    is_in_site = "site-packages" in path.parts or "dist-packages" in path.parts
    return is_in_site or path.resolve().is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())


def is_users(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    return file is not None and not is_installed(Path(file)) and module.__name__.partition(".")[0] != __package__


def code_within(code: CodeType) -> Iterator[CodeType]:
    """Itself, and the functions and classes that it defines."""
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from code_within(inner)


def _texts_in(constants: Iterable[object]) -> Iterator[str]:
    for each in constants:
        if isinstance(each, str | bytes):
            yield os.fsdecode(each)
        elif isinstance(each, tuple | frozenset):
            yield from _texts_in(each)


def _absolute_imports_in(code: CodeType) -> Iterator[str]:
    """An import's level is the constant that is loaded two instructions before it."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, step in zip(steps, steps[2:]):
        if step.opname == "IMPORT_NAME" and level.argval == 0:
            yield step.argval


def _as_imported(source: bytes, entry: str | None) -> CodeType:
    """A module's code without its `__main__` block. With an `entry`, functions that it cannot reach are left out."""
    body = [
        part
        for each in ast.parse(source).body
        for part in (
            each.orelse if isinstance(each, ast.If) and ast.unparse(each.test) == "__name__ == '__main__'" else [each]
        )
    ]
    if entry is not None:
        unreached = [each for each in body if isinstance(each, ast.FunctionDef) and each.name != entry]
        reached = [each for each in body if each not in unreached]
        for statement in reached:
            names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
            reached += [each for each in unreached if each.name in names or each.decorator_list]
            unreached = [each for each in unreached if each not in reached]
        body = [each for each in body if each in reached]
    return compile(ast.Module(body, []), "<module>", "exec", dont_inherit=True)


def _places_of(name: str) -> list[Path]:
    """The file or the folders of a top-level module, which is not imported for this."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    files = [spec.origin] if spec.has_location and spec.origin else []
    return [Path(each).absolute() for each in spec.submodule_search_locations or files]


@functools.cache
def _distributions() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def _versions_of(name: str) -> list[str]:
    """Of the installed distributions that provide a top-level module. Asking for them all is slow."""
    found = list(metadata.distributions(name=name))
    found = found or [each for other in _distributions().get(name, ()) for each in metadata.distributions(name=other)]
    return sorted(f"{each.name} {each.version}" for each in found)


class Dependencies:
    """Follows code through its imports. It runs none of it, and so errs toward finding too much."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}  # those that travel
        self.folders: list[str] = []  # where the user's other modules lie
        self._fingerprints: dict[str, list[str]] = {}  # of each top-level module that does not travel
        self._visited = {__package__, "__main__", *sys.builtin_module_names}
        self._texts: set[str] = set()
        self._reads_variables = False
        self.add_import("numpy")

    def add_text(self, text: str) -> None:
        """Notes what may be the name of a variable."""
        self._texts.add(text)

    def add_names(self, names: Iterable[str]) -> None:
        self._reads_variables |= not WAYS_TO_READ_VARIABLES.isdisjoint(names)

    def add_code(self, code: CodeType) -> None:
        for each in code_within(code):
            texts = set(_texts_in(each.co_consts))
            self._texts |= texts
            self.add_names(each.co_names)
            computed = filter(str.isidentifier, (text.partition(".")[0] for text in texts))
            may_import_by_text = not {"import_module", "__import__"}.isdisjoint(each.co_names)
            for name in [*_absolute_imports_in(each), *(computed if may_import_by_text else ())]:
                self.add_import(name)

    def add_sources(self, sources: Mapping[str, bytes], entries: Mapping[str, str] | None = None) -> None:
        """Has files travel. `entries` names a file's only function that is called from outside it."""
        self.files |= sources
        self._visited |= {Path(path).parts[0].removesuffix(".py") for path in sources if path.endswith(".py")}
        self._follow(sources, entries or {})

    def _follow(self, sources: Mapping[str, bytes], entries: Mapping[str, str]) -> None:
        for path, source in sources.items():
            if not path.endswith(".py"):
                continue
            try:
                code = _as_imported(source, entries.get(path))
            except (SyntaxError, ValueError):
                continue  # A worker reports that, if it ever imports the file.
            self.add_code(code)

    def add_import(self, module: str) -> None:
        name = module.partition(".")[0]
        if name in self._visited:
            return
        self._visited.add(name)
        places = _places_of(name)
        if any(map(is_installed, places)):
            if name not in sys.stdlib_module_names:
                self._fingerprints[name] = _versions_of(name) or [str(each.stat().st_mtime_ns) for each in places]
            return
        for place in places:
            self._add_users_module(name, place)

    def _add_users_module(self, name: str, place: Path) -> None:
        """It travels unless it is large, is compiled, or may look for files beside itself."""
        paths = sorted(place.rglob("*")) if place.is_dir() else [place]
        endings = (".py", *machinery.EXTENSION_SUFFIXES)
        paths = [path for path in paths if path.name.endswith(endings) and path.is_file()]
        sources = {str(path.relative_to(place.parent)): path.read_bytes() for path in paths}
        is_small = len(sources) <= MOST_TRAVELLING_FILES
        is_bound_to_its_place = any(
            not path.endswith(".py") or any(sign in source for sign in SIGNS_OF_DATA_FILES)
            for path, source in sources.items()
        )
        if sources and is_small and not is_bound_to_its_place and place.stem == name:
            self.add_sources(sources)
            return
        self.folders.append(str(place.parent))
        hashes = [f"{path} {hashlib.sha256(source).hexdigest()}" for path, source in sources.items()]
        self._fingerprints.setdefault(name, []).extend(hashes)
        if is_small:
            self._follow(sources, {})

    def variables(self) -> dict[str, str]:
        """Those that are set, and whose name, or its start or end at a `_`, is a text in code that reads any."""
        if not self._reads_variables:
            return {}
        starts = tuple(text for text in self._texts if text.endswith("_") and text.strip("_"))
        ends = tuple(text for text in self._texts if text.startswith("_") and text.strip("_"))
        return {
            name: value
            for name, value in os.environ.items()
            if (name in self._texts or name.startswith(starts) or name.endswith(ends))
            and name not in {*WORKERS_VARIABLES, "_"}
        }

    def summary(self) -> bytes:
        """A file for the problem. It has only a hash of the variables, since they may be secrets."""
        described = json.dumps([platform.python_version(), self._fingerprints, self.variables()], sort_keys=True)
        digest = hashlib.sha256(described.encode()).hexdigest()
        return json.dumps({"hash": digest, "folders": sorted(set(self.folders))}).encode()
