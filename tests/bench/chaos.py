"""Kills workers, coordinators and Redis, and cuts the network, all through one campaign. Nothing may be lost."""

import argparse
import itertools
import json
import os
import random
import re
import sched
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from chaos_network import Network, isolate
from chaos_witness import Witness
from harness import Verdicts, output_of
from lab import open_lab, same_search, wait_until

MODELS = ("alpha", "beta", "gamma")
WORKERS = {f"{model}-{number}": model for model in MODELS for number in (1, 2)}
COORDINATORS = ("east", "west")
PARTITIONS = ("a worker from the coordinators", "the active one from its peers", "the active one from Redis")
LONG_S = (11, 12)  # a lease and the seat last 10 s
PATIENCE_S = 90


def write_recording(path, model):
    """A rough bowl of 7,776 points, one in twenty of which fails. The same for every seed."""
    chance = random.Random(model)
    axes = {name: list(range(6)) for name in "abcde"}
    bottom = [chance.uniform(0, 5) for _ in axes]
    cache = {}
    for point in itertools.product(*axes.values()):
        time_ms = (5 + sum((x - low) ** 2 for x, low in zip(point, bottom))) * chance.uniform(0.1, 0.15)
        fails = any(point) and chance.random() < 0.05
        result = {"time": "CompilationFailedConfig" if fails else time_ms, "compile_time": chance.uniform(200, 1800)}
        cache[",".join(map(str, point))] = dict(zip(axes, point)) | result
    header = {"device_name": model, "kernel_name": "bowl", "problem_size": 1, "tune_params_keys": list(axes)}
    path.write_text(json.dumps(header | {"tune_params": axes, "cache": cache}))
    return path


class Farm:
    """Redis, two coordinators, the workers and a submitter, each on a host of its own."""

    def __init__(self, lab, flags):
        self.lab = lab
        self.recordings = {model: write_recording(lab.work / f"{model}.json", model) for model in MODELS}
        self.network = Network(["redis", *COORDINATORS, *WORKERS, "submit"])
        self.addresses = {host: f"tcp://{self.network.address(host)}:7411" for host in COORDINATORS}
        self.store = ["--redis", f"redis://{self.network.address('redis')}"]
        socket = lab.work / "redis.sock"
        self.witness = Witness(socket, lab.work)

        server = ["redis-server", "--dir", lab.work, "--unixsocket", socket, "--protected-mode", "no", "--save", ""]
        self.commands = {"redis": [*server, "--appendonly", "yes", "--appendfsync", "always"]}
        self.start("redis")
        wait_until(self.witness.look, "Redis")
        for host, address in self.addresses.items():
            self.add(host, "coordinator", "--listen", address, *self.store)
        wait_until(lambda: self.witness.look() and self.witness.holder, "a coordinator")
        for host, model in WORKERS.items():
            device = ["--device", f"replay:{self.recordings[model]}", "--replay-delay", flags.replay_delay]
            self.add(host, "worker", "--name", host, *device, *self.invite(host, "worker"))
        wait_until(lambda: all("working for" in lab.text(f"{host}.log") for host in WORKERS), "the workers")

    def invite(self, host, role):
        file = self.lab.work / f"{host}.invitation"
        addresses = [f"--address={address}" for address in self.addresses.values()]
        command = ["invite", host, "--role", role, "--output", file, *addresses, "--data-dir", self.lab.work / "east"]
        output_of(*self.network.on("east"), self.lab.tunefarm, *command, *self.store)
        return ["--invitation", file]

    def add(self, host, *arguments):
        program = ["env", "SPDLOG_LEVEL=debug", self.lab.tunefarm]
        self.commands[host] = [*program, *arguments, "--data-dir", self.lab.work / host]
        self.start(host)

    def start(self, host):
        self.lab.start(host, *self.network.on(host), *self.commands[host])

    def active(self):
        return next(host for host, address in self.addresses.items() if address == self.witness.holder)

    def is_running(self):
        return self.lab.processes["submit"].poll() is None

    def acknowledged(self):
        """How often each (worker, configuration) was acknowledged, by the workers' own logs."""
        logs = "".join(self.lab.text(f"{host}.log") for host in WORKERS)
        return Counter(re.findall(r"(\S+): acknowledged: (.*)\n", logs))


class Failure(Exception):
    pass


