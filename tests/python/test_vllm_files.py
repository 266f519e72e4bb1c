"""The files of vLLM and SGLang: exported ones are found by the servers' rules, and imported ones start a search."""

import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import TUNEFARM

H100 = "NVIDIA H100 80GB HBM3"
BATCH_SIZES = (1, 16, 64, 1024)
SPACE = {
    "num_stages": [2, 3],
    "num_warps": [4],
    "GROUP_SIZE_M": [1, 16],
    "BLOCK_SIZE_K": [64],
    "BLOCK_SIZE_N": [32, 64, 128],
    "BLOCK_SIZE_M": [16, 32, 64, 128],
}
MOE_FILE = "E=8,N=256,device_name=NVIDIA_H100_80GB_HBM3.json"


def run(*words):
    return subprocess.run([TUNEFARM, *map(str, words)], capture_output=True, text=True)


def succeed(*words):
    done = run(*words)
    assert done.returncode == 0, done.stderr
    return done


def result_of(*words):
    return json.loads(succeed(*words, "--json").stdout)


def refusal_of(*words):
    done = run(*words)
    assert done.returncode == 2, done.stdout + done.stderr
    return done.stderr


def tiles(m, n, group=1, stages=2):
    blocks = {"BLOCK_SIZE_M": m, "BLOCK_SIZE_N": n, "BLOCK_SIZE_K": 64}
    return blocks | {"GROUP_SIZE_M": group, "num_warps": 4, "num_stages": stages}


def fastest_at(batch_size):
    return tiles(min(max(batch_size, 16), 128), 64, 16, 3)


def time_of(config, batch_size):
    """Each parameter that is not the fastest one's adds a millisecond."""
    return 1 + sum(value != fastest_at(batch_size).get(name, value) for name, value in config.items())


def record(model=H100, name="moe", space=SPACE, batch_sizes=BATCH_SIZES, **shape):
    """Writes a made-up recording for each batch size into a new folder, and returns that."""
    folder = Path(f"recordings-{len(list(Path().glob('recordings-*')))}")
    folder.mkdir()
    configs = [dict(zip(space, values)) for values in itertools.product(*space.values())]
    for m in batch_sizes:
        recording = {
            "device_name": model,
            "kernel_name": name,
            "tune_params_keys": list(space),
            "tunefarm": {"sizes": {"M": m} | (shape or {"E": 8, "N": 256, "K": 512})},
            "cache": {str(i): config | {"time": time_of(config, m)} for i, config in enumerate(configs)},
        }
        (folder / f"{m}.json").write_text(json.dumps(recording))
    return folder


def store_winners(*arguments, **options):
    succeed("import", *record(*arguments, **options).iterdir())


def export(format, *flags):
    return ("export", "moe", "--format", format, "-o", "out", *flags)


# How the servers look a configuration up.


def nearest_in(path, batch_size, ignored_key=None):
    configs = {int(key): config for key, config in json.loads(path.read_text()).items() if key != ignored_key}
    return configs[min(configs, key=lambda key: abs(key - batch_size))]


def vllm_lookup(model, m, e, n, dtype=None, block_shape=None, down=False):
    device = re.sub(r"[\s/]+", "_", model)
    fields = {"E": e, "N": n, "device_name": "NVIDIA_H200" if "H200" in device.split("_") else device}
    fields |= {"dtype": dtype, "block_shape": block_shape}
    name = ",".join(f"{key}={value}" for key, value in fields.items() if value).replace(" ", "")
    return nearest_in(Path("out", name + "_down" * down + ".json"), m, ignored_key="triton_version")


def vllm_dense_lookup(model, m, n, k, block_n=128, block_k=128):
    device = re.sub(r"[\s/]+", "_", model)
    name = f"N={n},K={k},device_name={device},dtype=fp8_w8a8,block_shape=[{block_n},{block_k}].json"
    return nearest_in(Path("out", name), m)


