"""python -m tunefarm.triton SCRIPT: runs a script with the farm as every library's `triton.autotune`."""

import argparse
import importlib.abc
import importlib.machinery
import os
import runpy
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from .._errors import BadInput, TunefarmError
from .._program import logger
from . import autotune, configure, tune_recorded
from ._settings import MODES


def _replace_autotune(triton: ModuleType) -> None:
    tritons_own = triton.autotune

    def ours_or_tritons(*args: Any, **kwargs: Any) -> Callable[[Any], Any]:
        def decorate(function: Any) -> Any:
            try:
                return autotune(*args, **kwargs, falls_back=True)(function)
            except BadInput as error:
                logger.warning("Triton's own tuner takes a kernel: %s", error)
                return tritons_own(*args, **kwargs)(function)

        return decorate

    for module in (triton, triton.runtime):
        vars(module)["autotune"] = ours_or_tritons


class _TritonFinder(importlib.abc.MetaPathFinder):
    """Waits for the script's own import of Triton, before which it may set TRITON_INTERPRET."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != "triton":
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, others), None)
        if spec is not None and spec.origin is not None:
            spec.loader = _TritonLoader(name, spec.origin)
        return spec


class _TritonLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _replace_autotune(module)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tunefarm.triton", description=__doc__.partition(": ")[2])
    parser.add_argument("--mode", choices=MODES, help="what a kernel does at a new key (default: tune)")
    parser.add_argument("--bundle", metavar="FILE", help="take winners from this bundle")
    parser.add_argument("--record-to", metavar="FOLDER", help="where calls are recorded (default: tunefarm-calls)")
    parser.add_argument("--tune", metavar="FOLDER", help="run no script, and tune the calls that were recorded there")
    parser.add_argument("--lab", action="store_true", help="tune on the lab whose coordinator has this data folder")
    parser.add_argument("--invitation", metavar="FILE", help="tune on the lab that this file invites to")
    parser.add_argument("--data-dir", metavar="FOLDER", help="where results are kept")
    parser.add_argument("--budget", type=int, metavar="N", help="trials for each key")
    parser.add_argument("--time", metavar="TIME", help="time for each campaign, such as 30s")
    parser.add_argument("--python", metavar="PROGRAM", help="the workers' Python")
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT is a module")
    parser.add_argument("script", metavar="SCRIPT", nargs="?")
    parser.add_argument("words", metavar="ARGUMENT", nargs=argparse.REMAINDER)
    return parser


def _run_script(script: str, words: list[str], is_module: bool) -> None:
    sys.meta_path.insert(0, _TritonFinder())
    sys.argv = [script, *words]
    if is_module:
        runpy.run_module(script, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(script))
        runpy.run_path(script, run_name="__main__")


def main() -> None:
    parser = _parser()
    given = parser.parse_args()
    if (given.script is None) == (given.tune is None):
        parser.error("give either a SCRIPT or --tune FOLDER")
    if given.script and not given.is_module and not os.path.exists(given.script):
        parser.error(f"there is no file '{given.script}'")
    names = ("mode", "bundle", "record_to", "data_dir", "budget", "time", "python")
    try:
        configure(coordinator=given.invitation or given.lab or None, **{name: getattr(given, name) for name in names})
        for result in tune_recorded(given.tune) if given.tune else ():
            print(result.report, end="\n\n")
    except TunefarmError as error:
        sys.exit(f"error: {error}")
    if given.script:
        _run_script(given.script, given.words, given.is_module)


if __name__ == "__main__":
    main()
