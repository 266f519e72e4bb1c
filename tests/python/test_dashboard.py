import base64
import json
import re
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from conftest import TUNEFARM, eventually
from playwright.sync_api import expect, sync_playwright

NASTY = "<script>document.title='</script>&\"\\"
expect.set_options(timeout=120_000)


def run(*words, code=0):
    done = subprocess.run([TUNEFARM, *words], capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def record(file, model, best_a, name="toy", scale=1):
    """10 x 10 x 2 configurations, in which `a` matters most and `c` not at all; b=9 fails."""
    entries = {}
    for a, b, c in ((a, b, c) for a in range(10) for b in range(10) for c in ("x", "y")):
        time = "RuntimeFailedConfig" if b == 9 else scale * (1 + abs(a - best_a) + b / 10)
        entries[f"{a},{b},{c}"] = {"a": a, "b": b, "c": c, "time": time, "compile_time": 100}
    header = {"device_name": model, "kernel_name": name, "problem_size": 64, "tune_params_keys": ["a", "b", "c"]}
    Path(file).write_text(json.dumps(header | {"cache": entries}))
    return f"--device=replay:{file}"


def tune(*devices):
    return json.loads(run("tune", *devices, "--strategy=exhaustive", "--json"))["campaign"]


def fetch(url, method="GET", **headers):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            urllib.request.Request(url, headers=headers, method=method)
        ) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


@pytest.fixture
def site(start):
    log = start("active at", "coordinator", "--listen=127.0.0.1:0", "--http=127.0.0.1:0")
    return re.search(r"http://\S+", log.read_text())[0]


