// The best score for each pair of two parameters' values.

// Where a parameter has many values, neighbours share a row or column.
function heatAxis({ name, values }) {
  const MOST_LINES = 20;
  return { name, values, group: Math.ceil(values.length / MOST_LINES) };
}

function heatMatrix(x, y, cells) {
  const tried = ({ values, group }, side) => {
    const seen = new Set(cells.map((cell) => cell[side]));
    const labelAt = (at) => [...new Set([values[at], values.slice(at, at + group).at(-1)])].map(shown).join(" … ");
    return values.flatMap((value, at) => (seen.has(value) ? [{ value, label: labelAt(at) }] : []));
  };
  const [columns, rows] = [tried(x, "x"), tried(y, "y")];
  const byPlace = new Map(cells.map((cell) => [JSON.stringify([cell.x, cell.y]), cell]));
  const scores = cells.map((cell) => cell.best).filter((best) => best !== null);
  const [best, worst] = [Math.min(...scores), Math.max(...scores)];
  return matrix("", columns.map(({ label }) => label), rows.map(({ label }) => label), (across, down) => {
    const cell = byPlace.get(JSON.stringify([columns[across].value, rows[down].value]));
    if (!cell) return make("td", { class: "faint", title: "not tried" }, "·");
    if (cell.best === null) return make("td", { class: "bad", title: `all ${cell.trials} failed` }, "×");
    return shaded(Math.log(cell.best / best) / Math.log(worst / best) || 0, `${cell.trials} trials`, digits(cell.best, 3));
  });
}

class HeatMap {
  choices = ["across", "down"].map((label, side) => new Choice(label, (name) => this.choose(side, name)));
  body = make("div", { id: "heat-map", class: "scroll short" });
  element = card("Heat map", "the best for each pair of values", "half",
    make("div", { class: "controls" }, this.choices.map((choice) => choice.element)), this.body);
  names = []; // across, and down
  isChosen = false;

  constructor(refreshNow) {
    this.refreshNow = refreshNow;
  }

  // Choosing the other side's parameter swaps the two.
  choose(side, name) {
    if (name === this.names[1 - side]) this.names.reverse();
    this.names[side] = name;
    this.isChosen = true;
    this.choices[1 - side].show(this.names[1 - side]);
    this.refreshNow();
  }

  // `parameters` vary, and the most important is first.
  async refresh(parameters, load) {
    this.element.hidden = parameters.length < 2;
    if (this.element.hidden) return;
    const ranked = parameters.map((parameter) => parameter.name);
    if (!this.isChosen || !this.names.every((name) => ranked.includes(name))) this.names = ranked.slice(0, 2);
    const options = [...ranked].sort().map((name) => [name, name]);
    this.choices.forEach((choice, side) => choice.offer(options, this.names[side]));
    const [x, y] = this.names.map((name) => heatAxis(parameters[ranked.indexOf(name)]));
    const { cells } = await load(x, y);
    fill(this.body, [x, y, cells], () => heatMatrix(x, y, cells));
  }
}
