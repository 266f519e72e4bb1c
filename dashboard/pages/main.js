// The frame: theme, routes, and refreshing.

// A page waits two hundred times as long as its last refresh took, so that it takes little from the tuning.
const [LEAST_WAIT_MS, MOST_WAIT_MS, WAIT_PER_WORK] = [2000, 30000, 200];

// Laying out and painting cost as much as the script. A hidden page has no frames.
function painted() {
  return new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, document.hidden ? 0 : MOST_WAIT_MS / WAIT_PER_WORK);
  });
}

function keepFresh(mount, banner, isLive, signal) {
  let [timer, isBusy, isWanted] = [0, false, false];
  const refreshNow = async () => {
    clearTimeout(timer);
    isWanted = isBusy;
    if (isBusy || signal.aborted) return;
    isBusy = true;
    const began = performance.now();
    const isFirst = !document.body.dataset.drawn;
    try {
      if (isFirst || !document.hidden) await refresh();
      banner.hidden = true;
      if (!isFirst) await painted();
    } catch (error) {
      Object.assign(banner, { hidden: false, textContent: `This page is not up to date: ${error.message}` });
    }
    isBusy = false;
    if (signal.aborted) return;
    document.body.dataset.drawn = performance.now();
    const wait = isFirst ? 0 : Math.min(WAIT_PER_WORK * (performance.now() - began), MOST_WAIT_MS);
    if (isWanted || isLive) timer = setTimeout(refreshNow, isWanted ? 0 : Math.max(wait, LEAST_WAIT_MS));
  };
  const refresh = mount(refreshNow);
  refreshNow();
}

function pageFor(source) {
  if (!source.isLive) return [campaignPage, source.data.campaign.campaign];
  const [, section, name] = location.hash.split("/");
  if (section === "campaign" && name) return [campaignPage, name];
  if (section === "profiles") return name ? [problemPage, decodeURIComponent(name)] : [profilesPage];
  return [fleetPage];
}

// A preview of a report may have none.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function start() {
  const report = document.getElementById("report");
  const embedded = report && new ReportSource(JSON.parse(report.textContent));
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  let theme = withStorage((storage) => storage.getItem("theme"));
  let visit = null;

  const show = () => {
    visit?.abort();
    visit = new AbortController();
    const source = embedded ?? new LiveSource(visit.signal);
    Object.values(Chart.instances).forEach((chart) => chart.destroy());
    const isDark = theme ? theme === "dark" : prefersDark.matches;
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    Object.assign(Chart.defaults, { color: themed("faint"), borderColor: themed("rule") });
    Chart.defaults.font.family = "system-ui, sans-serif";
    const toggle = () => {
      theme = isDark ? "light" : "dark";
      withStorage((storage) => storage.setItem("theme", theme));
      show();
    };
    const [page, name] = pageFor(source);
    const isOfProfiles = page === profilesPage || page === problemPage;
    const links = [["#/", "Fleet", !isOfProfiles], ["#/profiles", "Profiles", isOfProfiles]];
    const banner = make("div", { class: "banner", role: "alert", hidden: true });
    const main = make("main");
    document.title = "tunefarm";
    delete document.body.dataset.drawn;
    document.body.replaceChildren(
      make("header", {}, make("strong", {}, "tunefarm"),
        source.isLive && links.map(([href, text, isCurrent]) => make("a", { href, "aria-current": isCurrent }, text)),
        make("button", { onclick: toggle }, isDark ? "Light" : "Dark")),
      banner,
      main,
    );
    keepFresh((refreshNow) => page(main, source, refreshNow, name), banner, source.isLive, visit.signal);
  };
  addEventListener("hashchange", show);
  prefersDark.addEventListener("change", show);
  show();
}

addEventListener("DOMContentLoaded", start);
