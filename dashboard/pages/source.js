// Where the pages get their data: the coordinator's API, or what a report has embedded.

// Drawing an answer replaces links and buttons, which would lose a click that has begun on one.
let clickEnded = Promise.resolve();
addEventListener("pointerdown", ({ button, target }) => {
  if (button !== 0 || !target.closest("a, button")) return;
  const listening = new AbortController();
  clickEnded = new Promise((resolve) => {
    for (const end of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(end, () => setTimeout(resolve), { signal: listening.signal });
  }).then(() => listening.abort());
});

class LiveSource {
  isLive = true;

  // No answer is given after `signal`, so a page that was left draws nothing.
  constructor(signal) {
    this.signal = signal;
  }

  async get(path, query = {}) {
    const url = new URL(`api/v1/${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
    const response = await fetch(url).catch(() => null);
    const document = await response?.json();
    await clickEnded;
    this.signal.throwIfAborted();
    if (!response?.ok) throw new Error(document?.error ?? "the coordinator does not answer");
    return document;
  }

  campaign = (id) => this.get(`campaigns/${encodeURIComponent(id)}`);
  summary = (id, run) => this.get(`campaigns/${id}/runs/${run}`);
  trials = (id, run, query) => this.get(`campaigns/${id}/runs/${run}/trials`, query);
  trial = (id, run, number) => this.get(`campaigns/${id}/runs/${run}/trials/${number}`);
  heatMap = (id, run, x, y) => this.get(`campaigns/${id}/runs/${run}/heat-map`, { x: x.name, y: y.name, x_group: x.group, y_group: y.group });
}

class ReportSource {
  isLive = false;

  constructor(data) {
    this.data = data;
  }

  run = (run) => this.data.runs.find((each) => each.summary.run === run);
  campaign = async () => this.data.campaign;
  summary = async (_, run) => this.run(run).summary;

  async trial(_, run, number) {
    const { whole, trials } = this.run(run);
    const isIt = (trial) => trial.number === number;
    return whole.find(isIt) ?? { ...trials.find(isIt), evidence: "A report has the logs of each cause's first trials." };
  }

  async trials(_, run, { offset, limit, sort, cause }) {
    const sign = sort.startsWith("-") ? -1 : 1;
    const key = sort.replace(/^-/, "");
    const of = (trial) => (key.startsWith("config.") ? trial.config[key.slice(7)] : trial[key]) ?? sign * Infinity;
    const items = this.run(run).trials.filter((trial) => cause === undefined || trial.cause === cause);
    items.sort((a, b) => sign * ((of(a) > of(b)) - (of(a) < of(b))));
    return { total: items.length, items: items.slice(offset, offset + limit) };
  }

  async heatMap(_, run, x, y) {
    const [columns, rows] = [x, y].map(({ values, group }) => new Map(values.map((value, at) => [value, values[at - (at % group)]])));
    const cells = new Map();
    for (const { config, score } of this.run(run).trials) {
      const place = { x: columns.get(config[x.name]), y: rows.get(config[y.name]) };
      const key = JSON.stringify(place);
      const cell = cells.get(key) ?? { ...place, best: null, trials: 0 };
      if (score !== null) cell.best = Math.min(cell.best ?? Infinity, score);
      cells.set(key, { ...cell, trials: cell.trials + 1 });
    }
    return { cells: [...cells.values()] };
  }
}
