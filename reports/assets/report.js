// The report as a whole: the verdict, the list of scenarios and the table of fault coverage.

const STATUSES = { error: "ERROR", failed: "FAIL", passed: "PASS" };
const OPEN_AT_FIRST = 3;
const FAILURES_INDEXED = 8;
const ROWS_AT_A_TIME = 100;

function fallsShort(results, coverage) {
  return coverage.percent < (results.min_fault_coverage ?? 0);
}

function verdict(results) {
  const { passed, failed, errors } = results.summary;
  const all = counted(passed + failed + errors, "scenario");
  if (failed > 0) return ["bad", `${failed} of ${all} failed`];
  if (errors > 0) return ["bad", `${errors} of ${all} could not run`];
  if (results.fault_coverage.some((coverage) => fallsShort(results, coverage))) {
    return ["bad", `Fault coverage is below ${results.min_fault_coverage}%`];
  }
  return ["good", `${all} passed`];
}

function header(results) {
  const { summary, shard } = results;
  const [classes, title] = verdict(results);
  const total = (key) => results.fault_coverage.reduce((sum, worker) => sum + worker[key], 0);
  const figure = (value, label) => html("div", {}, html("strong", {}, value), span("faint", label));
  const share = (name, count) => count > 0 && html("i", { class: name, style: `flex:${count}` });
  return html("header", {},
    html("div", { class: "headline" },
      html("div", {},
        span("caption", "mishap report", shard && ` · shard ${shard.number}/${shard.of}`),
        html("h1", { class: classes }, title)),
      html("div", { class: "figures" },
        figure(roughTime(summary.virtual_ms), "virtual time"),
        figure(roughTime(summary.wall_ms), "wall time"),
        total("possible") > 0 && html("a", { href: "#coverage" },
          figure(`${total("hit")} of ${total("possible")}`, "faults hit")))),
    html("div", { class: "shares" },
      share("failed", summary.errors + summary.failed), share("passed", summary.passed)));
}

function statusTag({ status }) {
  return span(status === "passed" ? "tag status good" : "tag status bad", STATUSES[status]);
}

function firstCause({ failures: [first] }) {
  return first && span("cause", `${first.check}: ${first.message.split("\n")[0]}`);
}

// An opened failure fills the screen, so several are named together first.
function failureIndex(scenarios) {
  const failed = scenarios.filter(({ status }) => status !== "passed");
  const unlisted = failed.length - FAILURES_INDEXED;
  return failed.length > 1 && html("nav", { class: "card index" },
    failed.slice(0, FAILURES_INDEXED).map((scenario) =>
      html("a", { href: `#scenario-${scenario.index}` },
        statusTag(scenario), span("title", scenario.name), firstCause(scenario))),
    unlisted > 0 && html("p", { class: "faint" }, `and ${unlisted} more below`));
}

// Its body is drawn when it is first opened, which keeps thousands of scenarios quick.
function scenarioRow(scenario) {
  const body = html("div", { class: "body" });
  const draw = () => {
    if (!row.open || body.hasChildNodes()) return;
    const room = body.clientWidth - 2 * parseFloat(getComputedStyle(body).paddingLeft);
    fill(body, {}, scenarioBody(scenario, Math.floor(room)));
  };
  const remember = () => row.open || history.replaceState(null, "", `#${row.id}`);
  const row = html("details",
    { class: `scenario ${scenario.status}`, id: `scenario-${scenario.index}`, ontoggle: draw },
    html("summary", { onclick: remember },
      statusTag(scenario),
      span("name", scenario.name, firstCause(scenario)),
      span("place mono faint", scenario.file, scenario.line > 0 && `:${scenario.line}`),
      span("time number faint", roughTime(scenario.virtual_ms))),
    body);
  return row;
}

function searchText({ name, file, failures, events }) {
  const faults = new Set(events.map((event) => event.fault));
  const causes = failures.map(({ check, message }) => `${check} ${message}`);
  return [name, file, ...causes, ...faults].join(" ").toLowerCase();
}

