"""How soon a large campaign's page opens, and what an open page costs the tuning."""

import argparse
import itertools
import json
import math
import os
import random
import re
import signal
import statistics
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import redis
from harness import Verdicts, json_of, output_of
from lab import load_schema, open_lab, wait_until
from playwright.sync_api import sync_playwright
from scipy import stats

CORES = len(os.sched_getaffinity(0))
OPENINGS = 10
ALONE_SECONDS = 90
TURNS_A_ROUND = 20
LAG_SECONDS = 0.25  # trials that the browser delayed end after it is frozen
WHOLE_PAGE_PIXELS = 3000  # so that every chart and table is painted
# It looks at every frame. Playwright's own waiting pauses for up to half a second between looks.
UNTIL_PAINTED = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  while (!document.querySelector("body[data-drawn] #trials tbody tr")) {
    if (performance.now() > 60000) throw new Error("the page was never drawn");
    await frame();
  }
  await frame();
  await frame();
}"""


def write_recording(path, trials):
    """Eight parameters, seven samples a trial, and one failure in twenty."""
    draws = random.Random(trials)
    names = [f"P{index}" for index in range(8)]
    space = list(itertools.product([1, 2, 4, 8, 16], repeat=len(names)))
    entries = {}
    for values in draws.sample(space, trials):
        time_ms = math.prod(1 + abs(math.log2(value) - 2) / (index + 2) for index, value in enumerate(values))
        samples = [time_ms * draws.uniform(1, 1.05) for _ in range(7)]
        result = {"time": samples[0], "times": samples} if draws.random() > 0.05 else {"time": "RuntimeFailedConfig"}
        entries[",".join(map(str, values))] = dict(zip(names, values)) | result
    header = {"device_name": "NVIDIA A100", "kernel_name": f"made-up-{trials}", "tune_params_keys": names}
    path.write_text(json.dumps(header | {"cache": entries}))
    return f"--device=replay:{path}"


def start_coordinator(lab, store):
    (lab.work / "coordinator.log").write_text("")
    lab.start("coordinator", lab.tunefarm, "coordinator", store, "--listen=127.0.0.1:0", "--http=127.0.0.1:0")
    wait_until(lambda: "active at" in lab.text("coordinator.log"), "the coordinator")
    site = re.search(r"http://\S+", lab.text("coordinator.log"))[0]
    urllib.request.urlopen(site + "healthz").close()  # so that no opening pays for its start
    return site


def open_page(browser, url, height=1000):
    """The page, and the seconds from asking for it until its charts and tables are drawn."""
    page = browser.new_page(viewport={"width": 1400, "height": height})
    start = time.monotonic()
    page.goto(url)
    page.evaluate(UNTIL_PAINTED)
    return page, time.monotonic() - start


def time_openings(lab, store, browser, verdicts):
    campaigns = {}
    for trials in (1_000, 100_000):
        device = write_recording(lab.work / f"{trials}.json", trials)
        campaigns[trials] = output_of(lab.tunefarm, "submit", device, store, "--strategy=exhaustive").strip()
        lab.start("worker", lab.tunefarm, "worker", device, store, "--workers=16")

        def has_finished():
            time.sleep(1)
            return (
                json_of(lab.tunefarm, "status", campaigns[trials], store, "--json")["campaigns"][0]["state"]
                == "finished"
            )

        wait_until(has_finished, "the trials", 900)
        lab.kill("worker")
    seconds = {(trials, when): [] for trials in campaigns for when in ("first", "again")}
    for opening in range(OPENINGS):
        lab.kill("coordinator")
        site = start_coordinator(lab, store)
        for trials, when in itertools.product(sorted(campaigns, reverse=opening % 2 == 0), ("first", "again")):
            page, took = open_page(browser, f"{site}#/campaign/{campaigns[trials]}")
            seconds[trials, when].append(took)
            page.close()
    for when, what in (("first", "on a coordinator that has not read it yet"), ("again", "a second time")):
        small, large = (statistics.median(seconds[trials, when]) for trials in campaigns)
        text = f"100,000 trials open in {large / small:.2f}x the time of 1,000, {what} (target 3x)"
        text += f": {large:.2f} s, {small:.2f} s"
        verdicts.add(large <= 3 * small, text)
    return site


def fields_of(stat):
    """Those of /proc's stat file, from the state on."""
    return stat.read_text().rpartition(") ")[2].split()


def dashboard_clock(browser_processes, coordinator):
    """Reads the processor seconds of the browser, and of the coordinator's threads that give way to the tuning."""
    threads = [stat for stat in Path(f"/proc/{coordinator}/task").glob("*/stat") if int(fields_of(stat)[16]) > 0]
    assert threads
    files = threads + [Path(f"/proc/{process}/stat") for process in browser_processes]
    return lambda: sum(int(ticks) for stat in files for ticks in fields_of(stat)[11:13]) / os.sysconf("SC_CLK_TCK")


def trials_in_chart(page):
    return page.evaluate("Chart.getChart('best-by-trials').data.datasets[0].data.at(-1).x")


def start_tuning(lab, store):
    """A campaign of real kernels that keeps all cores busy."""
    lab.start("worker", lab.tunefarm, "worker", "--device=opencl", store, f"--workers={CORES}")
    wait_until(lambda: lab.text("worker.log").count("opencl:0: working for") == CORES, "the workers")
    problem = lab.work / "steady.toml"
    (lab.work / "steady.cl").write_text("__kernel void k(__global int* out) { out[get_global_id(0)] = A * 1000 + B; }")
    problem.write_text(
        'source = "steady.cl"\n[parameters]\nA = "range(1000)"\nB = "range(1000)"\n[arguments]\n'
        'out = { type = "int32", count = 1048576, access = "write" }\n'
        '[[launch]]\nkernel = "k"\narguments = ["out"]\nglobal = [1048576]\nlocal = [64]\n'
    )
    return output_of(lab.tunefarm, "submit", problem, store, "--no-verify", "--strategy=random", "--time=24h").strip()


