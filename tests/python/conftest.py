import os
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TUNEFARM = str(ROOT / "build" / "tunefarm")
STANDIN = ROOT / "build/tests/standin"


def eventually(condition):
    """The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def blocks_of(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def processes_in(folder):
    def works_there(process):
        try:
            return os.readlink(process / "cwd").startswith(str(folder))
        except OSError:
            return False

    return [each for each in Path("/proc").glob("[0-9]*") if each.name != str(os.getpid()) and works_there(each)]


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    """An empty folder, with its own store and locks. No process may be left in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("TUNEFARM_LOCK_DIR", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(TUNEFARM).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("TUNEFARM_BINARY", TUNEFARM)
    for name in ("TUNEFARM_REDIS", "TUNEFARM_INVITATION"):
        monkeypatch.delenv(name, raising=False)
    yield tmp_path
    eventually(lambda: not processes_in(tmp_path))


@pytest.fixture
def start(sandbox):
    """Starts a command, and waits until it has logged a text."""
    started = []

    def start_one(text, *words):
        log = sandbox / f"{len(started)}.log"
        with log.open("w") as file:
            started.append(subprocess.Popen([TUNEFARM, *words], stderr=file))
        eventually(lambda: text in log.read_text() or started[-1].poll() is not None)
        assert text in log.read_text()
        return log

    yield start_one
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def standin_driver(sandbox, monkeypatch):
    """Gives commands the stand-in CUDA driver, and returns the folder of its files."""
    if not os.environ.get("TUNEFARM_CI") and not STANDIN.exists():
        pytest.skip("the CUDA toolkit is not installed")
    Path("standin").mkdir()
    monkeypatch.setenv("STANDIN_DIR", str(sandbox / "standin"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(STANDIN))
    monkeypatch.setenv("TUNEFARM_NVRTC", str(STANDIN / "libnvrtc-spy.so"))
    monkeypatch.setenv("TUNEFARM_COMPUTE_SANITIZER", "/nowhere")
    return sandbox / "standin"
