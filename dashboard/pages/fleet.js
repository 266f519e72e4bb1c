// The first page: the workers, and the campaigns.

const campaignLink = (id, text) => make("a", { href: `#/campaign/${id}` }, text);

function progressOf({ done, planned, finished }) {
  if (!planned || finished) return count(done);
  return [make("progress", { value: done, max: planned }), `${count(done)} of ${count(planned)}`];
}

function workerRow(worker, problems) {
  const health = worker.reason ? "quarantined" : worker.quarantines > 0 ? `recovered ${worker.quarantines}x` : "healthy";
  const doing = worker.campaign && [campaignLink(worker.campaign, problems.get(worker.campaign) ?? worker.campaign), " ", faint(worker.activity ?? "")];
  return [
    worker.name,
    deviceLabel(worker.device),
    badge(health),
    worker.reason ? "" : badge(worker.state),
    worker.reason ? make("span", { class: "bad" }, worker.reason) : doing,
    count(worker.results),
  ];
}

function campaignRow({ campaign, problem, started_at: startedAt, runs, status }) {
  const sum = (field) => status.results.reduce((total, result) => total + result[field], 0);
  const isPlanned = status?.state === "running" && status.results.every((result) => result.planned);
  const models = [...new Set(runs.map((run) => run.device.model))];
  return [
    campaignLink(campaign, problem),
    make("code", {}, campaign),
    badge(status?.state ?? "stored"),
    status?.waiting ?? status?.error ?? (models.length > 4 ? `${models.length} models` : models.join(", ")),
    status ? progressOf({ done: sum("done"), planned: isPlanned && sum("planned") }) : "",
    moment(startedAt),
  ];
}

function fleetPage(main, source, refreshNow) {
  const [workers, campaigns] = [make("div", { id: "workers" }), make("div", { id: "campaigns" })];
  const [workerPager, campaignPager] = [new Pager(50, refreshNow), new Pager(20, refreshNow)];
  main.append(make("h1", {}, "Fleet"), card("Workers", "", "", workers), card("Campaigns", "", "", campaigns));
  return async () => {
    const [fleet, all] = await Promise.all([
      workerPager.load((query) => source.get("workers", query)),
      campaignPager.load((query) => source.get("campaigns", query)),
    ]);
    const problems = new Map(all.items.map((each) => [each.campaign, each.problem]));
    fill(workers, fleet, () => [
      make("p", { class: "faint" }, Object.entries(fleet.states).map(([state, number]) => `${number} ${state}`).join(", ")),
      table(["worker", "device", "health", "state", "doing", "#results"], fleet.items.map((each) => workerRow(each, problems)),
        "No worker is connected. Start one with: tunefarm worker"),
      workerPager.controls(fleet),
    ]);
    fill(campaigns, all, () => [
      table(["problem", "campaign", "state", "devices", "#trials", "begun"], all.items.map(campaignRow),
        "No campaigns yet. Try: tunefarm submit gemm"),
      campaignPager.controls(all),
    ]);
  };
}
