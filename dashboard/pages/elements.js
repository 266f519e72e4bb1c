// Elements and formats. Text only ever enters a page as a text node or an attribute's value.

function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false));
  return element;
}

// Leaves the element alone while its data stays the same, so that a selection in it lasts.
function fill(element, data, build) {
  const key = JSON.stringify(data);
  if (element.filledWith === key) return;
  element.filledWith = key;
  element.replaceChildren(make("div", {}, build(data)));
}

const card = (title, hint, width, ...children) =>
  make("section", { class: width }, make("h2", {}, title, hint && make("small", {}, hint)), children);
const faint = (text) => make("span", { class: "faint" }, text);
const action = (text, onclick) => make("button", { class: "link", onclick }, text);

// A heading that begins with "#" is that of a column of numbers.
function table(headings, rows, whenEmpty) {
  if (rows.length === 0) return make("p", { class: "faint" }, whenEmpty);
  const kinds = headings.map((heading) => (typeof heading === "string" && heading.startsWith("#") ? "number" : undefined));
  const head = headings.map((heading, at) => make("th", { class: kinds[at] }, kinds[at] ? heading.slice(1) : heading));
  const body = rows.map((row) => make("tr", {}, row.map((cell, at) => make("td", { class: kinds[at] }, cell))));
  return make("div", { class: "scroll" }, make("table", {}, make("thead", {}, make("tr", {}, head)), make("tbody", {}, body)));
}

function matrix(corner, columns, rows, cellAt) {
  const head = make("tr", {}, make("th", {}, corner), columns.map((column) => make("th", {}, column)));
  const body = rows.map((row, y) => make("tr", {}, make("th", {}, row), columns.map((_, x) => cellAt(x, y))));
  return make("table", { class: "matrix" }, make("thead", {}, head), make("tbody", {}, body));
}

// `share` is 0 for the best and 1 for the worst.
function shaded(share, title, text) {
  const cell = make("td", { title }, text);
  const lightness = 34 + 58 * Math.min(Math.max(share, 0), 1);
  cell.style.background = `hsl(${218 - 30 * share} 72% ${lightness}%)`;
  cell.style.color = lightness < 56 ? "#fff" : "#10151d";
  return cell;
}

function badge(text, title) {
  const kinds = {
    good: /^(ok|finished|healthy|winner)$/,
    active: /^(busy|running|searching|in the finals)/,
    warn: /^(paused|draining|waiting|stale|cut short|recovered|unfinished|over_limits|timeout)/,
    bad: /error|fail|wrong|crash|quarantined/,
  };
  return make("span", { class: `badge ${Object.keys(kinds).find((kind) => kinds[kind].test(text)) ?? ""}`, title }, text);
}

function cutShortText(trials) {
  return `The search was cut short after ${trials} trial${trials === 1 ? "" : "s"}, so the winner may be far from the best.`;
}

// A list to choose from. It stays in place, and so keeps the keyboard's focus.
class Choice {
  constructor(label, onchoice) {
    this.select = make("select", { onchange: () => onchoice(this.select.value) });
    this.element = make("label", { hidden: true }, label, " ", this.select);
  }

  // `options` are pairs of a value and its text.
  offer(options, chosen) {
    const key = JSON.stringify(options);
    if (key !== this.key) this.select.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
    this.key = key;
    this.element.hidden = options.length < 2;
    this.show(chosen);
  }

  show(chosen) {
    if (this.select.value !== chosen) this.select.value = chosen;
  }
}

// Keeps an offset, and shows the buttons that move it. They always work, as the offset may be ahead of what is drawn.
class Pager {
  offset = 0;

  constructor(limit, onmove) {
    Object.assign(this, { limit, onmove });
  }

  move(pages) {
    this.offset = Math.max(this.offset + pages * this.limit, 0);
    this.onmove();
  }

  // `read` takes a query. An offset past the end gives the last page.
  async load(read) {
    const { offset, limit } = this;
    const page = await read({ offset, limit });
    if (offset === 0 || offset < page.total) return { ...page, offset };
    this.offset = Math.min(this.offset, limit * Math.max(Math.ceil(page.total / limit) - 1, 0));
    return this.load(read);
  }

  controls({ offset, total }) {
    if (total <= this.limit) return null;
    const button = (text, pages, isAtEnd) => make("button", { "aria-disabled": isAtEnd, onclick: () => this.move(pages) }, text);
    const last = Math.min(offset + this.limit, total);
    return make("div", { class: "controls" }, button("Previous", -1, offset === 0), button("Next", 1, last === total),
      faint(`${count(offset + 1)} to ${count(last)} of ${count(total)}`));
  }
}

const count = (number) => number.toLocaleString("en-US");
const digits = (number, places = 4) => String(Number(number.toPrecision(places)));
const milliseconds = (time) => (time === null || time === undefined ? "" : `${digits(time)} ms`);
const shown = (value) => (value === "" ? '""' : String(value));
const whole = (text) => make("span", { class: "whole" }, text);
const moment = (seconds) => whole(new Date(1000 * seconds).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }));
const deviceName = (device) => `${device.model} (${device.backend})`;
const deviceKey = ({ model, backend, driver, limits }) => JSON.stringify([model, backend, driver, limits]);
const deviceLabel = (device) =>
  make("span", { class: "whole", title: `${device.vendor} ${device.type} ${device.generation}; ${device.driver}` }, device.model, " ", faint(device.backend));

function settings(values) {
  const MOST_SHOWN = 40; // a module has thousands
  const all = Object.entries(values).map(([name, value]) => `${name}=${shown(value)}`);
  return all.slice(0, MOST_SHOWN).join(" ") + (all.length > MOST_SHOWN ? " …" : "");
}
