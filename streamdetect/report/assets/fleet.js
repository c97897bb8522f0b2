// The overview: the list of sensors, the timeline and the table, all narrowed by one search.

const LANES = 16, ROWS_AT_ONCE = 200;
const fleet = await unpack("overview");
const view = { kind: null, sort: "started", descending: false, rows: ROWS_AT_ONCE, sensor: null, event: null };

fleet.incidents.forEach((incident, rank) => Object.assign(incident, { rank }));
fleet.marks.forEach((mark) => Object.assign(mark, { kind: mark.found ? "found" : "missed", rank: fleet.incidents.length }));
const missed = fleet.marks.filter((mark) => !mark.found);
const events = [...fleet.incidents, ...missed];
for (const event of [...fleet.incidents, ...fleet.marks]) {
  // Only a silence is known to go on after the sensor's last reading.
  const known = event.kind === "silent" ? fleet.span[1] : fleet.sensors[event.sensor].last;
  event.until = event.ended ?? Math.max(known ?? event.opened, event.opened);
  event.length = event.until - event.started;
  event.words = [fleet.sensors[event.sensor].name, event.kind, event.severity, event.ended ? event.reason : "open",
    stamp(event.started), event.message, ...event.channels].join(" ").toLowerCase();
}

function matches(text) {
  return $("search").value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function showFleet() {
  const shown = events.filter((event) => matches(event.words) && (!view.kind || event.kind === view.kind));
  showKinds();
  showSensors(new Set(shown.map((event) => event.sensor)));
  showTable(shown);
  return showTimeline(shown);
}

function showKinds() {
  const counts = { ...fleet.kinds, missed: missed.length };
  const choose = (kind) => () => { view.kind = view.kind === kind ? null : kind; showFleet(); };
  $("kinds").replaceChildren(...Object.keys(COLOURS).filter((kind) => counts[kind]).map(
    (kind) => chip(dot(kind, `${kind} ${count(counts[kind])}`), view.kind === kind, choose(kind))));
}

function showSensors(troubled) {
  const places = [...fleet.sensors.keys()].filter(
    (place) => troubled.has(place) || (!view.kind && matches(fleet.sensors[place].name.toLowerCase())));
  const buttons = places.slice(0, ROWS_AT_ONCE).map((place) => {
    const { name, kinds, learning } = fleet.sensors[place];
    const counts = { ...kinds, missed: missed.filter((mark) => mark.sensor === place).length };
    const tallies = Object.entries(counts).filter(([, number]) => number).map(([kind, number]) => dot(kind, count(number)));
    const state = element("span", { className: "muted" }, learning ? "learning" : "quiet");
    const button = element("button", { title: name, ariaCurrent: place === view.sensor, onclick: () => choose(place, null) });
    button.append(element("span", { className: "name" }, name), tallies.length ? element("span", { className: "tallies" }, ...tallies) : state);
    return button;
  });
  const rest = places.length - buttons.length;
  const more = rest ? `Search to find the other ${count(rest)}.` : places.length ? "" : "No sensor matches.";
  $("sensors").replaceChildren(...buttons, ...(more ? [element("p", { className: "muted" }, more)] : []));
}

function showTable(shown) {
  const key = (event) => (view.sort === "sensor" ? fleet.sensors[event.sensor].name : event[view.sort]);
  const sorted = [...shown].sort((a, b) => ((key(a) > key(b)) - (key(a) < key(b))) * (view.descending ? -1 : 1));
  $("incidents").replaceChildren(...sorted.slice(0, view.rows).map(tableRow));
  $("table").hidden = !shown.length;
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.parentNode.ariaSort = button.dataset.sort !== view.sort ? "none" : view.descending ? "descending" : "ascending";
  }
  const more = chip("Show more", false, () => { view.rows *= 2; showTable(shown); });
  $("listed").replaceChildren(...(shown.length > view.rows ? [`The first ${count(view.rows)} of ${count(shown.length)}. `, more]
    : shown.length ? [] : [events.length ? "No incident matches." : "There were no incidents."]));
}

