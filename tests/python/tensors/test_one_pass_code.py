"""The machine code of the one-pass family's starts: a row is loaded once, in wide loads, and stays in registers."""

import re

import pytest
import tomllib
from machine_code import Variant, generated, only

RESIDUAL = "R += X; Y = R .* (1 / sqrt(reduce_rows<sum>(R .* R)/n + eps))"
# Each problem has the bytes that it reads and writes for a column of one row.
PROBLEMS = [
    (["softmax"], 4, 4),
    (["rmsnorm"], 8, 4),
    (["layernorm-bfloat16-to-bfloat16"], 6, 2),
    (["--statement", RESIDUAL, "--shape", "X[m, n], R[m, n]"], 8, 8),
]


def starts_of(problem):
    starts = tomllib.loads(problem.read_text())["start"]
    return [{name: value for name, value in start.items() if name != "when"} for start in starts]


def bytes_moved(variant, kind):
    """Returns the bytes that a thread's loads or stores move, if each runs once."""
    names = only((name for _, name, _ in variant.instructions), kind)
    return sum(count * int((re.findall(r"\.U?(\d+)\b", name) or [32])[0]) // 8 for name, count in names.items())


@pytest.mark.parametrize(("words", "read", "written"), PROBLEMS)
def test_each_start_moves_each_element_once(tmp_path, words, read, written):
    problem = generated(tmp_path, *words)
    for start in starts_of(problem):
        variant = Variant(problem, start, "one_pass_1", size="m=4096,n=4096")
        names = [name for _, name, _ in variant.instructions]
        columns = start["PASS_LANES"] * start["PASS_HELD"]
        assert (bytes_moved(variant, "LDG"), bytes_moved(variant, "STG")) == (columns * read, columns * written), start
        assert start["PASS_LANES"] == 1 or all(".128" in name for name in only(names, "LDG", "STG")), start
        assert only(names, "SHFL") and not only(names, "LDL", "STL"), start


@pytest.mark.parametrize("length", [1000, 50257])
def test_no_start_spills_at_an_awkward_length(tmp_path, length):
    problem = generated(tmp_path, "softmax")
    for start in starts_of(problem):
        variant = Variant(problem, start, "one_pass_1", size=f"m=64,n={length}")
        assert not only((name for _, name, _ in variant.instructions), "LDL", "STL"), start
