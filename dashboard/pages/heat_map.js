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
    const [x, y] = [0, 1].map((side) => heatAxis(parameters.find((each) => each.name === this.names[side]) ?? parameters[side]));
    const pick = (label, side, chosen) =>
      choice(label, all, all.indexOf(chosen.name), (at) => {
        this.names = Object.assign([x.name, y.name], { [side]: all[at] });
        this.refreshNow();
      });
    fill(this.controls, [all, x.name, y.name], () => make("div", { class: "controls" }, pick("across", 0, x), pick("down", 1, y)));
    const { cells } = await load(x, y);
    fill(this.body, [x, y, cells], () => heatMatrix(x, y, cells));
  }
}
