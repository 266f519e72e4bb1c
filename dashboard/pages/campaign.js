// A campaign: all device classes at one size, and then one of them in depth.

function resultRow(summary, live) {
  const best = summary.finalists[0] ?? summary.leader;
  // Only a module's parameters have colons in their names. Its first trial is not what XLA would run.
  const isModule = summary.parameters.some(({ name }) => name.includes(":"));
  const baseline = isModule ? null : summary.default_score;
  const hasEnded = summary.finalists.length > 0 || (summary.trials > 0 && !best);
  return [
    deviceLabel(summary.device),
    badge(live?.state ?? (hasEnded ? (best ? "finished" : "every variant failed") : "unfinished")),
    progressOf({ done: summary.trials, planned: live?.planned, finished: live?.finished }),
    count(summary.failed),
    best && summary.objective !== "time_ms" ? `${summary.objective} = ${digits(best.score)}` : milliseconds(best?.time_ms),
    best && baseline ? `${(baseline / best.score).toFixed(2)}x` : "",
    best && make("code", { class: "wide" }, settings(best.config)),
  ];
}

function finalistsOf({ finalists, settled, verified, checked, cut_short_after: trials, device }, open) {
  const differing = (config) => Object.entries(config).filter(([name, value]) => value !== finalists[0].config[name]);
  const labelOf = ({ number, tie }, place) => {
    const label = place === 0 ? "winner" : tie ? "a tie" : place + 1;
    return number === null ? `${label} (of another search)` : action(label, () => open(number));
  };
  const rows = finalists.map((finalist, place) => [
    labelOf(finalist, place),
    milliseconds(finalist.time_ms),
    finalist.interval_ms[0] < finalist.interval_ms[1] && finalist.interval_ms.map((end) => digits(end)).join(" to "),
    make("code", {}, settings({ ...finalist.metrics, ...Object.fromEntries(differing(finalist.config)) })),
  ]);
  const caveat = { replay: "These times are replayed from a recording.", sim: "These times are a model's." }[device.backend];
  return [
    table(["", "#time", "#95% interval", "unlike the winner"], rows, "They are checked and raced when the search ends."),
    caveat && make("p", { class: "faint" }, caveat),
    checked?.text.length > 0 && make("p", { class: "faint" }, `The winner: ${checked.text.join(" ")}`),
    !verified && device.backend !== "replay" &&
      make("p", { class: "warn" }, checked?.doubt ? `The winner is not verified: ${checked.doubt}.` : "Outputs were not verified."),
    trials > 0 && make("p", { class: "warn" }, cutShortText(trials)),
    !settled && make("p", { class: "warn" }, "The device never settled: these times are of slow spells."),
  ];
}

// The views of a whole search are dear to draw, and a few more trials hardly move them. They catch up when trials pause.
class Redraws {
  static GROWTH = 1.05;

  isDue({ run, trials, leader, finalists }) {
    const key = JSON.stringify([run, leader, finalists]);
    const isDue = key !== this.key || trials === this.seen || trials >= this.drawn * Redraws.GROWTH;
    this.seen = trials;
    if (isDue) Object.assign(this, { key, drawn: trials });
    return isDue;
  }

  demand() {
    this.key = null;
  }
}

