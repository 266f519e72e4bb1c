// The parts of a campaign's page that ask for their own data: the heat map, the failures and the trials.

function showDialog(...children) {
  const dialog = make("dialog", { onclose: () => dialog.remove() }, make("form", { method: "dialog" }, make("button", {}, "Close")), children);
  document.body.append(dialog);
  dialog.showModal();
}

function showTrial(trial) {
  const facts = [
    ["configuration", make("code", {}, settings(trial.config))],
    ["time", milliseconds(trial.time_ms)],
    ["samples", trial.samples_ms?.slice(0, 50).map((sample) => digits(sample)).join(", ")],
    ["compiling", trial.compile_ms ? milliseconds(trial.compile_ms) : ""],
    ...["metrics", "resources", "conditions"].map((name) => [name, trial[name] && settings(trial[name])]),
    ["findings", trial.findings?.join(" ")],
    ["worker", trial.worker],
    ["id", trial.id && make("code", {}, trial.id)],
  ];
  showDialog(
    make("h2", {}, `Trial ${trial.number} `, badge(trial.status)),
    make("table", {}, make("tbody", {}, facts.filter((fact) => fact[1]).map(([name, value]) => make("tr", {}, make("th", {}, name), make("td", {}, value))))),
    trial.status !== "ok" && make("pre", { id: "log" }, trial.evidence));
}

class HeatMap {
  controls = make("div");
  body = make("div", { id: "heat-map", class: "scroll short" });
  element = card("Heat map", "the best for each pair of values", "half", this.controls, this.body);
  names = [];

  constructor(refreshNow) {
    this.refreshNow = refreshNow;
  }

  // `parameters` vary, and the most important is first.
  async refresh(parameters, load) {
    this.element.hidden = parameters.length < 2;
    if (this.element.hidden) return;
    const all = parameters.map((parameter) => parameter.name).sort();
    const [x, y] = [0, 1].map((side) => parameters.find((each) => each.name === this.names[side]) ?? parameters[side]);
    const pick = (label, side, chosen) =>
      choice(label, all, all.indexOf(chosen.name), (at) => {
        this.names = Object.assign([x.name, y.name], { [side]: all[at] });
        this.refreshNow();
      });
    fill(this.controls, [all, x.name, y.name], () => make("div", { class: "controls" }, pick("across", 0, x), pick("down", 1, y)));
    const { cells } = await load(x.name, y.name);
    fill(this.body, [x.name, y.name, cells], () => {
      const MOST_VALUES = 64;
      const tried = (parameter, side) => {
        const seen = new Set(cells.map((cell) => cell[side]));
        return parameter.values.filter((value) => seen.has(value)).slice(0, MOST_VALUES);
      };
      const [columns, rows] = [tried(x, "x"), tried(y, "y")];
      const byPlace = new Map(cells.map((cell) => [JSON.stringify([cell.x, cell.y]), cell]));
      const scores = cells.map((cell) => cell.best).filter((best) => best !== null);
      const [best, worst] = [Math.min(...scores), Math.max(...scores)];
      return matrix("", columns.map(shown), rows.map(shown), (across, down) => {
        const cell = byPlace.get(JSON.stringify([columns[across], rows[down]]));
        if (!cell) return make("td", { class: "faint", title: "not tried" }, "·");
        if (cell.best === null) return make("td", { class: "bad", title: `all ${cell.trials} failed` }, "×");
        return shaded(Math.log(cell.best / best) / Math.log(worst / best) || 0, `${cell.trials} trials`, digits(cell.best, 3));
      });
    });
  }
}

class TrialTables {
  failures = make("div", { id: "failures" });
  trials = make("div", { id: "trials" });
  elements = [card("Failures", "by cause", "", this.failures), card("Trials", "", "", this.trials)];
  sort = "score";
  cause = undefined;

  constructor(refreshNow) {
    this.pager = new Pager(25, refreshNow);
    this.change = (changes) => {
      Object.assign(this, changes);
      this.pager.offset = 0;
      refreshNow();
    };
  }

  heading(text, key) {
    const arrow = { [key]: " ▲", [`-${key}`]: " ▼" }[this.sort] ?? "";
    return make("button", { onclick: () => this.change({ sort: this.sort === key ? `-${key}` : key }) }, text + arrow);
  }

  async refresh(summary, load, open) {
    const failures = [...summary.failures].sort((a, b) => b.trials - a.trials);
    fill(this.failures, [summary.run, failures], () =>
      table(["status", "cause", "#trials"], failures.map(({ status, text, first, cause, trials }) => [
        badge(status),
        action(make("code", {}, text || "no evidence"), () => open(first)),
        action(count(trials), () => this.change({ cause })),
      ]), "No trial has failed."));

    const page = await load({ ...this.pager.query, sort: this.sort, ...(this.cause === undefined ? {} : { cause: this.cause }) });
    const names = summary.parameters.filter(({ values }) => values.length > 1).slice(0, 32).map(({ name }) => name);
    const isOfTime = summary.objective === "time_ms";
    const headings = [this.heading("trial", "number"), this.heading("status", "status"), this.heading(isOfTime ? "time" : summary.objective, "score")];
    fill(this.trials, [summary.run, page, this.sort, this.cause], () => [
      this.cause !== undefined && make("p", {}, "Only the failures of one cause. ", action("Show all", () => this.change({ cause: undefined }))),
      this.cause === undefined && page.total < summary.trials &&
        make("p", { class: "faint" }, `This report's table and heat map have ${count(page.total)} of the ${count(summary.trials)} trials, the best among them.`),
      table([...headings, ...names.map((name) => this.heading(name, `config.${name}`))], page.items.map((trial) => [
        action(trial.number, () => open(trial.number)),
        badge(trial.status),
        trial.score === null ? "" : isOfTime ? whole(milliseconds(trial.score)) : digits(trial.score),
        ...names.map((name) => shown(trial.config[name])),
      ]), "No trials yet."),
      this.pager.controls(page.total),
    ]);
  }
}
