"""A function is measured anew when something that it depends on changes, and only then."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tunefarm

TUNE = """
def main():
    import os, tunefarm
    os.environ.get("ONLY_FOR_MAIN")
    result = tunefarm.tune_function({function}, parameters={{"STEP": [1]}}, no_verify=True, workers=1)
    print(result.best.time_ms, "stored" if os.path.exists(result.campaign) else "measured")
    open(result.campaign, "w").close()

if __name__ == "__main__":
    main()
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def tuned(script="mine/tune.py", **variables):
    done = subprocess.run([sys.executable, "-B", script], capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("function", ["work", "lambda STEP: work(STEP)"])
def test_modules_travel_and_the_variables_that_they_read_count(function):
    write(
        {
            "mine/tune.py": "def work(STEP):\n    from costs import cost\n    return {'time_ms': cost()}\n"
            + TUNE.format(function=function),
            "mine/costs/__init__.py": "from .table import cost",
            "mine/costs/table.py": "import settings\ndef cost(): return settings.FACTOR * settings.read('ITEMS')",
            "mine/settings.py": "from os import getenv\nFACTOR = 1\n"
            "def read(name): return int(getenv(f'WORK_{name}', 7))",
        }
    )
    assert tuned() == "7.0 measured"
    assert tuned(WORK_ITEMS="10") == "10.0 measured"
    assert tuned(WORK_ITEMS="10", UNRELATED="1", ONLY_FOR_MAIN="1") == "10.0 stored"
    write({"mine/settings.py": Path("mine/settings.py").read_text().replace("= 1", "= 2")})
    assert tuned(WORK_ITEMS="10") == "20.0 measured"


def test_a_value_that_the_script_sets_in_another_module_travels(monkeypatch, sandbox):
    write({"knobs.py": "COST = 1\ndef cost(): return COST"})
    write({"turned.py": "from knobs import cost\ndef work(): return {'time_ms': cost()}"})
    monkeypatch.syspath_prepend(sandbox)
    import knobs
    import turned

    for knobs.COST in (3, 4):
        assert tunefarm.tune_function(turned.work, parameters={}, no_verify=True, workers=1).best.time_ms == knobs.COST


def test_a_module_that_reads_files_beside_itself_stays_where_it_is_and_still_counts():
    lookup = "import pathlib\ndef cost(): return 1 * int(pathlib.Path(__file__).with_name('cost.txt').read_text())"
    work = "import lookup\ndef work(STEP): return {'time_ms': lookup.cost()}\n"
    write({"mine/lookup.py": lookup, "mine/cost.txt": "4", "mine/tune.py": work + TUNE.format(function="work")})
    assert tuned() == "4.0 measured"
    write({"mine/lookup.py": lookup.replace("1 *", "2 *")})
    assert tuned() == "8.0 measured"


def test_the_version_of_an_installed_package_counts(sandbox):
    work = "import speedy\ndef work(STEP): return {'time_ms': speedy.COST}\n"
    write({"mine/tune.py": work + TUNE.format(function="work")})
    path = os.pathsep.join(filter(None, [str(sandbox / "site-packages"), os.environ.get("PYTHONPATH")]))
    for version, cost, wanted in ((1, 5, "5.0 measured"), (1, 5, "5.0 stored"), (2, 3, "3.0 measured")):
        write(
            {
                "site-packages/speedy.py": f"COST = {cost}",
                "site-packages/py_speedy.dist-info/METADATA": f"Name: py-speedy\nVersion: {version}\n",
                "site-packages/py_speedy.dist-info/top_level.txt": "speedy\n",
            }
        )
        assert tuned(PYTHONPATH=path) == wanted


@pytest.mark.parametrize("function", ["work", "lambda STEP: work(STEP)"])
def test_the_value_of_a_variable_is_not_stored(sandbox, function):
    work = (
        "from os import environ\nHEADER = 'Bearer ' + environ['SERVICE_TOKEN']\n"
        "def work(STEP): return {'time_ms': len(HEADER) + len(environ['SERVICE_TOKEN'])}\n"
    )
    spy = '#!/bin/sh\nfor last; do :; done\ncp -r "$(dirname "$last")" problem\nexec tunefarm "$@"\n'
    write({"mine/tune.py": work + TUNE.format(function=function), "spy": spy})
    Path("spy").chmod(0o755)
    secrets = {"SERVICE_TOKEN": "made-up-token", "UNREAD_TOKEN": "made-up-other"}
    assert tuned(TUNEFARM_BINARY=str(sandbox / "spy"), **secrets) == "33.0 measured"
    assert Path("problem/problem.toml").exists()
    assert [file for file in sandbox.rglob("*") if file.is_file() and b"made-up" in file.read_bytes()] == []
