"""A bundle's kernel on PyTorch's tensors, with the stand-in driver. Its page-locked memory stands in for a card's."""

import shutil
import subprocess
from pathlib import Path

from support import python

from tunefarm._program import find_program

SCRIPT = """
import ctypes, pytest, torch, tunefarm
from driver import call, made

def tensor(values):
    memory = (ctypes.c_char * values.nbytes).from_address(made("cuMemHostAlloc", values.nbytes, 2))
    return torch.frombuffer(memory, dtype=values.dtype).view(values.shape).copy_(values)

axpy = tunefarm.Kernel("bundle.json")
x, y = tensor(torch.arange(24, dtype=torch.bfloat16)), tensor(torch.ones(24))
with pytest.raises(tunefarm.BadInput, match="'x' is on the device 'cpu'"):
    axpy(n=24, alpha=2, x=x, y=y)
with pytest.raises(tunefarm.BadInput, match="24 of float32, but needs 24 of bfloat16"):
    axpy(n=24, alpha=2, x=y, y=y)

tunefarm._arrays._cuda_kind.cache_clear()
axpy = tunefarm.Kernel("bundle.json")
torch.Tensor.is_cuda, torch.Tensor.get_device = property(lambda tensor: True), lambda tensor: 0
torch._C._cuda_getCurrentRawStream = lambda device: 0
loss = (torch.ones(24, requires_grad=True) * y).sum()
axpy(n=24, alpha=0, x=x, y=y)
with pytest.raises(RuntimeError, match="modified by an inplace operation"):
    loss.backward()
with torch.inference_mode():
    axpy(n=24, alpha=0, x=x, y=tensor(torch.ones(24)))
operator = axpy.torch_operator("tests::axpy")

def step(x, y):
    operator(x=x, y=y, n=x.shape[0], alpha=2.0)
    torch.ops.tests.wait(y)
    return y + 1

@torch.library.custom_op("tests::wait", mutates_args=["y"])
def wait(y: torch.Tensor) -> None:
    assert call("cuCtxSynchronize") == 0

assert torch.equal(step(x, y), 2 * x.float() + 2)
compiled = torch.compile(step, fullgraph=True, dynamic=True, backend="eager")
assert torch.equal(compiled(x[3:], y[:21]), 2 * x[:21].float() + 2 * x[3:].float() + 2)
"""


def test_a_kernel_is_an_operator_that_torch_compile_traces(tmp_path, monkeypatch):
    libraries = Path(find_program()).parent / "tests/standin"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("STANDIN_DIR", str(tmp_path))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(libraries))
    monkeypatch.setenv("TUNEFARM_NVRTC", str(libraries / "libnvrtc-spy.so"))
    for words in (("tune", "axpy-bfloat16-cuda", "--size", "n=64", "--budget", "1"), ("export", "-o", "bundle.json")):
        subprocess.run([find_program(), *words], check=True, capture_output=True)
    shutil.copy(Path(__file__).parents[1] / "standin.py", "driver.py")
    python("-c", SCRIPT, TUNEFARM_NVRTC="/nowhere")
