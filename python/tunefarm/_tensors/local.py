"""Tuning on the caller's own machine: on its device, and with one import of PyTorch for all its campaigns."""

import atexit
import contextlib
import os
import re
import select
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch

from .._campaign import Options, PathLike
from .._errors import BadInput
from .._program import Variables
from .recording import adapter_zip


def kind_of_device(is_on_gpu: bool) -> str:
    """Returns what a problem file asks of a worker's device."""
    if not is_on_gpu:
        return "cpu"
    if torch.version.hip:
        return "hip"
    return "cuda" if torch.version.cuda else "gpu"


def _name_of_amd_gpu(gpu: int) -> str:
    """ROCm's UUID is 16 hexadecimal digits, of which PyTorch shows the characters' codes. A GPU that has none, or
    shares it with its other partitions, is named by its number."""
    shown = [str(torch.cuda.get_device_properties(each).uuid) for each in range(torch.cuda.device_count())]
    digits = bytes.fromhex(shown[gpu].replace("-", ""))
    is_its_own = re.fullmatch(b"[0-9a-f]{16}", digits) and shown.count(shown[gpu]) == 1
    return f"hip:GPU-{digits.decode()}" if is_its_own else f"hip:{gpu}"


def _share_hip_runtime() -> None:
    """Has tunefarm list GPUs with the runtime that PyTorch has loaded, which may be the machine's only one."""
    if loaded := re.search(r"/.*/libamdhip64\.so[.\d]*$", Path("/proc/self/maps").read_text(), re.MULTILINE):
        os.environ.setdefault("TUNEFARM_HIP", loaded[0])


def on_current_gpu(options: Options, gpu: int | None) -> Options:
    """A GPU is named by its UUID, as its number depends on CUDA_VISIBLE_DEVICES."""
    if gpu is None or options.get("coordinator"):
        return options
    if torch.version.hip:
        _share_hip_runtime()
        return {"device": _name_of_amd_gpu(gpu), **options}
    return {"device": f"cuda:GPU-{torch.cuda.get_device_properties(gpu).uuid}", **options}


class _ForkServer:
    """A process that imports PyTorch, and forks the workers' sessions. It ends with the process that started it."""

    def __init__(self, is_interpreted: bool) -> None:
        self._owner = os.getpid()
        self._folder = Path(tempfile.mkdtemp(prefix="tunefarm-"))
        self.socket = self._folder / "socket"
        (self._folder / "adapter").write_bytes(adapter_zip())
        words = [sys.executable, "-B", "./adapter", "fork", "interpreted" if is_interpreted else "compiled", "socket"]
        self.process = subprocess.Popen(
            words, cwd=self._folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        atexit.register(self._end)
        assert self.process.stdout is not None
        self._output = self.process.stdout
        self._output.readline()  # It listens before it imports.

    def has_ended(self) -> bool:
        """Looks for the end of its output, as a fork of its owner cannot wait for it."""
        poller = select.poll()
        poller.register(self._output, select.POLLHUP)
        return bool(poller.poll(0))

    def _end(self) -> None:
        """Does nothing in a fork of its owner, which inherits this exit handler."""
        if os.getpid() == self._owner:
            with self.process:
                self.process.kill()
            shutil.rmtree(self._folder, ignore_errors=True)


_fork_servers: dict[bool, _ForkServer] = {}  # by whether Triton interprets


def _fork_server(is_interpreted: bool) -> _ForkServer:
    if is_interpreted not in _fork_servers or _fork_servers[is_interpreted].has_ended():
        _fork_servers[is_interpreted] = _ForkServer(is_interpreted)
    return _fork_servers[is_interpreted]


def variables_for_workers(is_interpreted: bool, options: Options, python: PathLike | None) -> Variables:
    """Has local workers use this process's fork server, if they run this process's Python."""
    if options.get("coordinator") or python is not None:
        return {}
    return {"TUNEFARM_FORK_SERVER": str(_fork_server(is_interpreted).socket)}


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """An error does not name it, as it is gone by then."""
    with tempfile.TemporaryDirectory(prefix="tunefarm-") as folder:
        try:
            yield Path(folder)
        except BadInput as error:
            raise BadInput(re.sub(re.escape(folder) + r"/\S*/problem\.toml(:\d+)?: ", "", str(error))) from None
