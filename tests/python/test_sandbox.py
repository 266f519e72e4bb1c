"""What code on a lab's worker can reach. Each attempt must succeed without the sandbox, or it would prove nothing."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, TUNEFARM, eventually, free_port, processes_in

import tunefarm

INTRUDER = (Path(__file__).parent / "intruder.c").read_text()
SECRET = "made-up secret 4711"


class Lab:
    """A worker with secrets, and what an intruder would try against it."""

    def __init__(self, start, folder, monkeypatch, *flags):
        (folder / "home").mkdir()
        (folder / "home/notes").write_text(SECRET)
        self.listeners = [socket.create_server(("127.0.0.1", 0), backlog=999), socket.socket(socket.AF_UNIX)]
        self.listeners[1].bind(str(folder / "socket"))
        self.listeners[1].listen(999)
        start("active at", "coordinator", "--listen", f"tcp://127.0.0.1:{free_port()}")
        subprocess.run([TUNEFARM, "invite", "machine", "--role=worker", "--output=worker.invitation"], check=True)
        with monkeypatch.context() as workers:
            workers.setenv("HOME", str(folder / "home"))
            workers.setenv("MADE_UP_PASSWORD", SECRET)
            workers.setenv("NVIDIA_API_KEY", SECRET)
            workers.setenv("PATH", f"{Path(sys.executable).parent}:{folder / 'home'}:{os.environ['PATH']}")
            words = ["--invitation=worker.invitation", "--data-dir=machine", "--allow-commands", "--workers=1"]
            start("working for", "worker", *words, *flags)
        (self.worker,) = (int(each.name) for each in processes_in(folder) if b"\0worker\0" in command_of(each))

        # Another campaign leaves a program in the cache, and a file in its runner's folder.
        tunefarm.tune_file("axpy", sizes={"n": 64}, budget=1, coordinator=True)
        cached = next(each for each in (folder / "machine").rglob("binaries/opencl/*") if each.stat().st_size)
        (folder / "machine/scratch/other campaign").write_text(SECRET)
        self.attempts = {
            "a file in its home": ("r", folder / "home/notes"),
            "its invitation": ("r", folder / "worker.invitation"),
            "its environment": ("r", f"/proc/{self.worker}/environ"),
            "its files through /proc": ("r", f"/proc/{self.worker}/cwd/worker.invitation"),
            "another campaign's file": ("r", folder / "machine/scratch/other campaign"),
            "a cached program": ("w", cached),
            "a listener on loopback": ("l", ""),
            "a Unix socket": ("u", folder / "socket"),
            "a signal to the worker": ("s", ""),
        }

    def source(self):
        """Its macro ATTEMPT chooses the attempt."""
        text = f"#define PORT {self.listeners[0].getsockname()[1]}\n#define WORKER {self.worker}\n"
        for number, (what, path) in enumerate(self.attempts.values()):
            text += f"#if ATTEMPT == {number}\n#define WHAT '{what}'\n#define PATH {json.dumps(str(path))}\n#endif\n"
        return text + "#if ATTEMPT < 0\n#define WHAT 'r'\n#define PATH \"\"\n#endif\n" + INTRUDER

    def successes_in(self, trials, status):
        assert len(trials) == len(self.attempts) + 1 and {each["status"] for each in trials} <= {"ok", status}, trials
        return {list(self.attempts)[each["ATTEMPT"]] for each in trials if each["status"] == status}

    def options(self):
        return {"strategy": "exhaustive", "coordinator": True}

    def by_kernel(self):
        result = tunefarm.tune(
            self.source(),
            parameters={"ATTEMPT": range(-1, len(self.attempts))},
            arguments={"in": np.array([5], np.int32), "out": tunefarm.Output(1, np.int32)},
            reference={"out": [5]},
            local=1,
            groups=1,
            **self.options(),
        )
        return self.successes_in(result.trials, "wrong_result")

    def can_compile_in_a_file(self):
        """The assembler reads the file, and the kernel returns its first byte."""
        embed = f'jmp 2f\n1: .incbin "{self.attempts["a file in its home"][1]}"\n2: movzbl 1b(%%rip), %0'
        source = (
            f'__kernel void embed(__global int* out) {{ int c; __asm__({json.dumps(embed)} : "=r"(c)); *out = c; }}'
        )
        arguments, reference = {"out": tunefarm.Output(1, np.int32)}, {"out": [ord(SECRET[0])]}
        try:
            tunefarm.tune(
                source, parameters={}, arguments=arguments, reference=reference, local=1, groups=1, **self.options()
            )
        except tunefarm.TunefarmError:
            return False
        return True

    def by_command(self, step):
        Path("intruder.c").write_text(self.source())
        intrude = "cc -DATTEMPT={ATTEMPT} intruder.c -o intruder && ./intruder"
        answer = "echo '{'{'}\"time_ms\": 1}'"
        build, run = (intrude, answer) if step == "build" else ("true", f"{intrude} && {answer}")
        Path(f"{step}.toml").write_text(
            f"[parameters]\nATTEMPT = {list(range(-1, len(self.attempts)))}\n[command]\nfiles = ['intruder.c']\n"
            f"build = ['sh', '-c', {json.dumps(build)}]\nrun = ['sh', '-c', {json.dumps(run)}]\n"
        )
        trials = tunefarm.tune_file(f"{step}.toml", no_verify=True, **self.options()).trials
        return self.successes_in(trials, "compile_error" if step == "build" else "launch_error")

    def by_function(self):
        attempts, port, worker = list(self.attempts.values()), self.listeners[0].getsockname()[1], self.worker

        def intrude(ATTEMPT):
            what, path = attempts[ATTEMPT] if ATTEMPT >= 0 else ("r", "")
            try:
                if what == "l":
                    socket.create_connection(("127.0.0.1", port)).close()
                elif what == "u":
                    socket.socket(socket.AF_UNIX).connect(str(path))
                elif what == "s":
                    os.kill(worker, 0)
                elif what == "w":
                    open(path, "ab").close()
                else:
                    Path(path).read_bytes()
            except OSError:
                return
            raise RuntimeError("it has succeeded")

        parameters = {"ATTEMPT": range(-1, len(attempts))}
        result = tunefarm.tune_function(
            intrude, name="function", parameters=parameters, no_verify=True, **self.options()
        )
        return self.successes_in(result.trials, "launch_error")

    def successes(self):
        return [self.by_kernel(), self.by_command("build"), self.by_command("run"), self.by_function()]

    def can_meddle(self):
        """Returns whether a command can open a file to others, and whether it can slow the worker down."""
        notes = self.attempts["a file in its home"][1]
        notes.chmod(0o600)
        priority = os.getpriority(os.PRIO_PROCESS, self.worker)
        self.output_of(f"chmod 644 '{notes}'; renice -n {priority + 1} -p {self.worker}")
        return [notes.stat().st_mode & 0o777 != 0o600, os.getpriority(os.PRIO_PROCESS, self.worker) != priority]

    def output_of(self, script):
        """Returns what a shell script prints on the worker."""
        Path("script.sh").write_text(script)
        Path("script.toml").write_text(
            "[command]\nfiles = ['script.sh']\nrun = ['sh', '-c', 'sh script.sh >&2; exit 1']"
        )
        with pytest.raises(tunefarm.TuningFailed) as failure:
            tunefarm.tune_file("script.toml", no_verify=True, **self.options())
        return failure.value.trials[0]["evidence"]


def command_of(process):
    try:
        return (process / "cmdline").read_bytes()
    except OSError:
        return b""


SHOW_VARIABLES = (
    "echo begin; tr '\\0' '\\n' </proc/$PPID/environ | cat - /proc/self/environ | grep -a made-up; echo end"
)


def test_without_the_sandbox_every_attempt_succeeds(start, sandbox, monkeypatch):
    lab = Lab(start, sandbox, monkeypatch, "--no-sandbox")
    assert lab.successes() == [set(lab.attempts)] * 4
    assert lab.can_compile_in_a_file()
    assert lab.can_meddle() == [True, True]
    assert SECRET in lab.output_of(SHOW_VARIABLES)


@pytest.mark.parametrize("landlock", ["this kernel's", "2"])
def test_a_kernel_a_command_and_a_function_reach_nothing_of_the_worker(start, sandbox, monkeypatch, landlock):
    monkeypatch.setenv("TUNEFARM_LANDLOCK_VERSION", landlock)
    lab = Lab(start, sandbox, monkeypatch)
    assert lab.successes() == [set()] * 4
    assert not lab.can_compile_in_a_file()
    assert lab.can_meddle() == [False, False]
    assert "begin\nend" in lab.output_of(SHOW_VARIABLES)
    assert "left" not in lab.output_of("echo left >$HOME/trace; cat $HOME/trace >/dev/null") + lab.output_of(
        "cat $HOME/trace"
    )


def test_the_owner_grants_more_but_never_the_keys(start, sandbox, monkeypatch):
    (sandbox / "results").mkdir()
    monkeypatch.setenv("TUNEFARM_LANDLOCK_VERSION", "6")
    flags = [f"--allow-read={sandbox}", "--allow-write=results", "--allow-variable=MADE_UP_*", "--allow-network"]
    lab = Lab(start, sandbox, monkeypatch, *flags)
    assert lab.by_command("run") == {"a file in its home", "a listener on loopback"}
    assert SECRET in lab.output_of(f"echo $MADE_UP_PASSWORD | tee '{sandbox}/results/file'")
    assert Path("results/file").read_text().strip() == SECRET

    refusal = subprocess.run([TUNEFARM, "worker", "--allow-write=."], capture_output=True, text=True, check=False)
    assert refusal.returncode == 2 and "which no runner may have" in refusal.stderr


def test_a_local_tune_keeps_its_users_files_unless_it_asks_for_the_sandbox(sandbox, monkeypatch):
    Path("notes").write_text('{"time_ms": 1}')
    Path("read.toml").write_text(f"[command]\nrun = ['cat', '{sandbox}/notes']")
    assert tunefarm.tune_file("read.toml", no_verify=True, allow_commands=True).best.time_ms == 1
    monkeypatch.setenv("TUNEFARM_SANDBOX", "1")
    with pytest.raises(tunefarm.TuningFailed) as failure:
        tunefarm.tune_file("read.toml", no_verify=True, allow_commands=True, fresh=True)
    assert "Permission denied" in failure.value.trials[0]["evidence"]

    def run(*words):
        return subprocess.run([TUNEFARM, *words, "--allow-commands"], capture_output=True, text=True, check=False)

    assert run("tune", "read.toml", "--no-verify", "--fresh", "--allow-read=notes").returncode == 0
    refusal = run("tune", "read.toml", "--no-verify", "--allow-read=absent")
    assert refusal.returncode == 2 and "again and again" not in refusal.stderr


def test_compare_can_run_the_new_source_in_the_sandbox(sandbox):
    def write_problem(script):
        script += "; echo '{'{'}\"time_ms\": 1}'"
        Path("mark.toml").write_text(f"[command]\nrun = ['sh', '-c', {json.dumps(script)}]")

    def leaves_mark(*flags):
        subprocess.run([TUNEFARM, "compare", "mark", "mark.toml", "--allow-commands", *flags], check=False)
        return Path("mark").exists()

    write_problem("true")
    tunefarm.tune_file("mark.toml", no_verify=True, allow_commands=True)
    write_problem(f"touch '{sandbox}/mark'")
    assert not leaves_mark("--sandbox")
    assert leaves_mark()


def test_a_file_that_may_be_read_cannot_be_opened_to_others(sandbox):
    Path("notes").touch(0o600)
    script = f"import os; os.fchmod(os.open('{sandbox}/notes', os.O_RDONLY), 0o666); print(os.environ['TIME'])"
    Path("open.toml").write_text(f"[command]\nrun = ['/usr/bin/python3', '-c', {json.dumps(script)}]")

    def mode_after(*flags):
        words = [TUNEFARM, "tune", "open.toml", "--allow-commands", "--no-verify", "--fresh", *flags]
        subprocess.run(words, env=os.environ | {"TIME": '{"time_ms": 1}'}, check=True)
        return Path("notes").stat().st_mode & 0o777

    assert mode_after("--sandbox", "--allow-read=notes", "--allow-variable=TIME") == 0o600
    assert mode_after() == 0o666


def test_half_a_message_from_a_runner_does_not_hold_up_its_worker():
    source = """__kernel void copy(__global int* out) {
      #if STALL
        const int length = 1000;
        long result;
        __asm__ volatile("syscall" : "=a"(result) : "a"(1), "D"(3), "S"(&length), "d"(4) : "rcx", "r11", "memory");
        while (result == 4) __asm__ volatile("syscall" : : "a"(34) : "rcx", "r11");
      #endif
      *out = 5;
    }"""
    arguments, reference = {"out": tunefarm.Output(1, np.int32)}, {"out": [5]}
    result = tunefarm.tune(
        source, parameters={"STALL": [0, 1]}, arguments=arguments, reference=reference, local=1, groups=1
    )
    assert [each["status"] for each in result.trials] == ["ok", "crash"]


def test_without_the_means_a_worker_starts_only_if_its_owner_says_so(start, monkeypatch):
    monkeypatch.setenv("TUNEFARM_LANDLOCK_VERSION", "0")
    refusal = subprocess.run([TUNEFARM, "worker"], capture_output=True, text=True, check=False)
    assert refusal.returncode == 2 and "Landlock is missing" in refusal.stderr and "--no-sandbox" in refusal.stderr
    assert "Landlock is missing" in subprocess.check_output([TUNEFARM, "doctor"], text=True)
    start("active at", "coordinator", "--listen", f"tcp://127.0.0.1:{free_port()}")
    start("working for", "worker", "--no-sandbox")


def test_doctor_names_the_path_that_a_driver_was_denied(sandbox, monkeypatch):
    for folder in ("vendors", "driver"):
        Path(folder).mkdir()
    # This driver only passes PoCL's functions on.
    subprocess.run(["cc", "-shared", "-o", "driver/libown.so", "-Wl,--no-as-needed", "-l:libpocl.so.2"], check=True)
    Path("vendors/own.icd").write_text(str(sandbox / "driver/libown.so"))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(sandbox / "vendors"))
    assert f"It was denied {sandbox}/driver/libown.so" in subprocess.check_output([TUNEFARM, "doctor"], text=True)
    assert "denied" not in subprocess.check_output([TUNEFARM, "doctor", "--allow-read=driver"], text=True)


def test_a_runner_finds_its_device_where_the_sandbox_hides_an_earlier_one(sandbox, monkeypatch):
    for folder in ("vendors", "driver"):
        Path(folder).mkdir()
    hidden = shutil.copy("/usr/lib/oclgrind/liboclgrind-rt-icd.so", sandbox / "driver")
    Path("vendors/hidden.icd").write_text(str(hidden))
    Path("vendors/pocl.icd").write_text("libpocl.so.2")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(sandbox / "vendors"))
    devices = json.loads(subprocess.check_output([TUNEFARM, "devices", "--json"]))["devices"]
    assert "Portable" in next(each for each in devices if each["id"] == "opencl:1")["driver"]

    monkeypatch.setenv("TUNEFARM_SANDBOX", "1")
    result = tunefarm.tune_file("axpy", sizes={"n": 64}, budget=1, device="opencl:1")
    assert "Portable" in result.details["results"][0]["device"]["driver"]
    findings = subprocess.check_output([TUNEFARM, "doctor"], text=True)
    assert f"It was denied {hidden}" in findings, "opencl:0 must not be taken for the device that has its number there"


def test_the_examples_tune_in_the_sandbox(start, monkeypatch):
    """Those for CUDA do so in tests/gpu and its rehearsal, and those for Triton in its own tests."""
    with monkeypatch.context() as local:
        local.setenv("TUNEFARM_SANDBOX", "1")
        local.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        subprocess.run([sys.executable, ROOT / "examples/python/column_norms.py"], check=True)
        assert tunefarm.tune_file(ROOT / "examples/layouts/classifier.hlo", budget=3).winners

    start("active at", "coordinator", "--listen", f"tcp://127.0.0.1:{free_port()}")
    log = start("working for", "worker", "--allow-commands", "--device=opencl", "--device=sim:gtx280", "--workers=1")
    eventually(lambda: log.read_text().count("working for") >= 3)
    for name in ("reduction", "stencil", "convolution", "loop_nest"):
        for problem in (ROOT / "examples" / name).glob("*.toml"):
            result = tunefarm.tune_file(problem, budget=1, coordinator=True, type="cpu")
            assert result.best.details["verified"], problem
    result = tunefarm.tune_file("transpose", sizes={"m": 64, "n": 64}, budget=2, coordinator=True)
    assert len(result.winners) == 2
    assert all(
        "Sanitized by" in each["report"] for each in result.details["results"] if each["device"]["type"] == "cpu"
    )