class Chaos:
    """Faults come in bursts, so that some strike during a recovery. Each burst waits for new results."""

    def __init__(self, farm, seed):
        self.farm, self.lab, self.witness = farm, farm.lab, farm.witness
        self.chance = random.Random(seed)
        self.repairs = sched.scheduler(time.monotonic)
        self.kills, self.partitions = Counter(), Counter()
        self.runner_kills = 0
        self.done_at_last_kill = 0
        self.began = self.witness.progress_at = time.monotonic()

    def note(self, text):
        with open(self.lab.work / "faults.log", "a") as log:
            print(f"{time.monotonic() - self.began:7.2f} s, {self.witness.done()} trials: {text}", file=log)

    def watch(self, until):
        while not until():
            time.sleep(0.02)
            self.repairs.run(blocking=False)
            self.witness.look()
            for host, process in self.lab.processes.items():
                if process.poll() is not None and (host != "submit" or process.returncode != 0):
                    last_words = "".join(self.lab.text(f"{host}.log").splitlines()[-1:])
                    raise Failure(f"{host} ended by itself with {process.returncode}: {last_words}")
            if time.monotonic() - self.witness.progress_at > PATIENCE_S:
                raise Failure(f"no result for {PATIENCE_S} s")

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.watch(lambda: time.monotonic() > end)

    def kill(self, kind):
        self.watch(lambda: any(host in self.lab.processes for host in self.hosts_of(kind)))
        host = self.chance.choice([host for host in self.hosts_of(kind) if host in self.lab.processes])
        self.lab.kill(host)
        self.repairs.enter(self.chance.uniform(0, 0.7), 0, self.farm.start, [host])
        self.kills[kind] += 1
        self.done_at_last_kill = self.witness.done()
        self.note(f"killed {kind} {host}")

    def hosts_of(self, kind):
        active = self.farm.active()
        standing_by = [host for host in COORDINATORS if host != active]
        return {"worker": WORKERS, "active coordinator": [active], "stand-by": standing_by, "Redis": ["redis"]}[kind]

    def kill_runner(self):
        host = self.chance.choice(list(WORKERS))
        for children in Path(f"/proc/{self.lab.processes[host].pid}/task").glob("*/children"):
            with suppress(FileNotFoundError, ProcessLookupError):
                for runner in children.read_text().split():
                    os.kill(int(runner), signal.SIGKILL)
                    self.runner_kills += 1
                    self.note(f"killed the runner of {host}")

    def partition(self, kind, is_long):
        worker, active = self.chance.choice(list(WORKERS)), self.farm.active()
        sides = (worker, COORDINATORS), (active, [*WORKERS, "submit"]), (active, ["redis"])
        one, others = sides[PARTITIONS.index(kind)]
        outward, inward = [(one, other) for other in others], [(other, one) for other in others]
        way, paths = self.chance.choice([("both ways", outward + inward), ("outward", outward), ("inward", inward)])
        seconds = self.chance.uniform(*(LONG_S if is_long else (0.2, 2)))
        self.farm.network.cut(paths)
        self.repairs.enter(seconds, 0, self.farm.network.mend, [paths])
        self.partitions[kind, is_long] += 1
        self.note(f"cut {kind} ({one}), {way}, for {seconds:.1f} s")
        if is_long:
            # A kill would free the leases and the seat early, or drop the stale messages that TCP still sends.
            self.pause(seconds + 2)

    def plan(self, kills):
        """Bursts of faults. For 200 kills there are 6 long partitions, 24 short ones and 12 kills of a runner."""
        kinds = self.chance.choices(["worker", "active coordinator", "stand-by", "Redis"], [8, 6, 1, 5], k=kills)
        faults = [(self.kill, kind) for kind in kinds]
        faults += [(self.partition, kind, False) for kind in PARTITIONS] * (kills // 25)
        self.chance.shuffle(faults)
        bursts = []
        while faults:
            size = self.chance.randint(1, 4)
            bursts.append(faults[:size])
            del faults[:size]
        for kind in PARTITIONS * max(kills // 100, 1):
            # Not near the end, which the workers that are left might reach meanwhile.
            bursts.insert(self.chance.randint(0, len(bursts) * 2 // 3), [(self.partition, kind, True)])
        # A trial that crashes twice is rightly blamed, so these come far apart.
        for burst in bursts[::8]:
            burst.insert(0, (self.kill_runner,))
        return bursts

    def run(self, kills, trials):
        bursts = self.plan(kills)
        for left, burst in zip(range(len(bursts), 0, -1), bursts):
            self.watch(lambda: self.repairs.empty() and self.witness.look(whole=True))
            # The bursts are spread over the campaign, with a reserve for what it does during them.
            goal = self.witness.done() + max(1, (0.9 * trials - self.witness.done()) / (2 * left))
            self.watch(lambda: self.witness.done() >= goal or not self.farm.is_running())
            for fault, *arguments in burst:
                if self.witness.done() == trials:
                    break
                fault(*arguments)
                self.pause(self.chance.uniform(0, 0.2))
        self.watch(lambda: self.repairs.empty() and not self.farm.is_running())


def listed(counts):
    return f"{counts.total()} ({', '.join(f'{name}: {count}' for name, count in sorted(counts.items()))})"


def print_figures(chaos):
    witness, seconds = chaos.witness, time.monotonic() - chaos.began
    news = "".join(chaos.lab.text(f"{host}.log") for host in COORDINATORS)
    print(f"kills: {listed(chaos.kills)}, and {chaos.runner_kills} of a runner alone")
    for kind in PARTITIONS:
        print(f"cut off {kind}: {chaos.partitions[kind, False]} short, {chaos.partitions[kind, True]} over 10 s")
    print(f"take-overs: {witness.take_overs}; deposed alive: {news.count('another coordinator took over')}")
    print(f"workers that fell silent: {news.count('fell silent')}; quarantines: {news.count('is in quarantine')}")
    print(f"log entries: {listed(witness.events())}")
    print(f"{witness.done()} trials in {seconds:.0f} s; longest stall {max(witness.stalls, default=seconds):.1f} s")


def judge(chaos, flags, search, verdicts):
    farm, witness = chaos.farm, chaos.witness
    trials, acknowledged = flags.budget * len(MODELS), farm.acknowledged()
    lost, twice = acknowledged - witness.results(), witness.counted_twice()
    verdicts.add(
        chaos.kills.total() == flags.kills and chaos.done_at_last_kill < trials,
        f"{chaos.kills.total()} kills of {flags.kills} during the campaign, the last at trial "
        f"{chaos.done_at_last_kill} of {trials}",
    )
    # A kill can swallow an acknowledgement, but a witness that saw few would prove little.
    verdicts.add(
        not lost and acknowledged.total() > 0.9 * witness.done(),
        f"{lost.total()} of {acknowledged.total()} acknowledged results lost {list(lost)[:3] or ''}",
    )
    verdicts.add(not witness.broken_prefixes, f"{witness.broken_prefixes} times a log lost or changed an entry")
    verdicts.add(not twice, f"{len(twice)} results counted twice {twice[:3] or ''}")
    has_ended = farm.lab.processes["submit"].poll() == 0
    verdicts.add(has_ended, "the campaign ended, and the one `submit --wait` printed its results")
    if has_ended:
        results = {each["device"]["model"]: each for each in json.loads(farm.lab.text("submit.out"))["results"]}
        for model, recording in farm.recordings.items():
            alone = farm.lab.tune_alone(farm.recordings[MODELS[0]], recording, *search)
            verdicts.add(
                model in results and same_search(results[model], alone),
                f"{model}: the {len(alone['trials'])} trials and the winner of the run without faults",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the search and the faults; their timing varies")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--strategy", default="annealing")
    parser.add_argument("--budget", type=int, default=2000, help="trials for each device class")
    parser.add_argument("--replay-delay", type=float, default=0.08, help="a trial's mean seconds")
    parser.add_argument("--logs", type=Path, help="a folder for the faults' and the processes' logs")
    flags = parser.parse_args()
    if flags.kills < 1:
        parser.error("--kills must be at least 1")
    isolate()
    search = ["--strategy", flags.strategy, "--seed", flags.seed, "--budget", flags.budget, "--no-warm-start"]

    verdicts = Verdicts()
    with open_lab(flags.logs) as lab:
        farm = Farm(lab, flags)
        invitation = farm.invite("submit", "submitter")
        farm.add("submit", "submit", farm.recordings[MODELS[0]], *search, "--wait", "--json", *invitation)
        chaos = Chaos(farm, flags.seed)
        try:
            chaos.run(flags.kills, flags.budget * len(MODELS))
        except Failure as failure:
            verdicts.add(False, str(failure))
        farm.witness.look(whole=True)
        print_figures(chaos)
        judge(chaos, flags, search, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