class CampaignLog:
    """Read straight from Redis, so that a look at it starts no process."""

    def __init__(self, lab, campaign):
        self.schema = load_schema(lab.work)
        self.redis = redis.Redis(unix_socket_path=str(next((lab.work / "store").rglob("redis.sock"))))
        wait_until(lambda: self.redis.keys(f"tunefarm:log:{campaign}:*"), "the first trial")
        (self.key,) = self.redis.keys(f"tunefarm:log:{campaign}:*")
        self.trials, self.counts = set(), [0]

    def length(self):
        return self.redis.llen(self.key)

    def trials_at(self, length):
        """Repeats and other events do not count."""
        if length >= len(self.counts):
            for entry in map(self.schema.LogEntry.FromString, self.redis.lrange(self.key, len(self.counts) - 1, -1)):
                if entry.HasField("measured"):
                    self.trials.add(entry.measured.trial)
                self.counts.append(len(self.trials))
        return self.counts[length]


def processes_of(browser):
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return [process["id"] for process in processes]


@contextmanager
def frozen(processes):
    (group,) = {os.getpgid(process) for process in processes}
    assert group != os.getpgid(0)
    os.killpg(group, signal.SIGSTOP)
    try:
        yield
    finally:
        os.killpg(group, signal.SIGCONT)


def take_turns(processes, meters):
    """Readings of the meters: at the start, at both ends of each freeze, and at the end.

    The browser runs on both sides of each freeze, which cancels drift. A shared machine's speed wanders too much for
    longer turns. A page's timers go on while it is frozen, so all of its work falls into the time that it runs.
    """
    readings = [meters()]
    for _ in range(TURNS_A_ROUND):
        time.sleep(random.uniform(0.8, 1.2))
        with frozen(processes):
            time.sleep(LAG_SECONDS)
            readings.append(meters())
            time.sleep(1)
            readings.append(meters())
        time.sleep(1)
    return [*readings, meters()]


def time_tuning(lab, store, browser, site, options, verdicts):
    campaign = start_tuning(lab, store)
    log = CampaignLog(lab, campaign)
    pages = [open_page(browser, f"{site}#/campaign/{campaign}", WHOLE_PAGE_PIXELS)[0] for _ in range(options.pages)]
    processes = processes_of(browser)
    dashboard_seconds = dashboard_clock(processes, lab.processes["coordinator"].pid)

    def meters():
        return time.monotonic(), log.length(), dashboard_seconds() / CORES

    def moves_between(readings):
        return np.diff([(seconds, log.trials_at(length), taken) for seconds, length, taken in readings], axis=0)

    def moves_when_left_alone():
        before = meters()
        time.sleep(ALONE_SECONDS)
        return moves_between([before, meters()])[0]

    def per_second(moves):
        """Trials, and the dashboard's share of the cores."""
        return moves[1:] / moves[0]

    random.seed(0)
    alone = moves_when_left_alone()
    rounds, losses, kept_up = [], [], []
    for number in range(1, options.rounds + 1):
        charted = [trials_in_chart(page) for page in pages]
        turns = moves_between(take_turns(processes, meters))
        rounds.append((turns[0::2].sum(axis=0), turns[1::2].sum(axis=0)))
        for page, formerly in zip(pages, charted):
            kept_up.append(trials_in_chart(page) > formerly and page.locator(".banner").is_hidden())
        beside, without = (per_second(moves)[0] for moves in rounds[-1])
        losses.append(without / beside - 1)
        print(f"round {number}: {without:.2f} trials a second frozen, {beside:.2f} running", file=sys.stderr)
    _, share = per_second(alone + moves_when_left_alone())
    (_, running_share), (rate, frozen_share) = (per_second(moves) for moves in np.sum(rounds, axis=0))

    loss, error = statistics.mean(losses), stats.t.ppf(0.975, len(losses) - 1) * stats.sem(losses)
    text = f"an open dashboard slows tuning by {loss:.2%} ± {error:.2%} (target: the interval under 2%)"
    verdicts.add(loss + error < 0.02, f"{text}, from {rate:.1f} trials a second")
    verdicts.add(share < 0.02, f"left alone, browser and server take {share:.2%} of {CORES} cores")
    text = f"freezing takes away no less than that: they take {running_share:.2%} running, {frozen_share:.2%} frozen"
    verdicts.add(running_share - frozen_share >= share, text)
    verdicts.add(all(kept_up), f"the chart had grown, with no error shown, at {sum(kept_up)} of {len(kept_up)} looks")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60, help="of about a minute; under 2 only times the opening")
    parser.add_argument(
        "--pages", type=int, choices=range(1, 11), default=1, help="ten show that the method sees a cost"
    )
    options = parser.parse_args()
    verdicts = Verdicts()
    with open_lab() as lab, sync_playwright() as playwright:
        store = f"--data-dir={lab.work / 'store'}"
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium-headless-shell")
        start_coordinator(lab, store)
        site = time_openings(lab, store, browser, verdicts)
        if options.rounds > 1:
            time_tuning(lab, store, browser, site, options, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
