"""What earlier campaigns have found: in a bundle, in the data folder or in a lab's store."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from .._binding import Catalog
from .._campaign import store_flags
from .._errors import TuningFailed
from .._program import logger, run
from ._settings import Settings

# The library keeps every bundle that it has read, so each is opened once. The key is where it is from, and a name.
_opened: dict[tuple[str, str], Catalog | None] = {}


def _of_file(bundle: Path, name: str) -> Catalog | None:
    key = str(bundle), name
    if key not in _opened:
        _opened[key] = Catalog.find(bundle, name)
    return _opened[key]


def of_remote_store(settings: Settings, name: str, is_renewed: bool = False) -> Catalog | None:
    flags = store_flags(settings.options)
    key = " ".join(flags), name
    if is_renewed or key not in _opened:
        with tempfile.TemporaryDirectory(prefix="tunefarm-") as folder:
            bundle = Path(folder, "bundle.json")
            try:
                run(["export", *flags, f"--output={bundle}", "--", name])
                _opened[key] = Catalog.find(bundle, name)
            except TuningFailed as error:
                logger.info("%s", error)
                _opened[key] = None
    return _opened[key]


def catalogs_of(settings: Settings, name: str) -> Iterator[Catalog]:
    """A bundle that is served is the only source, so that all machines which have it choose alike."""
    if settings.bundle is not None:
        if catalog := _of_file(Path(settings.bundle), name):
            yield catalog
        if settings.mode == "serve":
            return
    if settings.has_remote_store:
        catalog = of_remote_store(settings, name)
    else:
        answers = settings.data_folder / "answers" / f"{name}.json"
        catalog = _of_file(answers, name) if answers.exists() else None
    if catalog:
        yield catalog
