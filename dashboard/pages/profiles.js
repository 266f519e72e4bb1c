// Profiles: problem by device; and for one problem, each profile and what each winner costs on the other devices.

async function allProfiles(source, query) {
  const items = [];
  for (let total = 1; items.length < total; ) {
    const page = await source.get("profiles", { ...query, offset: items.length, limit: 1000 });
    items.push(...page.items);
    total = page.items.length > 0 ? page.total : 0;
  }
  return items;
}

function profileMarks({ stale, notes, state, verified, checked, cut_short_after: trials, device }) {
  return [
    state !== "winner" && [" ", badge(state)],
    stale && [" ", badge("stale", notes.join("\n"))],
    trials > 0 && [" ", badge("cut short", cutShortText(trials))],
    !verified && device.backend !== "replay" && [" ", badge("unverified", checked?.doubt ?? undefined)],
  ];
}

// Fresh ones first, and of those the newest.
function profileCell(profiles) {
  if (profiles.length === 0) return faint("·");
  const [first] = [...profiles].sort((a, b) => a.stale - b.stale || b.finished_at - a.finished_at);
  const others = profiles.filter((each) => each !== first);
  const stale = others.filter((each) => each.stale).length;
  const more = others.length > 0 ? `, and ${others.length} more${stale > 0 ? ` (${stale} stale)` : ""}` : "";
  return [milliseconds(first.time_ms), first.metrics && ` ${settings(first.metrics)}`, profileMarks(first), make("br"), make("small", {}, settings(first.size) + more)];
}

function profilesPage(main, source) {
  const body = make("div", { id: "profiles" });
  main.append(make("h1", {}, "Profiles"), card("Problem by device", "choose a problem for its portability", "", body));
  return async () =>
    fill(body, await allProfiles(source, {}), (profiles) => {
      const devices = [...new Map(profiles.map(({ device }) => [deviceName(device), device]))].sort();
      const rows = [...new Set(profiles.map((each) => each.problem))].map((problem) => {
        const own = profiles.filter((each) => each.problem === problem);
        const link = make("a", { href: `#/profiles/${encodeURIComponent(problem)}` }, problem);
        return [link, ...devices.map(([name]) => profileCell(own.filter((each) => deviceName(each.device) === name)))];
      });
      return table(["problem", ...devices.map(([, device]) => deviceLabel(device))], rows, "A profile appears when a campaign has a result.");
    });
}

function portabilityMatrix({ size, winners }) {
  const WORST_SHOWN = 3;
  const labels = () => winners.map((winner) => deviceLabel(winner.device));
  return [
    make("p", {}, settings(size)),
    make("div", { class: "scroll" }, matrix("the winner of ↓ on →", labels(), labels(), (x, y) => {
      const { status, slowdown } = winners[y].on[x];
      if (status !== "ok") return make("td", { class: status === "unmeasured" ? "faint" : "bad" }, status);
      return shaded(Math.min(Math.log(slowdown) / Math.log(WORST_SHOWN), 1), settings(winners[y].config), `${slowdown.toFixed(2)}x`);
    })),
  ];
}

function problemPage(main, source, _, problem) {
  const [list, portability] = [make("div", { id: "profiles" }), make("div", { id: "portability" })];
  main.append(make("h1", {}, problem), card("Profiles", "", "", list),
    card("Portability", "what each device's winner costs on the others, as a multiple of their own", "", portability));
  return async () => {
    const [profiles, { sizes }] = await Promise.all([allProfiles(source, { problem }), source.get("portability", { problem })]);
    fill(list, profiles, () =>
      table(["device", "size", "#time", "configuration", "notes", "tuned"], profiles.map((each) => [
        deviceLabel(each.device),
        whole(settings(each.size)),
        milliseconds(each.time_ms),
        make("code", {}, settings(each.config)),
        [profileMarks(each), " ", faint(each.notes.join("; ")), each.checked && make("div", { class: "faint" }, each.checked.text.join(" "))],
        each.campaign ? campaignLink(each.campaign, moment(each.finished_at)) : moment(each.finished_at),
      ]), "It has no profile yet."));
    fill(portability, sizes, () => (sizes.length > 0 ? sizes.map(portabilityMatrix) : faint("It takes fresh winners on two devices at one size.")));
  };
}
