"""What the manual promises: its tutorial, its links, its table of folders, and the help of every command."""

import json
import os
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
from conftest import ROOT, TUNEFARM


def output_of(*words, **options):
    return subprocess.run(words, capture_output=True, text=True, **options)


def test_the_tutorial(sandbox):
    prefix = sandbox / "prefix"
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", prefix], check=True, capture_output=True)
    paths = {
        "PATH": f"{prefix}/bin:/usr/bin",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }
    printed = ""
    text = (ROOT / "docs/tutorial.md").read_text()
    for file, language, block in re.findall(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", text, re.DOTALL):
        if file:
            Path(file).write_text(block)
            continue
        done = output_of("bash", "-ec", block, env=os.environ | paths)
        assert (language, done.returncode) == ("sh", 0), done.stdout + done.stderr
        printed += done.stdout
    assert re.search(r"It prints `(.*?)`", text)[1] in printed
    assert "blur.toml tunes blur over ROWS, GROUP_X, GROUP_Y" in printed
    assert "Nothing got worse" in printed


def test_every_link_leads_somewhere():
    def anchors_of(page):
        headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub("```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{page.name}: {path}#{anchor}"


def test_no_folder_includes_what_the_architecture_forbids():
    rows = re.findall(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    allowed = {folder: re.findall(r"[\w/.]+", others) for folder, others in rows}

    def folder_of(path):
        return max((folder for folder in allowed if path.startswith(folder + "/")), key=len, default=None)

    sources = [
        path
        for top in ROOT.iterdir()
        if top.name not in ("tests", "examples") and not top.name.startswith(("build", "."))
        for path in top.rglob("*")
        if path.suffix in (".h", ".hpp", ".cpp")
    ]
    assert len(sources) > 300
    for source in sources:
        own = folder_of(str(source.relative_to(ROOT)))
        assert own, f"docs/architecture.md lacks the folder of {source}"
        for header in re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE):
            assert ".." not in header, source
            other = folder_of(header) or own
            names = {"all", other.rpartition("/")[2], header}
            assert other == own or names & set(allowed[own]), f"{source.relative_to(ROOT)} includes {header}"


def test_the_architecture_names_only_files_that_exist():
    paths = re.findall(r"`(\w+/[\w/]*(?:\.cpp|\.h|\.c|/))`", (ROOT / "docs/architecture.md").read_text())
    tops = {path.name for path in ROOT.iterdir()}
    assert len(paths) > 40
    assert [path for path in paths if path.split("/")[0] in tops and not (ROOT / path).exists()] == []


def test_every_command_has_an_example_and_completes():
    commands = re.findall(r"^  ([a-z][\w-]+)  ", output_of(TUNEFARM, "--help").stdout, re.MULTILINE)
    assert {"tune", "init", "compare"} < set(commands)
    for command in commands:
        assert re.search(f"Example:\n .*tunefarm {command}", output_of(TUNEFARM, command, "--help").stdout), command

    def completions(line):
        script = 'source <(tunefarm completion bash); COMP_LINE=$0 COMP_POINT=${#0}; _tunefarm; echo "${COMPREPLY[@]}"'
        return output_of("bash", "-c", script, line).stdout.split()

    assert set(commands) < set(completions("tunefarm "))
    assert completions("tunefarm tune gemm --bud") == ["--budget"]
    assert completions("tunefarm tune --strategy exh") == ["exhaustive"]
    assert completions("tunefarm best x --device sim:gtx2") == ["gtx280"]
    assert completions("tunefarm tune sca") == [], "which leaves it to the files"


def test_completion_in_zsh():
    script = "autoload -U compinit; compinit -u -D; source <(tunefarm completion zsh); "
    script += "COMP_LINE=$0 COMP_POINT=${#0}; _tunefarm; echo $COMPREPLY"
    done = output_of("zsh", "-fc", script, "tunefarm best x --device sim:gtx2")
    assert "sim:gtx280" in done.stdout.split(), done.stderr


@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color(no_color):
    ours, theirs = os.openpty()
    subprocess.run([TUNEFARM, "nonsense"], stderr=theirs, env=os.environ | {"TERM": "xterm", "NO_COLOR": no_color})
    assert bool(re.search(rb"\x1b\[\d*m", os.read(ours, 999))) == (no_color == "")


def test_the_package_has_the_programs_version():
    assert output_of(TUNEFARM, "--version").stdout.split() == ["tunefarm", version("tunefarm")]


def test_doctor_says_what_is_wrong_and_how_to_mend_it(sandbox):
    broken = {"PATH": "/nowhere", "OCL_ICD_VENDORS": "/nowhere"}
    done = output_of(TUNEFARM, "doctor", "--json", env=os.environ | broken)
    checks = {check["check"]: check for check in json.loads(done.stdout)["checks"]}
    assert (done.returncode, checks["Redis"]["state"], checks["opencl"]["state"]) == (1, "failed", "absent")
    assert "install redis-server" in checks["Redis"]["advice"]
    assert "pocl-opencl-icd" in checks["opencl"]["advice"]


@pytest.mark.parametrize("line", ["--version", "space gemm", "tune transpose --device=sim:gtx280 --budget=4 --json"])
def test_a_closed_pipe_ends_a_command_quietly_and_a_full_disk_does_not(line):
    words = line.split()
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, open("/dev/full", "w") as disk:
        piped, full = (subprocess.run([TUNEFARM, *words], stdout=out, stderr=subprocess.PIPE) for out in (pipe, disk))
    assert piped.returncode == 141 and b"error" not in piped.stderr
    assert full.returncode == 1 and b"No space left" in full.stderr
