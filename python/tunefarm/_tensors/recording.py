"""A folder with the calls of one kernel or callable, which one campaign tunes together."""

import io
import json
import os
import pickle
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from .. import adapter
from .._campaign import Options, PathLike, run_campaign
from .._errors import BadInput
from .._packing import ADAPTER
from .._problem import interpreter_for, origin_flag, plain
from .._program import Variables
from .._results import Result
from ..adapter.tensors.descriptions import Subject
from .spaces import Axes

if TYPE_CHECKING:
    from .calls import PackedCall

FORMAT = 1
HEADING = "problem.json"
SUBJECT = "subject.blob"
ADAPTER_ZIP = "adapter.blob"
STARTS = 10  # The first voters are compiled first, as every trial waits for the vote.
MAX_TRIED_WHOLE = 128  # Of a longer list, the search picks.


@dataclass(frozen=True)
class Heading:
    """What a problem file says of all calls."""

    name: str
    version: str
    parameters: dict[str, list[Any]]
    packages: dict[str, str]
    device: str
    is_kernel: bool
    is_interpreted: bool
    has_reference: bool
    architecture: str | None = None
    allow: list[str] = field(default_factory=list)
    default: dict[str, Any] | None = None
    keys: dict[str, Any] = field(default_factory=dict)  # further ones of the file
    format: int = FORMAT


def write_atomically(path: Path, contents: bytes) -> None:
    """The processes of one job may record the same call at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(contents)
    os.replace(file.name, path)


def adapter_zip() -> bytes:
    """Has no dates in it, as its hash is part of every trial's."""
    root = Path(adapter.__file__).parent
    files = {f"{ADAPTER}/{path.relative_to(root)}": path.read_bytes() for path in sorted(root.rglob("*.py"))}
    files[f"{ADAPTER}/__init__.py"] = b""  # The real one imports NumPy, which most roles do without.
    files["__main__.py"] = f"from {ADAPTER}.tensors.roles import main\n\nmain()\n".encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(name), contents)
    return packed.getvalue()


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise BadInput(f"{path}: {error}; record the calls again") from error


class Recording:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def begin(cls, root: PathLike, heading: Heading, subject: Subject) -> "Recording":
        """Keeps the calls that the folder has of this version."""
        folder = Path(root, heading.name.replace("/", "_").lstrip(".") or "_", heading.version[:16])
        write_atomically(folder / SUBJECT, pickle.dumps(subject))
        write_atomically(folder / HEADING, json.dumps(plain(asdict(heading))).encode())
        return cls(folder)

    @classmethod
    def all_in(cls, root: PathLike) -> Iterator["Recording"]:
        """The latest comes last, so that a kernel's name ends up meaning its latest version."""
        headings = sorted(Path(root).glob(f"*/*/{HEADING}"), key=lambda path: path.stat().st_mtime_ns)
        yield from (cls(path.parent) for path in headings if any(path.parent.glob("call-*.json")))

    @property
    def heading(self) -> Heading:
        read = _read_json(self.folder / HEADING)
        if read.get("format") != FORMAT:
            raise BadInput(f"{self.folder / HEADING}: another release of tunefarm wrote it; record the calls again")
        return Heading(**read)

    def add(self, call: "PackedCall", is_tuned: bool = True) -> None:
        """Its JSON is written last, so that a call which is found is whole."""
        stem = call.stem_for(call.sizes)
        write_atomically(self.folder / f"{stem}.blob", call.description)
        write_atomically(self.folder / f"{stem}.npy", call.contents)
        entry: dict[str, Any] = {
            "size": call.sizes,
            "file": f"{stem}.blob",
            "contents": f"{stem}.npy",
            "inputs": call.inputs,
        }
        entry |= {"specialization": call.specialization, "voters": call.voters}
        listed = {"entry": entry, "configurations": call.configurations, "is_tuned": is_tuned}
        write_atomically(self.folder / f"{stem}.json", json.dumps(listed).encode())

    def tune(self, options: Options, python: PathLike | None = None, variables: Variables | None = None) -> Result:
        calls = [_read_json(path) for path in self.folder.glob("call-*.json")]
        calls.sort(key=lambda call: list(call["entry"]["size"].values()))
        problem = self._problem_of(calls, interpreter_for(python, options))
        write_atomically(self.folder / ADAPTER_ZIP, adapter_zip())
        write_atomically(self.folder / "problem.toml", tomli_w.dumps(plain(problem)).encode())

        longest = max(len(call["configurations"] or ()) for call in calls)
        if 0 < longest <= MAX_TRIED_WHOLE and options.keys().isdisjoint(("strategy", "budget", "time", "patience")):
            options = {"budget": longest, "window": longest, **options}
        # A kernel is the same whichever script calls it, and each of its versions is served by its own hash.
        origin = "--origin=a Triton kernel" if self.heading.is_kernel else origin_flag()
        return run_campaign(self.folder / "problem.toml", options, ["--allow-commands"], [origin], variables)

    def _problem_of(self, calls: list[dict[str, Any]], python: str) -> dict[str, Any]:
        heading = self.heading
        axes = Axes(heading.parameters).including([label for call in calls for label in call["configurations"] or ()])
        lists: dict[str, int] = {}
        entries = []
        for call in calls:
            entry = call["entry"] | {"voters": axes.text_of(call["entry"]["voters"]) or None}
            if call["configurations"] is not None:
                entry["list"] = lists.setdefault(axes.text_of(call["configurations"]), len(lists))
            entries.append(entry)

        tensors = {
            "version": heading.version,
            "device": heading.device,
            "python": python,
            "adapter": ADAPTER_ZIP,
            "subject": SUBJECT,
            "packages": heading.packages,
            "kernel": heading.is_kernel,
            "interpreted": heading.is_interpreted,
            "architecture": heading.architecture,
            "reference": heading.has_reference,
            "allow": heading.allow,
            "lists": list(lists),
            "calls": entries,
        }
        tuned = [call["entry"] for call in calls if call["is_tuned"]]
        verified = [call["entry"]["size"] for call in calls if not call["is_tuned"]]
        return {
            "name": heading.name,
            "sizes": [entry["size"] for entry in tuned] if tuned[0]["size"] else None,
            "parameters": axes.values,
            "default": heading.default and axes.completed(heading.default),
            "start": [axes.completed(label) for label in tuned[0]["voters"][:STARTS]] or None,
            "verify": {"sizes": verified} if verified else None,
            **heading.keys,
            "tensors": tensors,
        }
