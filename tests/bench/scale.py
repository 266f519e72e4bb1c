"""How many trials and workers one coordinator carries. usage: tests/bench/scale [rate] [fleet] [million]

All parts run the real coordinator, workers and runners, with the strategy `random`, on a Redis that syncs every write.
The devices replay a recording of 100 configurations; the problem has more parameters, which change no time.
"""

import json
import multiprocessing
import socket
import statistics
import sys
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import optuna
import redis
from harness import Verdicts, json_of, output_of
from lab import open_lab, wait_until
from optuna.storages.journal import JournalRedisBackend, JournalStorage

PARAMETERS = {"a": range(10), "b": range(10), "c": range(100), "d": range(100), "e": range(100)}
MIB = 1 << 20


def time_of(a, b):
    return 1 + (a - 7) ** 2 / 100 + (b - 3) ** 2 / 1000


def write_problem(work):
    """Replayed in real time, each trial takes one second."""
    cache = {
        f"{a},{b}": {"a": a, "b": b, "time": time_of(a, b), "times": [998]}
        for a in PARAMETERS["a"]
        for b in PARAMETERS["b"]
    }
    recording = {"device_name": "NVIDIA A100", "kernel_name": "load", "tune_params_keys": ["a", "b"], "cache": cache}
    (work / "recording.json").write_text(json.dumps(recording))
    parameters = [{"Name": name, "Type": "int", "Values": str(list(values))} for name, values in PARAMETERS.items()]
    problem = {"ConfigurationSpace": {"TuningParameters": parameters}, "KernelSpecification": {"KernelName": "load"}}
    (work / "problem.json").write_text(json.dumps(problem))


class Farm:
    def __init__(self, lab, workers, *worker_flags):
        self.lab = lab
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{port}"
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        lab.start("redis", "redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", lab.work, *durable)
        write_problem(lab.work)
        self.data = ["--data-dir", lab.work]
        lab.start(
            "coordinator", lab.tunefarm, "coordinator", "--listen", "127.0.0.1:0", "--redis", self.url, *self.data
        )
        # The workers of one device take turns, so each gets a device of its own: the recording under another name.
        cards = [lab.work / f"card{number}.json" for number in range(min(50, workers))]
        for card in cards:
            card.symlink_to(lab.work / "recording.json")
        for first in range(0, workers, 50):
            devices = [f"--device=replay:{card}" for card in cards[: workers - first]]
            lab.start(f"workers{first}", lab.tunefarm, "worker", *devices, *worker_flags, *self.data)
        wait_until(lambda: len(self.status()["workers"]) == workers, "the workers")

    def status(self, *campaign):
        return json_of(self.lab.tunefarm, "status", *campaign, "--json", *self.data)

    def submit(self, trials, seed=0):
        flags = ["--strategy", "random", "--budget", trials, "--seed", seed, *self.data]
        return output_of(self.lab.tunefarm, "submit", self.lab.work / "problem.json", *flags).strip()

    def done(self, campaign):
        """The time, the trials that are on disk, and whether the campaign has finished."""
        state = self.status(campaign)["campaigns"][0]
        return time.monotonic(), state["results"][0]["done"], state["state"] == "finished"

    def follow(self, campaign, every_s):
        samples = [self.done(campaign)]
        while not samples[-1][2]:
            time.sleep(every_s)
            samples.append(self.done(campaign))
        return samples

    def control(self, action, campaign):
        output_of(self.lab.tunefarm, action, campaign, *self.data)

    def take_turn(self, campaign, trials):
        """Resumes it for a second, and gives its trials and seconds; nothing, and no pause, once it has run out."""
        self.control("resume", campaign)
        began, before, _ = self.done(campaign)
        time.sleep(1)
        ended, after, _ = self.done(campaign)
        if after > trials - 1000:
            return None
        self.control("pause", campaign)
        return after - before, ended - began

    def proc(self, name, file):
        return Path(f"/proc/{self.lab.processes[name].pid}/{file}").read_text()

    def peak_mib(self, name):
        return int(self.proc(name, "status").split("VmHWM:")[1].split()[0]) / 1024

    def cpu_seconds(self, name):
        return sum(int(ticks) for ticks in self.proc(name, "stat").split()[13:15]) / 100


@contextmanager
def open_farm(workers, *worker_flags):
    with open_lab() as lab:
        yield Farm(lab, workers, *worker_flags)


