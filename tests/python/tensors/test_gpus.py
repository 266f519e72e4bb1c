"""GPUs for which no kernel can be built: AMD's, and NVIDIA's without NVRTC. Their runtimes are stand-ins."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import triton
from conftest import ROOT, TUNEFARM, free_port
from support import HERE, python

import tunefarm
from tunefarm._tensors.local import kind_of_device, on_current_gpu

CUDA_STAND_IN = Path(TUNEFARM).parent / "tests" / "standin"
CUDA_PROBLEM = ROOT / "examples" / "cuda" / "stencil.toml"
MI300X = "GPU-fedcba9876543210"

KERNEL = """
import json, os, sys, torch, triton, triton.language as tl
import tunefarm.triton
from tunefarm.triton import _campaigns

settings = json.loads(sys.argv[1])
if "device" in settings:
    # The farm takes the kernel for a GPU's, and this process's fork server runs it in the interpreter even so.
    heading = _campaigns.Heading
    _campaigns.Heading = lambda **fields: heading(**fields | {"device": "gpu", "is_interpreted": False})

def note_environment(arguments, path=os.path.abspath("environment.json")):
    if "TUNEFARM_DEVICE" in os.environ:
        with open(path, "w") as file:
            json.dump(dict(os.environ), file)

CONFIGS = [triton.Config({"DEPTH": depth}, pre_hook=note_environment) for depth in (16, 512)]

@tunefarm.triton.autotune(CONFIGS, ["n"], **settings)
@triton.jit
def double(x, y, n, DEPTH: tl.constexpr):
    places = tl.arange(0, 256)
    left, right = tl.load(x + tl.zeros((16, DEPTH), tl.int32)), tl.load(x + tl.zeros((DEPTH, 64), tl.int32))
    tl.store(y + places, (2 + 0 * tl.sum(tl.dot(left, right))) * tl.load(x + places))