function campaignPage(main, source, refreshNow, id) {
  const MOST_CLASSES = 24;
  const MOST_AXES = 12;
  const [heading, results, finalists] = [make("div"), make("div", { id: "results" }), make("div")];
  const [byTrials, bySeconds, spread, importance, parallel] =
    ["best-by-trials", "best-by-seconds", "spread-of-times", "importance", "parallel-coordinates"].map((name) => new Plot(name));
  const redraws = new Redraws();
  const heatMap = new HeatMap(() => {
    redraws.demand();
    refreshNow();
  });
  const tables = new TrialTables(refreshNow);
  const chosen = { size: null, run: null };
  const choose = (changes) => {
    Object.assign(chosen, changes);
    tables.change({ filter: null });
  };
  const [sizeChoice, runChoice] = [new Choice("size", (size) => choose({ size })), new Choice("In depth:", (run) => choose({ run }))];
  const ofAll = [card("Best so far", "by trials", "half", byTrials.element), card("Best so far", "by the search's time", "half", bySeconds.element)];
  const ofOne = [
    card("Spread", "of the trials that passed", "half", spread.element),
    card("Which parameters matter", "as far as the trials that passed tell", "half", importance.element),
    heatMap.element,
    card("Finalists", "", "half", finalists),
    card("Parallel coordinates", "the best trial in orange, the next nine in blue, and a sample of the rest", "", parallel.element),
  ];
  main.append(heading, sizeChoice.element, make("section", {}, results), ...ofAll, runChoice.element, ...ofOne, ...tables.elements);
  const showIf = (isShown, elements) => elements.forEach((element) => (element.hidden = !isShown));

  const drawWhole = async (summary, unit) => {
    const varying = summary.parameters.filter(({ values }) => values.length > 1);
    const ranked = [...varying].sort((a, b) => b.importance - a.importance);
    const leading = ranked.slice(0, MOST_AXES);
    spread.draw({ bins: summary.spread, unit }, spreadChart);
    importance.draw(leading, importanceChart);
    parallel.draw({ parameters: varying.filter((each) => leading.includes(each)), sample: summary.sample, unit }, parallelChart);
    try {
      await heatMap.refresh(summary.leader ? ranked : [], (x, y) => source.heatMap(id, summary.run, x, y));
    } catch (error) {
      redraws.demand();
      throw error;
    }
  };

  return async () => {
    const campaign = await source.campaign(id);
    const { status } = campaign;
    document.title = `${campaign.problem} · tunefarm`;
    const sizes = [...new Set(campaign.runs.map((run) => settings(run.size)))];
    const size = sizes.includes(chosen.size) ? chosen.size : sizes[0];
    const runs = campaign.runs.filter((run) => settings(run.size) === size);
    const run = runs.find((each) => each.run === chosen.run) ?? runs[0];
    sizeChoice.offer(sizes.map((each) => [each, each]), size);
    runChoice.offer(runs.map((each) => [each.run, deviceName(each.device)]), run?.run);
    const charted = runs.filter((each, at) => at < MOST_CLASSES || each === run);
    const summaries = await Promise.all(charted.map((each) => source.summary(id, each.run)));
    const notes = [status?.error, status?.waiting, ...summaries.map((each) => each.error), ...(status?.results.flatMap((result) => result.notes) ?? [])].filter(Boolean);
    fill(heading, [campaign.problem, status?.state, notes, sizes], () => [
      make("h1", {}, campaign.problem, sizes.length === 1 && make("small", {}, sizes[0]), make("small", {}, `campaign ${id}`),
        status && make("small", {}, badge(status.state))),
      notes.slice(0, 10).map((note) => make("p", { class: "warn" }, note)),
    ]);

    const liveOf = ({ device, size }) =>
      status?.results.find((result) => deviceKey(result.device) === deviceKey(device) && settings(result.size) === settings(size));
    const rows = summaries.map((summary) => resultRow(summary, liveOf(summary)));
    fill(results, [status, summaries.map((each) => [each.run, each.trials, each.leader, each.finalists, each.default_score])], () =>
      table(["device", "state", "#trials", "#failed", "#best", "#over the default", "configuration"], rows, "No search has begun."));
    const summary = summaries[charted.indexOf(run)];
    showIf(summaries.some((each) => each.leader), ofAll);
    showIf(summary?.leader, ofOne);
    showIf(run, tables.elements);
    const unit = scoreTitle(summaries.find((each) => each.leader));
    const linesOf = (field) => summaries.map((summary) => ({ label: deviceName(summary.device), points: summary[field] }));
    byTrials.draw({ lines: linesOf("by_trials"), unit, along: "trials" }, progressChart);
    bySeconds.draw({ lines: linesOf("by_seconds"), unit, along: "seconds" }, progressChart);
    if (!run) return;

    const open = (number) => source.trial(id, run.run, number).then(showTrial, showError);
    fill(finalists, [run, summary.finalists, summary.checked], () => finalistsOf(summary, open));
    const parts = [redraws.isDue(summary) && drawWhole(summary, unit), tables.refresh(summary, (query) => source.trials(id, run.run, query), open)];
    await Promise.allSettled(parts); // so that no late answer reaches into the next refresh
    await Promise.all(parts);
  };
}