def sglang_lookup(model, m, e, n, dtype=None, block_shape=None, per_channel_quant=False, down=False):
    fields = {"E": e, "N": n, "device_name": model.replace(" ", "_")}
    fields |= {"dtype": dtype, "block_shape": block_shape, "per_channel_quant": per_channel_quant}
    name = ",".join(f"{key}={value}" for key, value in fields.items() if value)
    return nearest_in(Path("out/configs/triton_3_6_0", name + "_down" * down + ".json"), m)


def assert_finds_each_winner(lookup):
    for asked, tuned in [(1, 1), (16, 16), (39, 16), (41, 64), (64, 64), (500, 64), (1024, 1024), (9999, 1024)]:
        assert lookup(asked) == fastest_at(tuned)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


# Export


def test_vllm_finds_a_file_for_each_model_and_shape():
    layers = [(H100, 8, 256), (H100, 64, 256), ("NVIDIA H200 NVL", 8, 256), ("NVIDIA H20", 8, 128)]
    for model, e, n in layers:
        store_winners(model, E=e, N=n, K=512)
    succeed(*export("vllm", "--triton-version", "3.6.0"))
    assert len(files_in("out")) == len(layers)
    for model, e, n in layers:
        assert_finds_each_winner(lambda m: vllm_lookup(model, m, e, n))
    written = json.loads(Path("out", MOE_FILE).read_text())
    assert list(written) == ["triton_version", *map(str, BATCH_SIZES)]
    assert (written["triton_version"], list(written["1"])) == ("3.6.0", list(tiles(16, 32)))

    succeed(*export("vllm", "--dtype", "fp8_w8a8", "--block-shape", "[128, 64]", "--down"))
    assert_finds_each_winner(lambda m: vllm_lookup(H100, m, 8, 256, "fp8_w8a8", [128, 64], down=True))


def test_vllm_finds_a_dense_file_for_each_n_and_k():
    for k in (512, 1024):
        store_winners("NVIDIA H200 NVL", N=256, K=k)
    succeed(*export("vllm-dense", "--triton-version", "3.6.0"))
    succeed(*export("vllm-dense", "--block-shape", "64,32", "--size", "K=512"))
    assert len(files_in("out")) == 3
    assert_finds_each_winner(lambda m: vllm_dense_lookup("NVIDIA H200 NVL", m, 256, 1024))
    assert_finds_each_winner(lambda m: vllm_dense_lookup("NVIDIA H200 NVL", m, 256, 512, 64, 32))


def test_sglang_finds_its_files_in_the_folder_of_the_triton_version():
    store_winners("NVIDIA H200 NVL")
    assert "SGLang has a folder for each version" in refusal_of(*export("sglang"))
    succeed(*export("sglang", "--triton-version", "3.6.0+git1a2b"))
    assert_finds_each_winner(lambda m: sglang_lookup("NVIDIA H200 NVL", m, 8, 256))
    flags = ("--dtype", "int8_w8a8", "--block-shape", "128,128", "--per-channel-quant", "--down")
    succeed(*export("sglang", "--triton-version", "3.6.0", *flags))
    assert_finds_each_winner(lambda m: sglang_lookup("NVIDIA H200 NVL", m, 8, 256, "int8_w8a8", [128, 128], True, True))


def test_other_parameters_are_written_and_unusual_ones_are_warned_of():
    store_winners(space=SPACE | {"waves_per_eu": [2], "UNROLL": [4]})
    assert "it sets UNROLL, which" in succeed(*export("vllm")).stderr
    assert vllm_lookup(H100, 1, 8, 256) == fastest_at(1) | {"waves_per_eu": 2, "UNROLL": 4}


