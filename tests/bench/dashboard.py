"""How soon a large campaign's page opens, and what an open page costs the tuning."""

import argparse
import itertools
import json
import math
import os
import random
import re
import statistics
import sys
import time
import urllib.request
from pathlib import Path

from harness import Verdicts, json_of, output_of
from lab import open_lab, wait_until
from playwright.sync_api import sync_playwright
from scipy import stats

CORES = len(os.sched_getaffinity(0))
OPENINGS = 10
LONE_PAGE_SECONDS = 150
CLOSING_SECONDS = 3  # which must not count against the closed half of a turn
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


def processor_seconds_of_dashboard(coordinator):
    """Of every browser process, and of the coordinator's threads that give way to the tuning."""
    ticks = 0
    for file in [*Path("/proc").glob("[0-9]*/stat"), *Path(f"/proc/{coordinator}/task").glob("*/stat")]:
        try:
            name, _, rest = file.read_text().rpartition(") ")
        except OSError:
            continue
        fields = rest.split()
        if "(chromium" in name or ("task" in file.parts and int(fields[16]) > 0):
            ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")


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


def time_tuning(lab, store, browser, site, options, verdicts):
    """In each turn the pages are closed, open, open and closed, which cancels drift.

    One page costs less than a shared machine's speed wanders, so several are opened. Their cost is divided by the
    number of lone pages that would take as much of the processor, as pages in a crowd refresh more rarely.
    A lone page is watched before and after, as the campaign grows, and the costlier one counts.
    """
    campaign = start_tuning(lab, store)

    def rate():
        def done():
            status = json_of(lab.tunefarm, "status", campaign, store, "--json")
            return status["campaigns"][0]["results"][0]["done"], time.monotonic()

        first, start = done()
        time.sleep(options.seconds)
        last, end = done()
        return (last - first) / (end - start)

    def dashboard_seconds():
        return processor_seconds_of_dashboard(lab.processes["coordinator"].pid)

    kept_up = []

    def beside_pages(count, measure):
        """What `measure` returns, and the dashboard's share of the processor meanwhile."""
        pages = [open_page(browser, f"{site}#/campaign/{campaign}", WHOLE_PAGE_PIXELS)[0] for _ in range(count)]
        charted = [trials_in_chart(page) for page in pages]
        before, start = dashboard_seconds(), time.monotonic()
        measured = measure()
        share = (dashboard_seconds() - before) / ((time.monotonic() - start) * CORES)
        for page, at_first in zip(pages, charted):
            kept_up.append(trials_in_chart(page) > at_first and page.locator(".banner").is_hidden())
            page.close()
        time.sleep(CLOSING_SECONDS)
        return measured, share

    def share_of_lone_page():
        share = beside_pages(1, lambda: time.sleep(LONE_PAGE_SECONDS))[1]
        print(f"a lone page takes {share:.2%} of the processor", file=sys.stderr)
        return share

    time.sleep(5)
    lone_share = share_of_lone_page()
    closed, opened, shares = [], [], []
    for turn in range(1, options.turns + 1):
        earlier = rate()
        beside, share = beside_pages(options.pages, lambda: (rate() + rate()) / 2)
        opened.append(beside)
        shares.append(share)
        closed.append((earlier + rate()) / 2)
        print(f"turn {turn}: {closed[-1]:.2f} trials a second closed, {opened[-1]:.2f} open", file=sys.stderr)
    lone_share = max(lone_share, share_of_lone_page())
    losses = [(without - beside) / statistics.mean(opened) for without, beside in zip(closed, opened)]
    loss, error = statistics.mean(losses), stats.t.ppf(0.975, len(losses) - 1) * stats.sem(losses)
    load = max(1, min(options.pages, statistics.mean(shares) / lone_share))
    text = f"an open dashboard slows tuning by {loss / load:.2%} ± {error / load:.2%} (target: the interval under 2%)"
    text += f": {options.pages} pages, with the load of {load:.1f} lone ones, slow it by {loss:.2%} ± {error:.2%}"
    verdicts.add((loss + error) / load < 0.02, f"{text}, from {statistics.mean(closed):.1f} trials a second")
    verdicts.add(all(kept_up), f"the chart grew in {sum(kept_up)} of {len(kept_up)} open pages")
    verdicts.add(lone_share < 0.02, f"for one page, browser and server take {lone_share:.2%} of {CORES} cores")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--turns", type=int, default=30, help="one scatters by about 10%%; under 2 only times the opening"
    )
    parser.add_argument("--seconds", type=float, default=11, help="of a quarter turn; a page may wait for 20")
    parser.add_argument("--pages", type=int, default=10, help="that are open at once")
    options = parser.parse_args()
    verdicts = Verdicts()
    with open_lab() as lab, sync_playwright() as playwright:
        store = f"--data-dir={lab.work / 'store'}"
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium-headless-shell")
        start_coordinator(lab, store)
        site = time_openings(lab, store, browser, verdicts)
        if options.turns > 1:
            time_tuning(lab, store, browser, site, options, verdicts)
    return verdicts.exit_code


if __name__ == "__main__":
    sys.exit(main())
