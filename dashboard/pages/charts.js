// The campaign's charts, as configurations for Chart.js.

const SERIES = ["#3b7bea", "#e8710a", "#1fa05a", "#c64bc9", "#d9434b", "#12a0b4", "#a9871a", "#7f70e6"];
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

class Plot {
  constructor(name) {
    this.canvas = make("canvas", { id: name, role: "img", "aria-label": name.replaceAll("-", " ") });
    this.element = make("div", { class: "chart" }, this.canvas);
  }

  // `configure` is only called where the data has changed.
  draw(data, configure) {
    const key = JSON.stringify(data);
    if (key === this.key) return;
    this.key = key;
    const config = configure(data);
    config.options = { animation: false, maintainAspectRatio: false, ...config.options };
    config.options.plugins = { legend: { display: false }, ...config.options.plugins };
    if (!this.chart) {
      this.chart = new Chart(this.canvas, config);
      return;
    }
    config.data.datasets.forEach((dataset, at) => (dataset.hidden = !this.chart.isDatasetVisible(at) && at < this.chart.data.datasets.length));
    Object.assign(this.chart, { data: config.data, options: config.options });
    this.chart.update();
  }
}

const titled = (text, more = {}) => ({ title: { display: true, text }, ...more });
const scoreTitle = (summary) => ((summary?.objective ?? "time_ms") === "time_ms" ? "ms" : summary.objective);

function progressChart({ lines, unit, along }) {
  const datasets = lines.map(({ label, points }, at) => {
    const color = SERIES[at % SERIES.length];
    const data = points.map(([x, y]) => ({ x, y }));
    return { label, data, borderColor: color, backgroundColor: color, stepped: true, borderWidth: 2, pointRadius: 2 };
  });
  const scores = lines.flatMap(({ points }) => points.map((point) => point[1]));
  const [least, most] = [Math.min(...scores), Math.max(...scores)];
  const isWide = most > 10 * least;
  const ticks = { callback: (value) => (!isWide || /^[0.]*[125][0]*$/.test(digits(value)) ? digits(value) : null) };
  return {
    type: "line",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: titled(along, { type: "linear", min: 0, ticks: along === "trials" ? { precision: 0 } : {} }),
        y: titled(unit, isWide ? { type: "logarithmic", min: least / 1.3, max: most * 1.3, ticks } : { grace: "10%", ticks }),
      },
      plugins: { legend: { display: lines.length > 1, labels: { boxWidth: 10, boxHeight: 10 } } },
    },
  };
}

function spreadChart({ bins, unit }) {
  const title = ([{ dataIndex }]) => `${digits(bins[dataIndex].from)} to ${digits(bins[dataIndex].to)}`;
  return {
    type: "bar",
    data: {
      labels: bins.map((bin) => digits(Math.sqrt(bin.from * bin.to), 3)),
      datasets: [{ data: bins.map((bin) => bin.trials), backgroundColor: SERIES[0], barPercentage: 0.92, categoryPercentage: 1 }],
    },
    options: {
      scales: {
        x: titled(`${unit}, in steps of equal ratio`, { grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: 8 } }),
        y: titled("trials", { ticks: { precision: 0 } }),
      },
      plugins: { tooltip: { callbacks: { title } } },
    },
  };
}

function importanceChart(parameters) {
  const data = parameters.map((parameter) => 100 * parameter.importance);
  return {
    type: "bar",
    data: { labels: parameters.map((parameter) => parameter.name), datasets: [{ data, backgroundColor: SERIES[0], maxBarThickness: 24 }] },
    options: {
      indexAxis: "y",
      scales: { x: titled("% of the variance that it explains alone", { min: 0 }), y: { grid: { display: false }, ticks: { autoSkip: false } } },
    },
  };
}

// Writes each axis's values beside it.
const axisValues = {
  id: "axisValues",
  afterDatasetsDraw({ ctx, scales: { x, y } }, _, { axes }) {
    ctx.save();
    Object.assign(ctx, { font: "11px system-ui", textBaseline: "middle", fillStyle: themed("text"), strokeStyle: themed("card"), lineWidth: 4 });
    axes.forEach((marks, axis) => {
      for (const [height, text] of marks) {
        const place = [text, x.getPixelForValue(axis) + 5, y.getPixelForValue(height)];
        ctx.strokeText(...place);
        ctx.fillText(...place);
      }
    });
    ctx.restore();
  },
};

// The sample is in order, the best first.
function parallelChart({ parameters, sample, unit }) {
  const MOST_MARKS = 10;
  const heightOf = (at, total) => (total > 1 ? at / (total - 1) : 0.5);
  const [best, worst] = [sample[0]?.score ?? 1, sample.at(-1)?.score ?? 1];
  const share = (score) => (worst > best ? Math.log(score / best) / Math.log(worst / best) : 0);
  const datasets = sample.map((trial, rank) => ({
    label: `${digits(trial.score)} ${unit}: ${settings(trial.config)}`,
    data: [...parameters.map(({ name, values }) => heightOf(values.indexOf(trial.config[name]), values.length)), share(trial.score)],
    borderColor: rank === 0 ? SERIES[1] : rank < 10 ? `${SERIES[0]}c0` : "#8892a238",
    borderWidth: rank === 0 ? 3 : rank < 10 ? 1.5 : 1,
    pointRadius: 0,
  }));
  const axes = parameters.map(({ values }) =>
    values.map((value, at) => [heightOf(at, values.length), shown(value).slice(0, 18)])
      .filter((_, at) => at % Math.ceil(values.length / MOST_MARKS) === 0));
  axes.push(sample.length > 0 ? [0, 0.5, 1].map((height) => [height, digits(best * (worst / best) ** height, 3)]) : []);
  return {
    type: "line",
    data: { labels: [...parameters.map((parameter) => parameter.name), unit], datasets },
    plugins: [axisValues],
    options: {
      layout: { padding: { right: 50 } },
      interaction: { mode: "nearest", intersect: false },
      scales: { x: { grid: { color: themed("faint") } }, y: { display: false, min: -0.05, max: 1.05 } },
      plugins: {
        axisValues: { axes },
        tooltip: { filter: (_, at) => at === 0, callbacks: { title: () => "", label: ({ dataset }) => dataset.label } },
      },
    },
  };
}
