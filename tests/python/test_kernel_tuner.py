import json
from pathlib import Path

import numpy as np
import pytest

import tunefarm

# Each group notes the grid, and a scratch argument is written without an answer.
SOURCE = """
__kernel void mark(__global int* out, __global int* scratch, __global const int* in) {
  const int x = get_global_id(0), y = get_global_id(1);
  scratch[0] = kernel_tuner;
  if (get_num_groups(0) != grid_size_x || get_local_size(1) != block_size_y || grid_size_y != 3) return;
  for (int i = x * tile; i < min((x + 1) * tile, 10); ++i) out[y * 10 + i] = in[y * 10 + i] + (tile == 3);
}
"""
GIVEN = np.asfortranarray(np.arange(1, 31, dtype=np.int32).reshape(10, 3))


def tune_mark(tiles, **changes):
    arguments = [np.zeros_like(GIVEN), np.ones(1, np.int32), GIVEN]
    usual = {"grid_div_x": ["width", "tile"], "block_size_names": ["width"], "answer": [GIVEN, None, None]}
    return tunefarm.tune_kernel("mark", SOURCE, (10, 3), arguments, {"width": [2, 4], "tile": tiles}, **usual | changes)


def test_results_have_kernel_tuners_shape_and_a_cache_keeps_its_entries(capsys):
    header = {"kernel_name": "mark", "problem_size": [10, 3], "tune_params_keys": ["width", "tile"]}
    Path("old.json").write_text(json.dumps(header)[:-1] + ', "cache": {\n"2,9": {"time": 1},')
    results, env = tune_mark(
        [1, 3], restrictions="width * tile != 12", metrics={"rate": lambda p: 1 / p["time"]}, cache="old"
    )
    assert [(each["width"], each["tile"], each.get("__error__")) for each in results] == [
        (2, 1, None),
        (2, 3, "RuntimeFailedConfig"),
        (4, 1, None),
    ]
    assert env["best_config"] in results
    assert env["best_config"]["rate"] == 1 / env["best_config"]["time"]
    assert "best performing configuration" in capsys.readouterr().out
    assert list(json.loads(Path("old.json").read_text())["cache"]) == ["2,9", "2,1", "2,3", "4,1"]
    assert Path("old.json").read_text().endswith("}\n}")


def test_atol_holds_for_integers():
    results, _ = tune_mark([3], atol=1, restrictions="width == 2", quiet=True)
    assert "time" in results[0]


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"iterations": 32}, "`iterations`"),
        ({"cmem_args": {"a": GIVEN}}, "`cmem_args`"),
        ({"verify": print}, "`verify`"),
        ({"restrictions": lambda p: True}, "`restrictions`"),
        ({"grid_div_y": [print]}, "`grid_div_y`"),
        ({"strategy": "pso"}, "strategy='pso'"),
        ({"strategy_options": {"popsize": 3}}, "'popsize'"),
        ({"lang": "Fortran"}, "lang='Fortran'"),
    ],
)
def test_what_is_unsupported_is_refused_by_name(changes, name):
    with pytest.raises(tunefarm.Unsupported, match=name):
        tune_mark([1], **changes)


def test_another_kernels_cache_is_left_alone():
    Path("other.json").write_text('{"kernel_name": "other", "cache": {}}')
    with pytest.raises(tunefarm.BadInput, match="other.json: its kernel_name is 'other'"):
        tune_mark([1], cache="other.json")


def test_the_best_config_is_of_the_scripts_own_space_whatever_is_stored():
    source = """__kernel void spin(__global float* out) {
      volatile float sum = 0;
      for (int i = 0; i < rounds; ++i) sum += i;
      out[get_global_id(0)] = 1; }"""

    def tune(rounds):
        space = {"block_size_x": [8], "rounds": rounds}
        return tunefarm.tune_kernel("spin", source, 64, [np.zeros(64, np.float32)], space, quiet=True)[1]

    assert tune([1])["best_config"]["rounds"] == 1
    assert tune([20000])["best_config"]["rounds"] == 20000