def test_the_table_has_default_against_tuned():
    tuning = result_of("tune", "--device", f"replay:{record()}", "--strategy", "exhaustive")
    assert "replayed results of 'moe' are left out" in run(*export("vllm")).stderr
    assert not Path("out").exists()

    (file,) = result_of(*export("vllm", "--backend", "replay"))["files"]
    defaults = [time_of(run["trials"][0]["config"], run["size"]["M"]) for run in tuning["results"]]
    assert defaults == [4, 4, 5, 5]
    rows = [(row["size"]["M"], row["default_ms"], row["tuned_ms"], row["speedup"]) for row in file["batch_sizes"]]
    assert rows == [(m, default, 1, default) for m, default in zip(BATCH_SIZES, defaults)]
    assert (file["file"], file["mean_speedup"]) == (f"out/{MOE_FILE}", pytest.approx(20**0.5))

    lines = succeed(*export("vllm", "--backend", "replay")).stdout.splitlines()
    assert lines[:5] == [
        f"`out/{MOE_FILE}`: moe on {H100}",
        "",
        "|     batch size |  default |    tuned | speed-up |",
        "| -------------: | -------: | -------: | -------: |",
        "|              1 | 4.000 ms | 1.000 ms |    4.00x |",
    ]
    assert lines[-1] == "| geometric mean |          |          |    4.47x |"


def test_a_pin_is_written_in_place_of_the_winner():
    store_winners()
    succeed("pin", "moe", "--model", H100, "--size", "M=16", "--config", "BLOCK_SIZE_N=128")
    assert "16 (pinned)" in succeed(*export("vllm")).stdout
    assert vllm_lookup(H100, 16, 8, 256) == fastest_at(16) | {"BLOCK_SIZE_N": 128}
    assert vllm_lookup(H100, 64, 8, 256) == fastest_at(64)


KERNEL = """
__kernel void fill(int m, __global float* out) {
  const int i = get_global_id(0);
  if (i < m) out[i] = BLOCK_SIZE_M == 16 && m == 48 ? -1 : i;
}
__kernel void reference(__global float* out) { out[get_global_id(0)] = get_global_id(0); }
"""
PROBLEM = """
name = "moe"
source = "moe.cl"
sizes = { M = 32, E = 8, N = 256 }
[parameters]
BLOCK_SIZE_M = [32, 16]
BLOCK_SIZE_N = [32]
BLOCK_SIZE_K = [64]
GROUP_SIZE_M = [1]
num_warps = [4]
num_stages = [2]
[arguments]
m = { type = "int32", value = "M" }
out = { type = "float32", count = "M", access = "write" }
[[launch]]
kernel = "fill"
arguments = ["m", "out"]
local = ["BLOCK_SIZE_M"]
groups = ["ceil_div(M, BLOCK_SIZE_M)"]
[verify.reference]
kernel = "reference"
arguments = ["out"]
global = ["M"]
"""


def test_what_is_wrong_or_stale_is_not_written():
    def tune_at(m):
        succeed("tune", "moe.toml", "--device", "opencl", "--size", f"M={m}")

    def exported():
        done = succeed(*export("vllm", "--json"))
        written = json.loads(Path(json.loads(done.stdout)["files"][0]["file"]).read_text())
        return {int(m): config["BLOCK_SIZE_M"] for m, config in written.items()}, done.stderr

    Path("moe.cl").write_text(KERNEL)
    Path("moe.toml").write_text(PROBLEM)
    tune_at(32)
    succeed("pin", "moe", "--device", "opencl", "--config", "BLOCK_SIZE_M=16")
    assert exported()[0] == {32: 16}
    tune_at(48)
    written, warnings = exported()
    assert written == {32: 32, 48: 32}
    assert "the pin does not hold" in warnings

    succeed("unpin", "moe", "--device", "opencl")
    Path("moe.cl").write_text(KERNEL.replace("-1", "-2"))
    tune_at(48)
    written, warnings = exported()
    assert written == {48: 32}
    assert re.search("no finished, fresh and right winner on .* at E=8 M=32 N=256", warnings)


