// The overview: the headline, the list of sensors and the table of incidents, all narrowed by one selection.

const ROWS_AT_ONCE = 200, COLUMNS = ["started", "sensor", "kind", "length", "rank"];
let rowsListed = ROWS_AT_ONCE;

// The source's overview, with what the page derives from it. Its `events` are the incidents and the missed known events.
function indexed(overview) {
  const sensors = new Map(overview.sensors.map((sensor, rank) => [sensor.name, { ...sensor, rank, marks: [] }]));
  const marks = overview.marks.map((mark) => ({ ...mark, until: mark.ended }));
  for (const mark of marks) sensors.get(mark.sensor).marks.push(mark);
  const incidents = overview.incidents.map((incident) => {
    const sensor = sensors.get(incident.sensor);
    // Only a silence is known to go on after the sensor's last reading.
    const known = incident.kind === "silent" ? overview.span[1] : sensor.last;
    const until = incident.ended ?? Math.max(known ?? incident.opened, incident.opened);
    const verdict = sensor.marks.find((mark) => mark.incident === incident.id)
      ?? sensor.marks.find((mark) => mark.kind === "not scored" && overlaps(mark, [incident.opened, incident.opened]));
    return { ...incident, until, verdict: verdict?.kind };
  });
  const events = [...incidents, ...marks.filter((mark) => mark.kind === "missed")].map((event, rank) => ({
    ...event, order: rank, rank: overview.matched ? -(event.score ?? 0) : rank, length: event.until - event.started,
    words: [event.sensor, event.kind, event.severity, ...flagsOf(event), event.reason, stamp(event.started), event.message,
      ...event.channels.map((channel) => channel.name), ...Object.entries(event.labels ?? {}).map((label) => label.join("="))].join(" ").toLowerCase(),
  }));
  return { ...overview, sensors, marks, events };
}

const flagsOf = (event) => [
  event.severity === "critical" && "critical", event.ended == null && "open",
  event.reason !== "recovered" && event.reason?.replace("_", " "), event.verdict,
].filter(Boolean);
const flags = (event) => flagsOf(event).map((flag) => element("span", { className: `flag ${flag.replace(" ", "-")}` }, flag));
const kindsOf = (event) => (event.verdict === "false alert" ? [event.kind, event.verdict] : [event.kind]);

function tally(events) {
  const counts = {};
  for (const kind of events.flatMap(kindsOf)) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}

// What the search, the kind and the timeline's period leave. `found` is before the kind, so that each kind has its count.
function selected(fleet, { search = "", kind: asked, during }) {
  const kind = Object.keys(COLOURS).find((known) => known === asked);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean), period = periodOf(during);
  const matches = (text) => fleet.matched || words.every((word) => text.includes(word));
  const matching = fleet.events.filter((event) => matches(event.words));
  const ofKind = (event) => !kind || kindsOf(event).includes(kind), inPeriod = (event) => !period || overlaps(event, period);
  const found = matching.filter(inPeriod), events = found.filter(ofKind), anyTime = matching.filter(ofKind);
  const troubled = new Set(anyTime.map((event) => event.sensor));
  const sensors = [...fleet.sensors.values()].filter(({ name }) => troubled.has(name) || fleet.matched || (!kind && matches(name.toLowerCase())));
  return { found, events, anyTime, sensors, kind, period, narrowed: Boolean(words.length || kind || period) };
}

function showHeadline(fleet, { narrowed, period, events, sensors }) {
  const incidents = events.filter((event) => event.kind !== "missed");
  const parts = { sensors: sensors.length, incidents: incidents.length, open: incidents.filter((each) => each.ended == null).length, ...(!period && fleet.matched) };
  const counted = (name, caption) => [caption, `${narrowed ? `${count(parts[name])} of ` : ""}${count(fleet.totals[name])}`];
  const noun = (name) => (fleet.totals[name] === 1 ? name.slice(0, -1) : name);
  const figures = [counted("sensors", noun("sensors")), counted("incidents", noun("incidents")), counted("open", "still open"), ...Object.entries(fleet.figures)];
  fill("figures", figures.map(([caption, text]) => element("div", {}, element("dt", {}, caption), element("dd", {}, text))));
  $("span").textContent = fleet.span[0] === null ? "" : `${fleet.span.map((time) => stamp(time).slice(0, 16)).join(" to ")} UTC`;
  $("left-out").textContent = fleet.notes.join(" ");
  $("rejected").hidden = !fleet.rejected.length;
  fill("rejections", fleet.rejected.map((text) => element("li", {}, text)));
}