@pytest.fixture
def page():
    """Nothing may go wrong in it, and it may ask for nothing but its own server or file."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium-headless-shell")
        page = browser.new_page()
        troubles, origins = [], set()
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda request: origins.add(re.match("file:|[^/]*//[^/]*", request.url)[0]))
        yield page
        assert page.locator(".banner").is_hidden()
        browser.close()
    assert not troubles
    assert len(origins) == 1 and re.match(r"file:|http://127\.0\.0\.1:", origins.pop())


def trials_in_chart(page):
    return page.evaluate("Chart.getChart('best-by-trials')?.data.datasets[0]?.data.at(-1)?.x ?? 0")


def test_a_running_campaigns_chart_grows(start, site, page):
    device = record("a100.json", "NVIDIA A100", 7)
    start("working for", "worker", device, "--replay-delay=15", "--name=rack")
    run("submit", device, "--strategy=random")
    page.goto(site)
    expect(page.locator("#workers")).to_contain_text(re.compile("rack.*NVIDIA A100.*healthy.*busy.*toy measures a="))
    page.locator("#campaigns").get_by_text("toy").hover()
    with page.expect_response("**/campaigns?*", timeout=120_000) as refresh:
        page.mouse.down()
    refresh.value.finished()
    page.mouse.up()  # a click outlasts a refresh
    first = eventually(lambda: trials_in_chart(page))
    page.evaluate("window.isTheSame = true")
    eventually(lambda: trials_in_chart(page) > first)
    assert page.evaluate("window.isTheSame")


@pytest.mark.parametrize("is_live", [True, False])
def test_a_heat_map_of_many_values_leaves_none_out(site, page, sandbox, is_live):
    run_words = ["echo", "{'{'}\"time_ms\": {100 - a + b}}"]
    values = [7 * at % 23 for at in range(23)]
    Path("long.toml").write_text(f"[parameters]\na = {values}\nb = [0, 1]\n[command]\nrun = {json.dumps(run_words)}")
    campaign = tune("long.toml", "--allow-commands", "--no-verify")
    run("report", campaign, "--output=report.html")
    page.goto(f"{site}#/campaign/{campaign}" if is_live else (sandbox / "report.html").as_uri())
    labels = [*(f"{a} … {a + 1}" for a in range(0, 22, 2)), "22"]
    bests = [*(str(99 - a) for a in range(0, 22, 2)), "78"]
    expect(page.locator("#heat-map thead th")).to_have_text(["", *labels])
    expect(page.locator("#heat-map tbody tr:first-child td")).to_have_text(bests)
    page.get_by_label("across").select_option("b")
    expect(page.locator("#heat-map tbody th")).to_have_text(labels)
    expect(page.locator("#heat-map tbody td:nth-child(2)")).to_have_text(bests)
    expect(page.locator("#heat-map tbody td").first).to_have_attribute("title", "2 trials")


def at_once(page, *steps):
    """Each step is a selector and the option to choose, or None to click. No refresh can end between them."""
    script = """(steps) => steps.forEach(([selector, option]) => {
      const control = document.querySelector(selector);
      if (option === null) return control.click();
      control.value = option;
      control.dispatchEvent(new Event("change"));
    })"""
    page.evaluate(script, [list(step) for step in steps])


@pytest.mark.parametrize("is_live", [True, False])
def test_no_choice_is_lost_while_the_page_refreshes(site, page, sandbox, is_live):
    campaign = tune(record("a100.json", "NVIDIA A100", 7), record("k40.json", "NVIDIA Tesla K40m", 2))
    run("report", campaign, "--output=report.html")
    page.goto(f"{site}#/campaign/{campaign}" if is_live else (sandbox / "report.html").as_uri())
    across, down = (f"section:has(#heat-map) label:nth-child({place}) select" for place in (1, 2))
    previous, following = (f"#trials .controls button:nth-child({place})" for place in (1, 2))
    numbers = [str(number) for number in range(10)]
    expect(page.locator("#heat-map tbody th")).to_have_text(numbers)

    at_once(page, (across, "c"), (down, "a"))
    expect(page.locator("#heat-map thead th")).to_have_text(["", "x", "y"])
    expect(page.locator("#heat-map tbody td:nth-child(2)")).to_have_text(list("8765432123"))
    page.locator(across).press("Home")
    expect(page.locator("#heat-map tbody th")).to_have_text(["x", "y"])
    expect(page.locator(down)).to_have_value("c")
    expect(page.locator(across)).to_be_focused()

    at_once(page, *[(following, None)] * 4, (previous, None))
    expect(page.locator("#trials .controls")).to_contain_text("76 to 100 of 200")
    at_once(page, *[(following, None)] * 9)
    expect(page.locator("#trials .controls")).to_contain_text("176 to 200 of 200")
    at_once(page, ("#trials th button", None), (following, None))
    expect(page.locator("#trials tbody td").first).to_have_text("25")
    at_once(page, ("#failures td.number button", None), (following, None))
    expect(page.locator("#trials tbody .badge")).to_have_text(["launch_error"] * 20)

    other_run = page.get_by_label("In depth").locator("option").last.get_attribute("value")
    at_once(page, ("main > label:last-of-type select", other_run), ("#failures td.number button", None))
    expect(page.locator("#heat-map td").first).to_have_text("3")
    expect(page.locator("#trials .controls")).to_contain_text("1 to 25 of 200")
    at_once(page, *[("#failures button", None)] * 2)
    page.get_by_text("Close").click()


def test_the_views_of_a_whole_search_wait_for_growth_a_pause_or_a_choice(site, page):
    campaign = tune(record("a100.json", "NVIDIA A100", 7))
    growing = {"trials": 100_000, "step": 1}

    def grow(route):
        summary = route.fetch().json()
        growing["trials"] += growing["step"]
        summary["trials"] = summary["spread"][0]["trials"] = growing["trials"]
        route.fulfill(json=summary)

    def trials_in_spread():
        return page.evaluate("Chart.getChart('spread-of-times')?.data.datasets[0].data[0]")

    page.route(re.compile(r"/runs/[^/]+$"), grow)
    page.goto(f"{site}#/campaign/{campaign}")
    expect(page.locator("#results")).not_to_contain_text("100,001")
    expect(page.locator("#results")).to_contain_text("100,0")
    assert trials_in_spread() == 100_001
    page.get_by_label("across").select_option("c")
    expect(page.locator("#heat-map thead th")).to_have_text(["", "x", "y"])
    growing["trials"] = 106_000
    page.locator("#trials th button").first.click()
    eventually(lambda: trials_in_spread() > 106_000)
    growing.update(trials=107_000, step=0)
    page.locator("#trials th button").first.click()
    eventually(lambda: trials_in_spread() == 107_000)


def test_each_size_can_be_chosen(site, page):
    problem = (
        '[parameters]\nN = [1, 2]\n[sizes]\nn = [3, 5]\n[command]\nrun = ["echo", "{\'{\'}\\"time_ms\\": {N * n}}"]'
    )
    Path("sized.toml").write_text(problem)
    page.goto(f"{site}#/campaign/{tune('sized.toml', '--allow-commands', '--no-verify')}")
    page.get_by_label("size").select_option("n=3")
    expect(page.locator("#results")).to_contain_text("3 ms")
    page.get_by_label("size").press("ArrowDown")
    expect(page.locator("#results")).to_contain_text("5 ms")
    expect(page.get_by_label("size")).to_be_focused()


def test_a_page_that_was_left_draws_nothing(site, page):
    campaign = tune(record("a100.json", "NVIDIA A100", 7))
    held = []
    page.route(f"**/campaigns/{campaign}?*", lambda route: held.append(route))
    page.goto(f"{site}#/campaign/{campaign}")
    page.get_by_role("link", name="Fleet").click()
    expect(page.locator("#campaigns")).to_contain_text("toy")
    with page.expect_request("**/workers?*", timeout=120_000):
        held[0].continue_()
    assert page.title() == "tunefarm"


def test_a_list_that_shrinks_shows_its_last_page(site, page):
    device = record("a100.json", "NVIDIA A100", 7)
    for seed in range(21):
        run("tune", device, "--strategy=random", "--budget=2", f"--seed={seed}")
    page.goto(site)
    page.get_by_text("Next").click()
    expect(page.locator("#campaigns")).to_contain_text("21 to 21 of 21")
    run("prune", "--campaign", page.locator("#campaigns code").inner_text())
    expect(page.locator("#campaigns tbody tr")).to_have_count(20)


def test_a_failure_leads_to_its_log_and_all_text_stays_text(site, page):
    script = 'test "$0" = 1 || { echo "<img src=//elsewhere/$0> is an error" >&2; exit 1; }'
    command = {"build": ["sh", "-c", script.replace("{", "{'{'}"), "{N}"], "run": ["echo", "{'{'}\"time_ms\": 2}"]}
    lines = [f"name = {json.dumps(NASTY)}", "[parameters]", "N = [1, 2, 3]", 'TAG = ["<b>", "</script>"]', "[command]"]
    Path("nasty.toml").write_text("\n".join(lines + [f"{key} = {json.dumps(words)}" for key, words in command.items()]))
    tune("nasty.toml", "--allow-commands", "--no-verify")
    page.goto(site)
    page.get_by_text(NASTY).click()
    expect(page.locator("h1")).to_contain_text(NASTY)
    expect(page.locator("#failures tbody tr")).to_have_count(1)
    page.locator("#failures").get_by_text("<img src=//elsewhere/2>").click()
    expect(page.locator("#log")).to_contain_text("sh ended with exit code 1\n<img src=//elsewhere/2> is an error")
    page.get_by_text("Close").click()
    page.get_by_role("link", name="Profiles").click()
    page.locator("#profiles").get_by_text(NASTY).click()
    expect(page.locator("#profiles")).to_contain_text("N=1 TAG=<")
    assert page.locator("main img, main b, main script").count() == 0


def test_a_report_works_by_itself(page, sandbox):
    tune(record("a100.json", "NVIDIA A100", 7, NASTY), record("k40.json", "NVIDIA Tesla K40m", 2, NASTY))
    run("report", NASTY, "--output=report.html")
    page.goto((sandbox / "report.html").as_uri())
    expect(page.locator("h1")).to_contain_text(NASTY)
    first_row = page.locator("#trials tbody tr").first
    expect(first_row).to_have_text("140ok1 ms70x")
    page.get_by_label("In depth").select_option(index=1)
    expect(first_row).to_have_text("40ok1 ms20x")
    page.locator("#trials").get_by_role("button", name="time").click()
    expect(first_row).to_contain_text("8.8 ms")
    expect(page.locator("#heat-map tbody tr").last).to_have_text("9" + "×" * 10)
    page.locator("#failures tbody button").first.click()
    expect(page.locator("#log")).not_to_be_empty()
    page.get_by_text("Close").click()
    page.get_by_text("Dark").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_the_api(site):
    def get(route, status=200):
        code, text = fetch(f"{site}api/v1/{route}")
        assert code == status, text
        return json.loads(text)

    devices = [record("a100.json", "NVIDIA A100", 7), record("k40.json", "NVIDIA Tesla K40m", 2)]
    campaign = tune(*devices)
    (listed,) = get("campaigns")["items"]
    route = f"campaigns/{campaign}/runs/{listed['runs'][0]['run']}"
    summary = get(route)
    assert (summary["trials"], summary["failed"], sum(each["trials"] for each in summary["spread"])) == (200, 20, 180)
    a, b, c = (each["importance"] for each in summary["parameters"])
    assert a > 0.9 > 0.1 > b >= c == 0
    assert summary["by_trials"] == [[1 + 20 * a, 8 - a] for a in range(8)] + [[200, 1]]
    pages = [get(f"{route}/trials?sort=-config.a&limit=150&offset={offset}")["items"] for offset in (0, 150, 300)]
    assert [trial["config"]["a"] for page in pages for trial in page] == sorted(list(range(10)) * 20, reverse=True)
    assert get(f"{route}/trials?cause=0")["total"] == 20
    assert get(f"{route}/trials/18")["status"] == "launch_error"
    assert {"x": 7, "y": "y", "best": 1, "trials": 10} in get(f"{route}/heat-map?x=a&y=c")["cells"]
    assert {"x": 4, "y": "y", "best": 1, "trials": 40} in get(f"{route}/heat-map?x=a&y=c&x_group=4")["cells"]
    get(f"{route}/heat-map?x=a&y=c&y_group=0", 400)
    (matrix,) = get("portability?problem=toy")["sizes"]
    assert [[cost["slowdown"] for cost in winner["on"]] for winner in matrix["winners"]] == [[1, 6], [6, 1]]
    assert get("profiles?limit=1")["total"] == 2

    run("import", "a100.json")
    answer = get("best?problem=toy&model=NVIDIA%20A100")
    assert answer == json.loads(run("best", "toy", "--model=NVIDIA A100", "--explain", "--json"))
    for bad in ("campaigns?limit=1001", "workers?offest=1", f"{route}/trials?sort=x", "best?problem=toy"):
        get(bad, 400)
    for missing in ("campaigns/none", f"{route}/trials/200", "best?problem=a100.json&model=A100", "nothing"):
        get(missing, 404)


def test_metrics_and_a_waiting_campaign(start, site):
    device = record("a100.json", "NVIDIA A100", 7, NASTY)
    campaign = run("submit", device).strip()
    start("working for", "worker", record("k40.json", 'K40 "old"', 2))
    lines = eventually(lambda: "tunefarm_workers{" in (text := fetch(site + "metrics")[1]) and text).splitlines()
    assert 'tunefarm_workers{model="K40 \\"old\\"",backend="replay",state="idle"} 1' in lines
    assert 'tunefarm_campaigns{state="running"} 1' in lines
    assert any(line.startswith(f'tunefarm_trials{{campaign="{campaign}",problem={json.dumps(NASTY)}') for line in lines)


def test_it_checks_the_host_and_only_reads(site):
    assert fetch(site + "healthz") == (200, "ok\n")
    assert fetch(site, Host="localhost:9")[0] == 200
    for host in ("rebound.example", "127.0.0.1.example", "192.0.2.1"):
        assert fetch(site + "api/v1/workers", Host=host)[0] == 403
    assert fetch(site + "api/v1/campaigns", "DELETE")[0] == 405
    run("coordinator", "--listen=127.0.0.1:0", f"--http={site[7:-1]}", code=1)


def test_a_token_is_needed_where_one_is_given(start):
    token = "correct-horse-battery"
    Path("token").write_text(f"\ufeff{token}\r\n")
    flags = ["--listen=127.0.0.1:0", "--http=:0", "--http-token-file=token", "--http-host=Farm"]
    site = re.search(r"http://\S+", start("active at", "coordinator", *flags).read_text())[0]
    basic = "Basic " + base64.b64encode(f"tunefarm:{token}".encode()).decode()
    codes = [
        fetch(site + "metrics", Host="farm", Authorization=each)[0]
        for each in ("", f"Bearer {token}x", f"Bearer {token}", basic)
    ]
    assert codes == [401, 401, 200, 200]
    assert fetch(site + "healthz")[0] == 200


def test_another_address_gets_a_token_by_itself(sandbox):
    script = f"""ip link set lo up; {TUNEFARM} coordinator --http 0.0.0.0:7412 2>log & trap 'kill $!' EXIT
      until grep -q 'active at' log; do sleep 0.05; done
      for token in wrong "$(cat tunefarm/keys/http.token)"; do
        exec 3<>/dev/tcp/127.0.0.1/7412
        printf 'GET / HTTP/1.1\\r\\nHost: 192.0.2.1\\r\\nAuthorization: Bearer %s\\r\\n\\r\\n' "$token" >&3; head -1 <&3
      done"""
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"]).returncode != 0:
        pytest.skip("it needs a network name space")
    done = subprocess.run(
        ["unshare", "--map-root-user", "--net", "bash", "-c", script], capture_output=True, text=True, timeout=120
    )
    assert re.findall(r" (\d+) ", done.stdout) == ["401", "200"]


def test_compare():
    def verdicts(*words, code):
        return [change["verdict"] for change in json.loads(run("compare", *words, "--json", code=code))["changes"]]

    before = tune(record("a100.json", "NVIDIA A100", 7), record("k40.json", "NVIDIA Tesla K40m", 2))
    run("export", "--output=before.json")
    tune(record("a100.json", "NVIDIA A100", 3, scale=1.2), record("k40.json", "NVIDIA Tesla K40m", 2, scale=1.03))
    assert verdicts(before[:6], "toy", code=1) == verdicts("before.json", "toy", code=1) == ["slower", "same"]
    assert verdicts("toy", before, "--threshold=2%", code=0) == ["faster", "faster"]
    assert tune(record("a100.json", "NVIDIA A100", 7), "--device=replay:k40.json") != before
    assert tune(record("a100.json", "NVIDIA A100", 7), record("k40.json", "NVIDIA Tesla K40m", 2)) == before
    assert verdicts("before.json", "toy", "--threshold=0", code=0) == ["same", "same"], "the one that was carried on"
    tune(record("other.json", "AMD Instinct MI250X", 1))
    run("compare", before, "toy", code=2)
    run("compare", before, "missing.json", code=2)
