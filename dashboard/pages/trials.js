// A run's failures and trials, as tables, and one trial in a dialog.

function showDialog(...children) {
  document.querySelector("dialog")?.remove();
  const dialog = make("dialog", { onclose: () => dialog.remove() }, make("form", { method: "dialog" }, make("button", {}, "Close")), children);
  document.body.append(dialog);
  dialog.showModal();
}

function showError(error) {
  if (error.name !== "AbortError") showDialog(make("p", { class: "bad" }, error.message));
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

class TrialTables {
  failures = make("div", { id: "failures" });
  trials = make("div", { id: "trials" });
  elements = [card("Failures", "by cause", "", this.failures), card("Trials", "", "", this.trials)];
  sort = "score";
  filter = null; // a run, and one of its causes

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
        action(count(trials), () => this.change({ filter: { run: summary.run, cause } })),
      ]), "No trial has failed."));

    const isFiltered = this.filter?.run === summary.run;
    const wanted = { sort: this.sort, ...(isFiltered && { cause: this.filter.cause }) };
    const page = await this.pager.load((query) => load({ ...query, ...wanted }));
    const names = summary.parameters.filter(({ values }) => values.length > 1).slice(0, 32).map(({ name }) => name);
    const isOfTime = summary.objective === "time_ms";
    const headings = [this.heading("trial", "number"), this.heading("status", "status"), this.heading(isOfTime ? "time" : summary.objective, "score")];
    fill(this.trials, [summary.run, page, this.sort, wanted], () => [
      isFiltered && make("p", {}, "Only the failures of one cause. ", action("Show all", () => this.change({ filter: null }))),
      !isFiltered && page.total < summary.trials &&
        make("p", { class: "faint" }, `This report's table and heat map have ${count(page.total)} of the ${count(summary.trials)} trials, the best among them.`),
      table([...headings, ...names.map((name) => this.heading(name, `config.${name}`))], page.items.map((trial) => [
        action(trial.number, () => open(trial.number)),
        badge(trial.status),
        trial.score === null ? "" : isOfTime ? whole(milliseconds(trial.score)) : digits(trial.score),
        ...names.map((name) => shown(trial.config[name])),
      ]), "No trials yet."),
      this.pager.controls(page),
    ]);
  }
}
