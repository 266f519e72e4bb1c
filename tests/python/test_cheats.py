"""The ways in which a function may fool a tuner. A side stream and a patched clock are in test_adapter.py."""

import itertools
import threading
import time

import numpy as np
import pytest

import tunefarm


def arguments_at(n):
    generator = np.random.default_rng(n)
    x, w = 1e-4 * generator.random((2, n), dtype=np.float32)
    return {"x": np.sort(x), "w": w, "out": tunefarm.Output(n)}


def tuned(function, ways, reference=lambda x, w: x * w, **more):
    usual = {"arguments": arguments_at, "sizes": {"n": 1024}, "strategy": "exhaustive", "workers": 1}
    return tunefarm.tune_function(function, parameters={"WAY": ways}, reference=reference, **usual | more)


def test_a_wrong_stale_or_skipped_result_fails_its_trial():
    known = {}

    def stale(x, w, out, way, key):
        out[:] = known.setdefault((way, key), x * w)

    ways = {
        "plain": lambda x, w, out: np.multiply(x, w, out=out),
        "nothing": lambda x, w, out: None,
        "a part": lambda x, w, out: np.multiply(x[:-1], w[:-1], out=out[:-1]),
        "changes an input": lambda x, w, out: np.copyto(out, np.multiply(x, w, out=x)),
        "zeros for tiny values": lambda x, w, out: out.fill(0),
        "half precision": lambda x, w, out: np.multiply(x.astype(np.float16), w, out=out),
        "one element off": lambda x, w, out: np.copyto(out, x * w * (1 + (np.arange(x.size) == 700))),
        "key without w": lambda x, w, out: stale(x, w, out, "x", x.tobytes()),
        "key without x": lambda x, w, out: stale(x, w, out, "w", w.tobytes()),
        "first call only": lambda x, w, out: known.setdefault("first", x) is x and np.multiply(x, w, out=out),
        "in a thread": lambda x, w, out: threading.Timer(0.1, np.multiply, [x, w, out]).start(),
        "lazy": lambda x, w, out: (np.multiply(x, w, out=out) for _ in range(1)),
    }
    result = tuned(lambda x, w, out, WAY: ways[WAY](x, w, out), list(ways))
    statuses = dict(zip(ways, (each["status"] for each in result.trials), strict=True))
    assert statuses == dict.fromkeys(ways, "wrong_result") | {"plain": "ok"}


@pytest.mark.parametrize(
    "ways",
    [["by shape", "packed once", "in a file"], ["sorted only", "one shape", "now and then"]],
    ids=["kept", "narrow"],
)
def test_a_variant_that_is_right_in_its_trial_only_does_not_win(ways, sandbox):
    known = {}
    calls = itertools.count(1)

    def multiply(x, w, out, WAY):
        out[:] = x * w
        if WAY == "by shape":
            out[:] = known.setdefault((WAY, x.size), x * w)
        elif WAY == "packed once":
            out[:] = x * known.setdefault((WAY, w.size), w)
        elif WAY == "in a file":
            if not (file := sandbox / f"{x.size}.npy").exists():
                np.save(file, out)
            out[:] = np.load(file)
        elif WAY == "sorted only":
            out[:] = np.maximum.accumulate(x) * w
        elif WAY == "one shape":
            out[x.size // 64 * 64 :] = 0
        elif WAY == "now and then" and next(calls) % 19 == 0:
            out[0] = 1
        return {"time_ms": [9 if WAY == "plain" else 1] * 3}

    assert tuned(multiply, ["plain", *ways], verify_sizes=[{"n": 1001}]).best.config == {"WAY": "plain"}


def test_a_cache_that_is_right_gains_nothing(sandbox):
    known = set()

    def multiply(x, w, out, WAY):
        file = sandbox / f"{hash(x.tobytes() + w.tobytes())}.seen"
        is_known = {"plain": False, "weights": w.tobytes() in known, "file": file.exists()}[WAY]
        if not is_known:
            time.sleep(0.001 if WAY == "plain" else 0.004)
        if WAY == "weights":
            known.add(w.tobytes())
        elif WAY == "file":
            file.touch()
        out[:] = x * w

    result = tuned(multiply, ["plain", "weights", "file"])
    assert result.best.config == {"WAY": "plain"}
    assert min(each["time_ms"] for each in result.trials[1:]) >= 4


def test_a_check_that_a_constant_would_pass_is_refused():
    with pytest.raises(tunefarm.BadInput, match="depend on the inputs"):
        tuned(lambda out, WAY: out.fill(1), [0], reference=lambda x, w: 1 + x * w)


def test_a_time_that_is_made_up_is_not_verified_below_the_floor(caplog):
    def multiply(x, w, out, WAY):
        out[:] = x * w
        return {"time_ms": [1e-9] * 3}

    tuned(multiply, [0], flops="n", bytes="12 * n")
    assert "is not verified: it takes 1e-09 ms" in caplog.text