function showKinds(fleet, { found, kind: chosen, narrowed, period }) {
  // With nothing narrowed, the counts include the incidents that the page has no room to list.
  const counts = { ...tally(found), ...((fleet.matched ? period : narrowed) ? {} : fleet.kinds) };
  const button = (kind) => chip(kind, dot(kind, `${kind} ${count(counts[kind] ?? 0)}`),
    () => go({ kind: kind !== chosen && kind }, { step: true }), { ariaPressed: kind === chosen });
  fill("kinds", Object.keys(COLOURS).filter((kind) => counts[kind] || kind === chosen).map(button));
}

function showSensors({ matched }, { sensors, events, narrowed }, chosen) {
  const own = Map.groupBy(events, (event) => event.sensor);
  const buttons = sensors.slice(0, ROWS_AT_ONCE).map(({ name, kinds, learning, muted }) => {
    const counts = matched ? kinds : { ...tally(own.get(name) ?? []), ...(narrowed ? {} : kinds) }; // the console counts the open ones
    const tallies = Object.keys(COLOURS).filter((kind) => counts[kind]).map((kind) => dot(kind, count(counts[kind])));
    const state = muted ? "muted" : learning ? "learning" : Object.keys(kinds).length ? "none selected" : matched ? "" : "quiet";
    return element("button", { key: name, ariaCurrent: name === chosen?.name, onclick: () => choose(name) },
      element("span", { className: "name" }, name),
      tallies.length ? element("span", { className: "tallies" }, ...tallies) : element("span", { className: "muted" }, state));
  });
  const rest = Math.max(matched?.sensors ?? 0, sensors.length) - buttons.length;
  const more = rest ? `Search to find the other ${count(rest)}.` : sensors.length ? "" : "No sensor matches.";
  fill("sensors", [...buttons, more && element("p", { className: "muted" }, more)]);
}

function showTable(fleet, { events }, chosen, sort = "") {
  const column = COLUMNS.find((name) => sort.endsWith(name)) ?? (fleet.matched ? "order" : fleet.events.length > ROWS_AT_ONCE ? "rank" : "started");
  const sign = sort.startsWith("-") ? -1 : 1;
  const sorted = events.toSorted((a, b) => sign * ((a[column] > b[column]) - (a[column] < b[column])));
  // The chosen one is always listed, however far down it is.
  fill("incidents", sorted.filter((event, row) => row < rowsListed || event === chosen).map((event) => tableRow(event, event === chosen)));
  $("table").hidden = !events.length;
  for (const button of document.querySelectorAll("[data-sort]")) {
    const own = button.dataset.sort;
    button.parentNode.ariaSort = own !== column ? "none" : sign < 0 ? "descending" : "ascending";
    button.onclick = () => go({ sort: own === column && sign > 0 ? `-${own}` : own });
  }
  async function showMore() {
    const next = rowsListed;
    rowsListed *= 2;
    await show();
    $("incidents").children[next]?.focus();
  }
  fill("listed", events.length > rowsListed ? [`The first ${count(rowsListed)} of ${count(events.length)}. `, chip("more", "Show more", showMore)]
    : [!events.length && (fleet.events.length || fleet.totals.incidents ? "No incident matches." : "There were no incidents.")]);
}

function tableRow(event, current) {
  const cells = [
    [second(event.started)], [element("span", { className: "name" }, event.sensor)], [dot(event.kind, event.kind)], [event.length ? duration(event.length) : "–"],
    [event.score == null ? "–" : chance(event.score)], [...flags(event), event.message],
  ];
  const properties = { key: event.id, tabIndex: 0, ariaCurrent: current, onclick: () => choose(event.sensor, event.id), onkeydown: rowKey };
  return element("tr", properties, ...cells.map((content) => element("td", {}, ...content)));
}

function rowKey(press) {
  const row = press.currentTarget, rows = row.parentNode;
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling, Home: rows.firstElementChild, End: rows.lastElementChild }[press.key];
  const choosing = press.key === "Enter" || press.key === " ";
  if (press.altKey || press.ctrlKey || press.metaKey || !(next || choosing)) return;
  press.preventDefault();
  if (choosing) row.click();
  else next.focus();
}