function tableRow(event) {
  const lasted = event.length ? duration(event.length) : "–";
  const flags = [event.severity === "critical" && "critical", !event.ended && "open", event.reason === "new_normal" && "new normal"];
  const cells = [
    [stamp(event.started).slice(0, 19)], [fleet.sensors[event.sensor].name], [dot(event.kind, event.kind)], [lasted],
    [event.score == null ? "–" : chance(event.score)],
    [...flags.filter(Boolean).map((flag) => element("span", { className: "flag" }, flag)), event.message],
  ];
  const onclick = () => choose(event.sensor, event);
  const properties = { tabIndex: 0, ariaCurrent: event === view.event, onclick, onkeydown: ({ key }) => key === "Enter" && onclick() };
  return element("tr", properties, ...cells.map((content) => element("td", {}, ...content)));
}

async function showTimeline(shown) {
  $("timeline").hidden = !shown.length;
  if (!shown.length) return;
  const places = [...new Set(shown.map((event) => event.sensor))].sort((a, b) => a - b);
  const lanes = new Map(places.slice(0, places.length > LANES + 1 ? LANES : LANES + 1).map((place, lane) => [place, lane]));
  const names = [...lanes.keys()].map((place) => escaped(clipped(fleet.sensors[place].name, 24)));
  if (places.length > lanes.size) names.push(`${count(places.length - LANES)} others`);
  const lane = (event) => lanes.get(event.sensor) ?? LANES;
  const margin = (fleet.span[1] - fleet.span[0]) / 100 || 1000;
  const spot = (event) => [lane(event), Math.round((2 * event.started) / margin), Math.round(event.length / margin)].join();
  const traces = Object.entries(COLOURS).flatMap(([kind, color]) => {
    // Of those that would hide one another, only the worst is drawn.
    const own = [...new Map(shown.filter((event) => event.kind === kind).reverse().map((event) => [spot(event), event])).values()];
    const lengths = line(own.flatMap((event) => [stamp(event.started), stamp(event.until), null]),
      own.flatMap((event) => [lane(event), lane(event), null]), kind, color, { width: 6 });
    return [{ ...lengths, opacity: 0.45, hoverinfo: "skip" }, {
      x: own.map((event) => stamp(event.started)), y: own.map(lane), customdata: own.map((event) => events.indexOf(event)),
      mode: "markers", marker: { color, size: 10, symbol: kind === "missed" ? "x" : "circle", line: { color: "#fff", width: 1 } },
      hoverinfo: "text", text: own.map((event) => escaped(clipped(`${fleet.sensors[event.sensor].name}: ${event.message}`, 110))),
    }];
  });
  const chart = await draw("timeline", traces, {
    height: 40 + 20 * names.length, margin: { l: 60, r: 10, t: 4, b: 36 }, showlegend: false, hovermode: "closest", dragmode: false,
    xaxis: axis({ type: "date", range: [stamp(fleet.span[0] - margin), stamp(fleet.span[1] + margin)] }),
    yaxis: axis({ tickvals: [...names.keys()], ticktext: names, range: [names.length - 0.5, -0.5], automargin: true }),
  });
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", ({ points }) => choose(events[points[0].customdata].sensor, events[points[0].customdata]));
}

async function choose(place, event, scroll = true) {
  Object.assign(view, { sensor: place, event });
  const charts = await unpack(`sensor-${place}`);
  if (view.sensor !== place || view.event !== event) return; // another choice came meanwhile
  const own = (each) => each.sensor === place;
  await Promise.all([
    showFleet(),
    showReadings(fleet.sensors[place], charts, fleet.incidents.filter(own), fleet.marks.filter(own), event),
    showLearned(charts, event),
  ]);
  if (scroll) $("sensor").scrollIntoView({ block: "nearest" });
}

$("search").oninput = () => { view.rows = ROWS_AT_ONCE; showFleet(); };
for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    Object.assign(view, { sort: button.dataset.sort, descending: view.sort === button.dataset.sort && !view.descending });
    showFleet();
  };
}
if (fleet.span[0] !== null) $("span").textContent = `${fleet.span.map((time) => stamp(time).slice(0, 16)).join(" to ")} UTC`;
if (events.length > ROWS_AT_ONCE) view.sort = "rank";
await (fleet.sensors.length ? choose(0, null, false) : showFleet());
document.body.dataset.ready = true;