class ScenarioList {
  constructor(scenarios) {
    const rank = (scenario) => Object.keys(STATUSES).indexOf(scenario.status);
    this.entries = scenarios
      .map((scenario) => ({ scenario, text: searchText(scenario) }))
      .sort((a, b) => rank(a.scenario) - rank(b.scenario));
    this.limit = ROWS_AT_A_TIME;
    this.search = html("input", {
      type: "search",
      placeholder: "Filter by name, file, cause or fault",
      "aria-label": "Filter",
      oninput: () => this.show(ROWS_AT_A_TIME),
    });
    const choice = (status, label) => {
      const count = scenarios.filter((scenario) => scenario.status === status).length;
      return count > 0 && html("option", { value: status }, `${label} (${count})`);
    };
    this.status = html("select", { "aria-label": "Status", onchange: () => this.show(ROWS_AT_A_TIME) },
      html("option", { value: "" }, `All (${scenarios.length})`),
      choice("error", "Could not run"), choice("failed", "Failed"), choice("passed", "Passed"));
    this.rows = html("div", { class: "card scenarios" });
    this.more = html("button", { class: "more", onclick: () => this.show(this.limit * 10) });
    this.node = html("section", {},
      html("div", { class: "filters" }, this.search, this.status), this.rows, this.more);
    this.show(this.limit);
  }

  show(limit) {
    const words = this.search.value.toLowerCase().split(/\s+/);
    const matching = this.entries.filter(({ scenario, text }) =>
      scenario.status.startsWith(this.status.value) && words.every((word) => text.includes(word)));
    const rows = matching.slice(0, limit).map((entry) => (entry.row ??= scenarioRow(entry.scenario)));
    this.limit = limit;
    this.rows.replaceChildren();
    fill(this.rows, {}, rows.length > 0 ? rows : [html("p", { class: "faint" }, "None matches.")]);
    this.more.hidden = matching.length <= limit;
    this.more.textContent = `Show more: ${matching.length - rows.length} are not listed`;
  }

  // Opens the scenario that the address names. False if it names none.
  openLinked() {
    const linked = this.entries.findIndex(({ scenario }) =>
      location.hash === `#scenario-${scenario.index}`);
    if (linked < 0) return false;
    this.search.value = this.status.value = "";
    this.show(Math.max(this.limit, linked + 1));
    this.entries[linked].row.open = true;
    this.entries[linked].row.scrollIntoView();
    return true;
  }

  // The first failures, or the only scenario.
  openFirst() {
    for (const { scenario, row } of this.entries.slice(0, OPEN_AT_FIRST)) {
      row.open = scenario.status !== "passed" || this.entries.length === 1;
    }
  }
}

// The first that lists a fault counts: `hit` holds those of `failed` too.
const COVERS = [
  ["failed", "✕", "hit in a scenario that failed"],
  ["hit", "✓", "hit"],
  ["missed", "·", "never hit"],
];

function coverageCell(site, fault) {
  const [state, mark, meaning] = COVERS.find(([key]) => site[key].includes(fault)) ?? [];
  return cell("cover", state && html("b", { class: state, title: `${fault}: ${meaning}` }, mark));
}

function coverageTable(results, coverage) {
  const { faults, sites } = coverage;
  const row = (site) => html("tr", {},
    cell("mono site", site.name),
    faults.map((fault) => coverageCell(site, fault)),
    cell("narrow number faint", `${site.hit.length}/${site.hit.length + site.missed.length}`));
  return html("div", { class: "card coverage" },
    html("p", {}, html("code", {}, coverage.worker), " ",
      html("strong", {}, `${coverage.percent}%`),
      span("faint", ` (${coverage.hit} of ${coverage.possible}) `),
      fallsShort(results, coverage) &&
        span("tag bad", `below the ${results.min_fault_coverage}% required`)),
    html("table", {},
      html("tr", {}, html("th", {}, "Call site"),
        faults.map((fault) => html("th", { class: "upright" }, span("", fault))), html("th", {})),
      sites.map(row)));
}

function coverageSection(results) {
  const workers = results.fault_coverage
    .filter((coverage) => coverage.possible > 0 || fallsShort(results, coverage));
  return workers.length > 0 && html("section", { id: "coverage" },
    html("h2", {}, "Fault coverage"),
    html("div", { class: "key cover" }, COVERS.map(([state, mark, meaning]) =>
      span("", html("b", { class: state }, mark), meaning))),
    workers.map((coverage) => coverageTable(results, coverage)));
}

{
  const results = JSON.parse(document.getElementById("results").textContent);
  const list = new ScenarioList(results.scenarios);
  fill(document.body, {},
    [header(results), failureIndex(results.scenarios), list.node, coverageSection(results)]);
  addEventListener("hashchange", () => list.openLinked());
  if (!list.openLinked()) list.openFirst();
}
