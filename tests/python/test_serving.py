"""A serving process that one variant has spoilt is replaced, so that no other pays for it."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import tunefarm


def trials_of(function, ways, **more):
    usual = {"no_verify": "reference" not in more, "strategy": "exhaustive", "workers": 1}
    return tunefarm.tune_function(function, parameters={"WAY": ways}, **usual | more).trials


@pytest.mark.parametrize("leftover", ["thread", "bursts", "child"])
def test_no_variant_runs_beside_what_another_left_at_work(leftover):
    spoilt = []

    def spin(pause):
        while True:
            sum(range(100_000))
            if pause:
                time.sleep(pause)

    def work(WAY):
        if WAY == "clean" or WAY == "later":
            assert not spoilt
        elif not spoilt:
            spoilt.append(True)
            if leftover == "child":
                subprocess.Popen([sys.executable, "-c", "while True: pass"])
            else:
                threading.Thread(target=spin, args=[0.01 * (leftover == "bursts")], daemon=True).start()
        return {"time_ms": [9 if WAY == "leaves" else 1] * 3}

    assert [each["status"] for each in trials_of(work, ["clean", "leaves", "later"])] == ["ok"] * 3


def test_the_idle_threads_of_a_pool_cause_no_restart(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")

    def work(WAY):
        np.ones((300, 300)) @ np.ones((300, 300))
        if threading.active_count() == 1:
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        return {"time_ms": [WAY] * 3, "process": os.getpid()}

    assert len({each["process"] for each in trials_of(work, [1, 2, 3, 4])}) == 1


def test_a_lack_of_memory_after_other_variants_is_tried_again_on_restored_inputs():
    kept = {}

    def work(x, WAY):
        x += 1
        if WAY not in kept:
            kept[WAY] = bytearray((900 if WAY == 9 else 100) << 20)
        return {"time_ms": [1 + WAY] * 3}

    x = np.arange(4)
    trials = trials_of(work, range(10), arguments={"x": x}, reference={"x": x + 1}, memory_limit="512M")
    assert [each["status"] for each in trials] == ["ok"] * 9 + ["launch_error"]
    assert trials[9]["evidence"].startswith("MemoryError")


@pytest.mark.parametrize("ending", ["kill -KILL $$", "echo std::bad_alloc >&2; exit 1"])
def test_so_it_is_for_any_server(ending):
    Path("server").write_text(
        f"""while read -r request; do
          cp x.bin out.bin
          if [ "$served" ]; then : >x.bin; {ending}; fi
          served=yes
          echo '{{"time_ms": [1, 1, 1]}}'
        done"""
    )
    Path("leaky.toml").write_text(
        """[parameters]
        WAY = [1, 2, 3]
        [command]
        files = ["server"]
        serve = ["sh", "server"]
        [arguments]
        x = { type = "float32", count = 64, access = "read" }
        out = { type = "float32", count = 64, access = "write" }
        [verify]
        reference = { run = ["cp", "x.bin", "out.bin"] }"""
    )
    result = tunefarm.tune_file("leaky.toml", allow_commands=True, workers=1)
    assert [each["status"] for each in result.trials] == ["ok"] * 3


def test_a_result_that_is_remembered_by_shape_is_wrong_unless_the_input_is_kept():
    known = {}

    def ordered(x, out, WAY):
        out[:] = np.sort(x) if WAY == "plain" else known.setdefault(x.shape, np.sort(x))

    x = np.random.default_rng(0).random(1000, dtype=np.float32)
    for given, status in ((tunefarm.Keep(x), "ok"), (x, "wrong_result")):
        arguments = {"x": given, "out": tunefarm.Output(1000)}
        trials = trials_of(
            ordered, ["plain", "by_shape"], arguments=arguments, reference={"out": np.sort(x)}, fresh=True
        )
        assert [each["status"] for each in trials] == ["ok", status]
