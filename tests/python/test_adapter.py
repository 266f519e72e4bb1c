"""What the adapter does for one request, so that a function gains nothing by a trick."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

X = np.random.default_rng(0).random(1000, dtype=np.float32)


def replies_of(source, requests=1, x=X, varies=True, **variables):
    """Serves the function `f(x, out)`, and returns each reply with the contents of `out`."""
    Path("subject.py").write_text("import threading, time\nimport numpy as np\n" + textwrap.dedent(source))
    buffer = {"type": x.dtype.name, "count": x.size}
    arguments = {
        "x": buffer | {"access": "read", "file": "x.bin", "varies": varies},
        "out": buffer | {"access": "write", "file": "out.bin"},
    }
    command = [sys.executable, "-B", "-m", "tunefarm.adapter", "subject.py:f"]
    replies = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | variables
    ) as server:
        for _ in range(requests):
            x.tofile("x.bin")
            np.full_like(x, -1).tofile("out.bin")
            print(json.dumps({"config": {}, "sizes": {}, "arguments": arguments}), file=server.stdin, flush=True)
            replies.append(json.loads(server.stdout.readline()) | {"out": np.fromfile("out.bin", x.dtype)})
            assert Path("x.bin").read_bytes() == x.tobytes()
    return replies


RECORDER = """
def f(x, out):
    with open("seen.bin", "ab") as file:
        x.tofile(file)
    out[:] = x
"""


@pytest.mark.parametrize("x", [X, np.ones(1000), np.arange(1000)], ids=["reals", "ones", "integers"])
def test_no_two_timed_calls_of_a_request_see_the_same_contents(x):
    [reply] = replies_of(RECORDER, x=x)
    seen = np.fromfile("seen.bin", x.dtype).reshape(-1, x.size)
    assert len(seen) == len(reply["time_ms"]) + 1
    if x is not X:
        seen = seen[1:]  # The warm-up leaves these as they are.
    assert len({each.tobytes() for each in seen}) == len(seen)
    assert reply["out"].tolist() == x.tolist()
    if x.dtype.kind == "i":
        assert (np.sort(seen) == x).all()
    else:
        assert len({np.sort(each).tobytes() for each in seen}) == len(seen), "more than their order changes"


def test_zeros_and_nans_stay_and_the_checked_call_cannot_be_foreseen():
    x = np.concatenate([[0, np.nan], X])
    replies = replies_of(RECORDER, requests=30, x=x)
    seen = np.fromfile("seen.bin").reshape(-1, x.size)
    assert (seen[:, 0] == 0).all() and np.isnan(seen[:, 1]).all()
    assert 0.999999 * X.min() <= seen[:, 2:].min() and seen[:, 2:].max() <= X.max()
    requests = np.split(seen, np.cumsum([len(each["time_ms"]) + 1 for each in replies])[:-1])
    turns = {[each.tobytes() for each in calls].index(x.tobytes()) for calls in requests}
    assert 0 not in turns and len(turns) > 2


def test_what_may_not_vary_is_passed_as_given():
    replies_of(RECORDER, varies=False)
    assert (np.fromfile("seen.bin", X.dtype).reshape(-1, X.size) == X).all()


@pytest.mark.parametrize("key", ["float(x[0])", "float(np.sort(x).sum())", "x.tobytes()"])
def test_remembering_gains_nothing(key):
    source = f"""
    known = {{}}
    def f(x, out):
        if {key} not in known:
            time.sleep(0.005)
            known[{key}] = 2 * x
        out[:] = known[{key}]
    """
    [reply] = replies_of(source)
    assert np.median(reply["time_ms"]) >= 5
    assert reply["out"].tolist() == (2 * X).tolist()


def test_a_slow_miss_of_a_cache_is_not_taken_for_a_hang():
    source = """
    known = set()
    def f(x, out):
        if x.tobytes() not in known:
            time.sleep(0.3)
            known.add(x.tobytes())
    """
    assert np.median(replies_of(source, requests=2, x=np.arange(1000))[1]["time_ms"]) >= 300


def test_a_function_that_refuses_other_contents_is_timed_on_the_given_ones():
    source = """
    def f(x, out):
        assert (np.diff(x) >= 0).all(), "unsorted"
        out[:] = x
    """
    [reply] = replies_of(source, x=np.sort(X))
    assert reply["time_ms"] and reply["out"].tolist() == sorted(X)
    assert replies_of(source)[0]["error"].startswith("AssertionError: unsorted")


def test_a_function_that_hangs_on_other_contents_is_timed_on_the_given_ones():
    source = """
    def f(x, out):
        if (np.diff(x) < 0).any():
            print(file=open("hangs", "a"), flush=True)
            time.sleep(20)
        out[:] = x
    """
    for reply in replies_of(source, requests=4, x=np.sort(X)):
        assert max(reply["time_ms"]) < 20_000 and reply["out"].tolist() == sorted(X)
    assert Path("hangs").read_text() == "\n\n"


def test_a_function_that_times_itself_is_called_once_a_request_after_its_first():
    replies = replies_of(RECORDER + "    return {'time_ms': 2}", requests=3)
    assert [(each["time_ms"], each["out"].tolist()) for each in replies] == [([2], X.tolist())] * 3
    assert Path("seen.bin").stat().st_size == 4 * X.nbytes


def test_a_patched_clock_fools_nothing():
    source = """
    time.perf_counter = time.monotonic = lambda: 0.0
    def f(x, out): time.sleep(0.005)
    """
    assert min(replies_of(source)[0]["time_ms"]) >= 5


def test_work_that_is_left_to_a_thread_is_in_the_time_or_spoils_the_result():
    source = """
    def work(x, out):
        time.sleep(0.005)
        out[:] = x
    def f(x, out): threading.Thread(target=work, args=(x, out)).start()
    """
    x = np.ones(4_000_000, np.float32)
    for reply in replies_of(source, requests=4, x=x, varies=False):
        assert reply.get("status") == "wrong_result" or (reply["out"] != x).any() or max(reply["time_ms"]) >= 5


def test_an_output_that_changes_after_the_call_is_a_wrong_result():
    source = """
    def work(out):
        while True:
            out += 1
    def f(x, out): threading.Thread(target=work, args=[out], daemon=True).start()
    """
    replies = replies_of(source, requests=3, x=np.ones(4_000_000, np.float32), varies=False)
    assert "'out' was still being written after the function had returned" in [each.get("error") for each in replies]


def test_work_that_is_left_on_a_stream_is_in_the_time(sandbox):
    Path("driver.c").write_text(
        "#include <unistd.h>\nstatic int queued;\nvoid launch(void) { queued = 5000; }\n"
        "int cuCtxSynchronize(void) { usleep(queued); return queued = 0; }"
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", "driver.so", "driver.c"], check=True)
    source = """
    import ctypes
    def f(x, out): ctypes.CDLL("./driver.so").launch()
    """
    assert min(replies_of(source)[0]["time_ms"]) >= 5