@pytest.mark.parametrize(
    "second, flags, cause, choice",
    [
        ({"E": 8, "N": 256, "K": 1024}, (), "both K=512 and K=1024, as its name lacks K", ("--size", "K=512")),
        ({"E": 8, "N": 256, "K": 1024, "batch_sizes": [2]}, (), "its name lacks K", ("--size", "K=512")),
        ({"model": "NVIDIA H200 NVL"}, (), "choose one with --model", ("--model", "NVIDIA H200 NVL")),
        ({"name": "down"}, ("down",), "both 'moe' and 'down'", ()),
    ],
)
def test_two_things_never_share_a_file(second, flags, cause, choice):
    store_winners("NVIDIA H200")
    store_winners(**{"model": "NVIDIA H200"} | second)
    assert cause in refusal_of(*export("vllm", *flags))
    assert not Path("out").exists()
    succeed(*export("vllm", *choice))
    assert_finds_each_winner(lambda m: vllm_lookup("NVIDIA H200", m, 8, 256))


def test_an_export_says_what_it_lacks():
    store_winners(N=256, K=512)
    store_winners(name="warpless", space={name: values for name, values in SPACE.items() if name != "num_warps"})
    for words, cause in [
        (export("vllm"), "'moe' has no size E; this format needs sizes named M, E and N"),
        (("export", "warpless", "--format", "vllm", "-o", "out"), "'warpless' has no integer parameter num_warps"),
        (("export", "moe", "--format", "vllm"), "name a folder"),
        (("export", "--format", "vllm", "-o", "out"), "name the problems"),
        (("export", "moe", "--dtype", "fp8_w8a8"), "need vllm, vllm-dense or sglang"),
        (export("vllm", "--per-channel-quant"), "only SGLang's names have it"),
        (export("vllm", "--dtype", "bfloat16"), "name no dtype"),
        (export("vllm", "--dtype", "../x"), "expected a name such as fp8_w8a8"),
        (export("vllm-dense", "--size", "Q=1"), "unknown size 'Q'"),
        (export("vllm-dense", "--down"), "no down projection"),
        (export("vllm-dense", "--dtype", "int8_w8a8"), "only for fp8_w8a8"),
        (export("vllm-dense", "--block-shape", "128"), "expected two positive numbers"),
        (export("vllm-dense", "--triton-version", "../3.6"), "expected a version such as 3.6.0"),
    ]:
        assert cause in refusal_of(*words)
    assert not Path("out").exists()


def test_a_device_name_stays_inside_the_folder():
    model = "Card /../../x"
    store_winners(model)
    assert "cannot stand in a file's name" in refusal_of(*export("sglang", "--triton-version", "3.6.0"))
    assert "cannot stand in a file's name" in refusal_of(*export("vllm", "--device-name", "x" * 300))
    succeed(*export("vllm"))
    assert files_in("out") == ["E=8,N=256,device_name=Card_.._.._x.json"]
    assert_finds_each_winner(lambda m: vllm_lookup(model, m, 8, 256))
    succeed(*export("sglang", "--triton-version", "3.6.0", "--device-name", "AMD Instinct MI300X"))
    assert_finds_each_winner(lambda m: sglang_lookup("AMD Instinct MI300X", m, 8, 256))


# Import


def write_configs(path, configs):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(configs, indent=4))
    return path


def first_trials(recordings, count, *flags):
    """Returns the configurations that follow the default at each batch size."""
    tuning = result_of("tune", "--device", f"replay:{recordings}", "--budget", count + 1, *flags)
    return {run["size"]["M"]: [trial["config"] for trial in run["trials"][1:]] for run in tuning["results"]}


