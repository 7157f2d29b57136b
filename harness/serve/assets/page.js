// Shows what the control API says, once a second. It only ever reads.

const MESSAGES_SHOWN = 50;
const EVENTS_SHOWN = 200;
const BODY_CHARACTERS = 4000;

function table(headings, rows) {
  return html("table", {},
    html("tr", {}, headings.map((heading) => html("th", {}, heading))),
    rows.map((cells) => html("tr", {}, cells)));
}

function listCard(headings, rows, ifEmpty) {
  return html("div", { class: "card" },
    rows.length > 0 ? table(headings, rows) : html("p", { class: "faint" }, ifEmpty));
}

function messageCells(message) {
  const { body, attributes, group } = message;
  const values = Object.entries(attributes ?? {})
    .map(([name, value]) => `${name}=${value.StringValue ?? value.BinaryValue}`);
  return [
    cell("narrow", message.state.replace("_", " "), " ",
      html("span", { class: "faint", "data-countdown": message.id })),
    cell("narrow number", message.receive_count),
    cell("", html("pre", {}, body.slice(0, BODY_CHARACTERS), body.length > BODY_CHARACTERS && "…"),
      span("mono faint", [group && `group ${group}`, ...values].filter(Boolean).join(" · "))),
    cell("narrow mono faint", message.id),
  ];
}

function queueCard(queue) {
  const { visible, delayed, in_flight: inFlight, messages } = queue;
  const unlisted = visible + delayed + inFlight - messages.length;
  const count = (number, label) => span(number > 0 ? "tag" : "tag faint", `${number} ${label}`);
  return html("div", { class: "card", "data-queue": queue.name },
    html("p", { class: "queue" }, html("strong", {}, queue.name),
      count(visible, "visible"), count(inFlight, "in flight"), count(delayed, "delayed"),
      queue.dlq && span("faint", `dead letters go to ${queue.dlq}`),
      html("code", { class: "faint" }, queue.url)),
    messages.length > 0 && html("div", { class: "long" },
      table(["State", "Receives", "Body", "Id"], messages.map(messageCells))),
    unlisted > 0 && html("p", { class: "faint" }, `and ${counted(unlisted, "more message")}`));
}

function faultCells({ rule, fired, times, state }) {
  return [
    cell("mono", rule),
    cell("narrow", times === "always" ? fired : `${fired} of ${times}`),
    cell("narrow", span(state === "active" ? "tag fault" : "tag faint", state)),
  ];
}

// Newest first, with each reply on the line of its call.
function eventRows(events) {
  const byCall = (kind) =>
    new Map(events.filter((event) => event.kind === kind).map((event) => [event.call, event]));
  const [calls, replies] = [byCall("call"), byCall("reply")];
  const outcome = ({ failed, dropped, text }) => span(failed || dropped ? "bad" : "faint", text);
  const cells = (event) => [
    cell("narrow number mono faint", `${(event.at_ms / 1000).toFixed(3)}s`),
    cell("mono",
      event.id && span("faint", `message ${event.id.slice(0, 8)} `),
      event.kind === "reply" ? outcome(event) : event.text,
      event.fault && [" ", span("tag fault", `injected ${event.fault}`)],
      event.kind === "call" && replies.has(event.call) && [" → ", outcome(replies.get(event.call))]),
  ];
  return events.filter(({ kind, call }) => kind !== "reply" || !calls.has(call)).map(cells).reverse();
}

// Draws again only what changed, so that a selection or a scroll position lasts.
const drawn = new Map();
function update(id, data, draw) {
  const state = JSON.stringify(data, (key, value) => (key === "visible_in_ms" ? 0 : value));
  if (drawn.get(id) === state) return;
  drawn.set(id, state);
  const node = document.getElementById(id);
  node.replaceChildren();
  fill(node, {}, [draw(data)]);
}

function updateCountdowns(queues) {
  const waits = new Map(queues.flatMap(({ messages }) => messages)
    .map((message) => [message.id, message.visible_in_ms]));
  for (const node of document.querySelectorAll("[data-countdown]")) {
    const ms = waits.get(node.dataset.countdown);
    node.textContent = ms > 0 ? `for ${Math.ceil(ms / 1000)}s` : "";
  }
}

async function get(name) {
  const response = await fetch(`/_mishap/${name}`);
  return response.json();
}

async function refresh() {
  const [health, clock, { queues }, { faults }, { events }] = await Promise.all([
    get("health"),
    get("clock"),
    get(`queues?limit=${MESSAGES_SHOWN}`),
    get("faults"),
    get(`journal?limit=${EVENTS_SHOWN}`),
  ]);
  update("clock", clock, ({ now, at_ms: ms }) =>
    [html("code", {}, now), span("faint", ` · ${roughTime(ms)} since the start`)]);
  update("queues", queues, () =>
    queues.length > 0 ? queues.map(queueCard) : listCard([], [], "No queues."));
  updateCountdowns(queues);
  update("faults", faults, () => listCard(["Rule", "Fired", ""], faults.map(faultCells),
    "No faults. POST a rule to /_mishap/faults."));
  update("events", events, () =>
    listCard(["At", "Event"], eventRows(events), "Nothing has happened."));
  return health.error;
}

async function poll() {
  if (!document.hidden) {
    const trouble = await refresh().catch(() => "not answering");
    document.body.classList.toggle("stale", Boolean(trouble));
    update("health", trouble ?? null, () =>
      trouble ? span("tag bad", trouble) : span("tag good", "running"));
  }
  setTimeout(poll, 1000);
}

fill(document.body, {}, [
  html("header", {}, html("h1", {}, "mishap serve"), html("span", { id: "health" }),
    html("span", { id: "clock" })),
  Object.entries({ queues: "Queues", faults: "Faults", events: "Latest events" })
    .map(([id, title]) => html("section", {}, html("h2", {}, title), html("div", { id }))),
]);
poll();