double[(1,)](torch.randn(256), torch.empty(256), 256)
print(json.dumps({trial["DEPTH"]: trial["status"] for trial in double.result.trials}))
"""

PROGRAM = """
[command]
device = "gpu"
run = ["sh", "-c", "echo $TUNEFARM_DEVICE is $HIP_VISIBLE_DEVICES. >&2; exit 1"]
"""


@pytest.fixture(scope="module")
def hip_runtime(tmp_path_factory):
    library = tmp_path_factory.mktemp("hip") / "libamdhip64.so"
    headers = Path(triton.__file__).parent / "backends" / "amd" / "include"
    options = ["-shared", "-fPIC", "-D__HIP_PLATFORM_AMD__", f"-I{headers}"]
    subprocess.run(["cc", *options, HERE / "stand_in_hip.c", "-o", library], check=True)
    return library


@pytest.fixture
def amd_gpus(hip_runtime, monkeypatch):
    monkeypatch.setenv("TUNEFARM_HIP", str(hip_runtime))
    monkeypatch.setenv("OCL_ICD_VENDORS", "/nowhere")
    for name in ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def nvidia_gpus_without_nvrtc(sandbox, monkeypatch):
    if not (CUDA_STAND_IN / "libcuda.so.1").exists() and not os.environ.get("TUNEFARM_CI"):
        pytest.skip("the CUDA toolkit is not installed")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(CUDA_STAND_IN))
    monkeypatch.setenv("STANDIN_DIR", str(sandbox))
    monkeypatch.setenv("STANDIN_DEVICES", "9.0,8.6")
    monkeypatch.setenv("TUNEFARM_NVRTC", "/nowhere/libnvrtc.so")


def run(*words):
    return subprocess.run([TUNEFARM, *words], capture_output=True, text=True, check=False)


def listed():
    return {device["id"]: device for device in json.loads(run("devices", "--json").stdout)["devices"]}


def tune_kernel(**settings):
    """Returns the status at each depth, and the architectures for which Triton has compiled."""
    Path("script.py").write_text(KERNEL)
    done = python("script.py", json.dumps(settings), TRITON_CACHE_DIR=str(Path("cache").absolute()))
    programs = [json.loads(path.read_text()) for path in Path("cache").glob("*/double.json")]
    return json.loads(done.stdout), {program["target"]["arch"] for program in programs}


def environment_of_session():
    return json.loads(Path("environment.json").read_text())


def output_of_program(*words):
    Path("program.toml").write_text(PROGRAM)
    done = run(*words, "program.toml", "--no-verify", "--fresh", "--json")
    (result,) = json.loads(done.stdout)["results"]
    return result["trials"][0]["evidence"]


def test_amd_gpus_are_listed_as_the_runtime_describes_them(amd_gpus):
    devices = listed()
    assert [
        (name, each["vendor"], each["generation"], each["model"], each.get("uuid")) for name, each in devices.items()
    ] == [
        ("hip:0", "amd", "cdna4", "AMD Instinct MI355X", "GPU-0123456789abcdef"),
        ("hip:1", "amd", "cdna3", "AMD Instinct MI300X", MI300X),
        ("hip:2", "amd", "rdna3", "AMD Radeon Graphics", None),
    ]
    assert devices["hip:1"]["driver"] == "HIP 7.1.25424 on gfx942:sramecc+:xnack-"
    limits = {"local_memory": 65536, "compute_units": 304, "max_group_size": 1024, "max_group_size_z": 128}
    assert limits.items() <= devices["hip:1"]["limits"].items()
    assert devices["hip:1"]["limits"]["max_buffer"] == (192 << 30) - (256 << 20)
    assert run("doctor").stdout.count("is listed, for programs only") == 3


def test_the_runtime_is_found_in_pytorch_and_its_absence_is_explained(amd_gpus, hip_runtime, sandbox, monkeypatch):
    monkeypatch.setenv("TUNEFARM_HIP", "/nowhere/libamdhip64.so")
    assert "hip: the HIP runtime is not installed (/nowhere/" in run("devices").stderr

    monkeypatch.delenv("TUNEFARM_HIP")
    for folder in ("venv/bin", "venv/lib/python3.12/site-packages/torch/lib"):
        Path(folder).mkdir(parents=True)
    shutil.copy(hip_runtime, folder)
    monkeypatch.setenv("PATH", str(sandbox / "venv" / "bin"), prepend=os.pathsep)
    assert len(listed()) == 3
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "-1")
    assert "hipErrorNoDevice" in run("devices").stderr


def test_a_kernel_is_compiled_for_its_amd_gpu_and_sees_no_other(amd_gpus):
    assert tune_kernel(device=f"hip:{MI300X}") == ({"16": "ok", "512": "over_limits"}, {"gfx942"})
    assert environment_of_session()["HIP_VISIBLE_DEVICES"] == "1"
    (name,) = {profile["problem"] for profile in json.loads(run("profiles", "--json").stdout)["profiles"]}
    assert tunefarm.best(name, model="AMD Instinct MI300X").match == "exact"


@pytest.mark.parametrize(("target", "status"), [("gfx942", "over_limits"), ("gfx950", "ok")])
def test_a_target_has_the_shared_memory_of_its_architecture(target, status):
    assert tune_kernel(target=target) == ({"16": "ok", "512": status}, {target})


@pytest.mark.parametrize("variable", ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"])
def test_a_program_is_shown_its_gpu_among_those_that_the_user_selects(amd_gpus, variable, monkeypatch):
    monkeypatch.setenv(variable, "2,0")
    assert "hip:0 is 2." in output_of_program("tune", "--allow-commands")
    assert "hip:1 is 0." in output_of_program("tune", "--allow-commands", "--device=hip:GPU-0123")


def test_a_lab_serves_an_amd_gpu_only_where_commands_are_allowed(amd_gpus, start, monkeypatch):
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    start("active at", "coordinator", "--listen", f"tcp://127.0.0.1:{free_port()}")
    assert "hip: it needs --allow-commands" in run("worker", "--exit-when-idle=1s").stderr
    assert "only with --allow-commands" in run("worker", "--exit-when-idle=1s", "--device=hip:0").stderr
    start("command:hip:GPU-fedcba98", "worker", "--allow-commands", "--workers=1")
    assert "hip:0 is 1." in output_of_program("submit", "--wait", "--device=hip")


def test_a_kernel_source_is_refused_on_an_amd_gpu(amd_gpus):
    refused = run("tune", "axpy", "--device=hip:0")
    assert refused.returncode == 2 and "its source is for opencl" in refused.stderr


def test_pytorch_for_rocm_names_its_gpu_as_it_is_listed(monkeypatch):
    uuids = [b"fedcba9876543210", b"XX".ljust(16, b"\0"), b"0123456789abcdef", b"0123456789abcdef"]
    monkeypatch.setattr(torch.version, "hip", "7.1")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(uuids))
    monkeypatch.setattr(
        torch.cuda, "get_device_properties", lambda gpu: SimpleNamespace(uuid=uuid.UUID(bytes=uuids[gpu]))
    )
    assert [on_current_gpu({}, gpu)["device"] for gpu in range(4)] == [f"hip:{MI300X}", "hip:1", "hip:2", "hip:3"]
    assert on_current_gpu({"device": "hip:3"}, 0) == {"device": "hip:3"}
    assert kind_of_device(is_on_gpu=True) == "hip"


def test_the_runtime_that_pytorch_has_loaded_is_passed_on(hip_runtime, monkeypatch):
    monkeypatch.delenv("TUNEFARM_HIP", raising=False)
    script = "import ctypes, os, sys; from tunefarm._tensors import local; ctypes.CDLL(sys.argv[1])\n"
    script += "local._share_hip_runtime(); print(os.environ['TUNEFARM_HIP'])"
    assert python("-c", script, hip_runtime).stdout.strip() == str(hip_runtime)


def test_a_kernel_is_compiled_for_its_nvidia_gpu_and_sees_no_other_without_nvrtc(nvidia_gpus_without_nvrtc):
    card = listed()["cuda:1"]["uuid"]
    assert tune_kernel(device=f"cuda:{card}") == ({"16": "ok", "512": "over_limits"}, {86})
    assert environment_of_session()["CUDA_VISIBLE_DEVICES"] == card


@pytest.mark.parametrize(
    "words",
    [["tune", CUDA_PROBLEM], ["tune", "axpy", "--device=cuda:1"], ["check", CUDA_PROBLEM], ["probe", "--device=cuda"]],
)
def test_a_cuda_source_still_needs_nvrtc(nvidia_gpus_without_nvrtc, words):
    refused = run(*words)
    assert refused.returncode == 1 and "NVRTC is not installed (/nowhere/" in refused.stderr