def test_a_search_begins_with_the_imported_configuration_of_the_nearest_batch_size():
    small, large = tiles(32, 128, 16), tiles(128, 32, 16, 3)
    file = write_configs(MOE_FILE, {"triton_version": "3.5.0", "8": small, "512": large | {"kpack": 2}, "9": None})
    assert result_of("import", file, "--problem", "moe")["imported"] == [
        {"file": file, "problem": "moe", "starting_points": 2}
    ]
    assert "no profile" in run("best", "moe", "--model", H100).stderr

    # They are kept by a backup, and serve another model.
    succeed("backup", "lab.backup")
    shutil.rmtree("tunefarm")
    succeed("restore", "lab.backup")
    recordings = record("AMD Instinct MI300X")
    expected = {1: [small], 16: [small], 64: [small], 1024: [large]}
    assert first_trials(recordings, 1) == expected
    unguided = first_trials(recordings, 1, "--no-warm-start")
    assert all(unguided[m] != expected[m] for m in BATCH_SIZES)
    assert run("best", "moe", "--model", H100).returncode == 1

    # A campaign that has begun is not changed by a later import.
    write_configs(file, {"1": large})
    assert "goes on without these" in succeed("import", file, "--problem", "moe").stderr
    assert first_trials(recordings, 1) == expected
    assert first_trials(recordings, 1, "--fresh") == {m: [large] for m in BATCH_SIZES}


def test_a_folder_offers_its_nearest_files_first_and_only_what_is_in_the_space():
    offers = [
        (MOE_FILE, tiles(256, 64)),
        (f"configs/triton_3_1_0/{MOE_FILE}", tiles(32, 32)),
        ("E=8,N=256,device_name=NVIDIA_B200,dtype=fp8_w8a8,block_shape=[128, 128]_down.json", tiles(64, 32)),
        ("E=8,N=256,device_name=NVIDIA_L4.json", tiles(64, 32)),
        ("E=256,N=256,device_name=NVIDIA_H100_80GB_HBM3.json", tiles(128, 32)),
    ]
    for name, config in offers:
        write_configs(f"theirs/{name}", {"1": config})
    write_configs("theirs/unrelated.json", [])
    assert len(result_of("import", "theirs", "--problem", "moe")["imported"]) == len(offers)
    assert first_trials(record(batch_sizes=[4]), 3) == {4: [tiles(32, 32), tiles(64, 32), tiles(128, 32)]}


def test_an_export_saved_on_windows_under_another_name_starts_another_lab():
    store_winners()
    succeed(*export("vllm"))
    Path("mine.json").write_text(Path("out", MOE_FILE).read_text(), encoding="utf-8-sig", newline="\r\n")
    shutil.rmtree("tunefarm")
    succeed("import", "mine.json", "--problem", "moe")
    assert first_trials(record(), 1) == {m: [fastest_at(m)] for m in BATCH_SIZES}


BAD_FILES = {
    ":2: not valid JSON": b'{"1":\n{"BLOCK_SIZE_M": 16,}}',
    "expected an object whose keys are batch sizes": b"[]",
    "it has no configuration": b'{"triton_version": "3.6.0"}',
    "the key 'large' is no batch size": b'{"large": {"BLOCK_SIZE_M": 16}}',
    "at batch size 4: expected an object of parameters": b'{"4": 16}',
    'at batch size 4: num_warps must be a whole number, not "8"': b'{"4": {"num_warps": "8"}}',
    "save it as JSON in UTF-8": '{"1": {}}'.encode("utf-16"),
    "larger than the limit of 1 MiB": b"{" + b" " * 2**20 + b"}",
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause_and_nothing_is_stored(cause):
    write_configs("theirs/E=1,N=1,device_name=sound.json", {"1": tiles(32, 32)})
    Path("theirs", MOE_FILE).write_bytes(BAD_FILES[cause])
    for given in ("theirs", f"theirs/{MOE_FILE}"):
        refusal = refusal_of("import", given, "--problem", "moe")
        assert f"theirs/{MOE_FILE}" in refusal and cause in refusal
    assert not Path("tunefarm").exists()


def test_an_import_needs_a_problem_and_a_file():
    file = write_configs(MOE_FILE, {"1": tiles(32, 32)})
    Path("empty").mkdir()
    assert "give --problem" in refusal_of("import", file)
    assert "are for recordings" in refusal_of("import", file, "--problem", "moe", "--model", H100)
    assert "has no file with a name of vLLM's" in refusal_of("import", "empty", "--problem", "moe")