def optuna_study(url, name):
    storage = JournalStorage(JournalRedisBackend(url, prefix=name))
    sampler = optuna.samplers.RandomSampler()
    return optuna.create_study(storage=storage, study_name=name, sampler=sampler, load_if_exists=True)


def optuna_work(url, name, trials):
    def objective(trial):
        config = {key: trial.suggest_int(key, values[0], values[-1]) for key, values in PARAMETERS.items()}
        return time_of(config["a"], config["b"])

    optuna_study(url, name).optimize(objective, n_trials=trials)


def optuna_rate(url, name, processes, trials=1000):
    study = optuna_study(url, name)
    with multiprocessing.get_context("fork").Pool(processes) as pool:
        began = time.monotonic()
        pool.starmap(optuna_work, [(url, name, trials // processes)] * processes)
        seconds = time.monotonic() - began
    return len(study.trials) / seconds


def rate(verdicts):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    trials, ratios = 30_000, []
    with open_farm(32) as farm:
        for turn in range(3):
            began = time.monotonic()
            ended, done, _ = farm.follow(farm.submit(trials, seed=turn), 0.1)[-1]
            ours = done / (ended - began)
            theirs = {count: optuna_rate(farm.url, f"study{turn}-{count}", count) for count in (1, 2, 4, 8)}
            by_count = ", ".join(f"{figure:.0f} with {count}" for count, figure in theirs.items())
            print(f"trials a second: tunefarm {ours:.0f}; Optuna {optuna.__version__} {by_count} processes", flush=True)
            ratios.append(ours / max(theirs.values()))
    ratio = statistics.median(ratios)
    verdicts.add(ratio >= 10, f"instant trials: {ratio:.1f}x Optuna's best, the median of three turns (target 10x)")


def fleet(verdicts):
    workers, trials = 1000, 150_000
    with open_farm(workers, "--replay-delay", 1, "--compilers", 0) as farm:
        began, cpu_before = time.monotonic(), farm.cpu_seconds("coordinator")
        samples = farm.follow(farm.submit(trials), 0.5)
        ended, done, _ = next(sample for sample in samples if sample[1] == samples[-1][1])
        busy = done / workers / (ended - began)
        cores = (farm.cpu_seconds("coordinator") - cpu_before) / (ended - began)
        print(f"the coordinator took {cores:.2f} cores and {farm.peak_mib('coordinator'):.0f} MiB")
    verdicts.add(busy >= 0.95, f"{workers} workers, {done} trials of 1 s: {busy:.1%} busy until the last (target 95%)")


def million(verdicts):
    """The machine's pace drifts over minutes, so the last tenth takes turns with the first tenth of a new farm."""
    trials, tenth = 1_000_000, 100_000
    with open_farm(32) as old, open_farm(32) as new:
        campaign = old.submit(trials)
        samples = [old.done(campaign)]
        while samples[-1][1] < trials - tenth:
            time.sleep(0.5)
            samples.append(old.done(campaign))
        old.control("pause", campaign)
        young = new.submit(trials)
        new.control("pause", young)
        last, first = [], []
        while turn := old.take_turn(campaign, trials):
            last.append(turn)
            first.append(new.take_turn(young, trials))
        ended = old.follow(campaign, 0.5)[-1]
        peak = old.peak_mib("coordinator")
        stored = redis.Redis.from_url(old.url).info("memory")["used_memory"] / MIB
    tenths = [[sample for sample in samples if sample[1] // tenth == number] for number in range(9)]
    rates = [(inside[-1][1] - inside[0][1]) / (inside[-1][0] - inside[0][0]) for inside in tenths]
    last_rate, first_rate = (sum(done for done, _ in turns) / sum(s for _, s in turns) for turns in (last, first))
    by_tenth = " ".join(f"{each:.0f}" for each in [*rates, last_rate])
    print(f"trials a second in each tenth: {by_tenth}; in the new farm's first: {first_rate:.0f}")
    print(f"Redis holds {stored:.0f} MiB")
    verdicts.add(peak < 500, f"{ended[1]} trials: the coordinator's peak is {peak:.0f} MiB (target under 500)")
    ratio = last_rate / first_rate
    verdicts.add(ratio >= 0.9, f"the last tenth runs at {ratio:.2f}x a first, in turns (target 1, within 0.1)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rate, fleet, million)}
    if not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    results = Verdicts()
    for name in sys.argv[1:] or parts:
        parts[name](results)
    sys.exit(results.exit_code)
