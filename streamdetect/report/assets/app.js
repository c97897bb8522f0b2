// The page as a function of its address and of `source`, which is its only way to the data:
//   source.overview(place)         a promise of the sensors, incidents and marks, as `report/report.py` gathers them
//   source.charts(name, incident)  a promise of that sensor's curves, or of null
//   source.watch(refresh)          calls `refresh` whenever either may have changed
//   source.command(command)        only in the console, whose overview is already searched and has `matched` counts

const fleetOf = remembered(indexed), chartsOf = remembered(decodedCharts);
let turn = 0;

async function show() {
  const place = address(), own = ++turn;
  delete document.body.dataset.ready;
  if ($("search").value !== (place.search ?? "")) $("search").value = place.search ?? "";
  const fleet = fleetOf(await source.overview(place));
  if (own !== turn) return; // another change came meanwhile
  const selection = selected(fleet, place), event = selection.anyTime.find(({ id }) => id === place.incident);
  const sensor = selection.sensors.find(({ name }) => name === (event?.sensor ?? place.sensor)) ?? selection.sensors[0];
  const lost = place.incident ? !fleet.events.some(({ id }) => id === place.incident) : place.sensor && !fleet.sensors.has(place.sensor);
  showHeadline(fleet, selection);
  if (source.command) showOpen(fleet, selection, event);
  showKinds(fleet, selection);
  showSensors(fleet, selection, sensor);
  showTable(fleet, selection, event, place.sort);
  $("lost").hidden = !lost;
  const charts = sensor && chartsOf(await source.charts(sensor.name, event?.id));
  if (own !== turn) return;
  $("sensor").hidden = !sensor;
  const incidents = selection.anyTime.filter((each) => each.sensor === sensor?.name && each.kind !== "missed");
  // A zoom belongs to what was chosen when it was made.
  const zoom = sensor?.name === place.sensor && event?.id === place.incident ? place.zoom : undefined;
  if (source.command && sensor) showCommands(sensor);
  showIncident(sensor, event);
  await Promise.all([
    showTimeline(fleet, selection, event),
    sensor && showReadings(sensor, charts, incidents, event, zoom),
    showExpected(charts, event),
    showLearned(event ? null : charts),
  ]);
  if (own === turn) document.body.dataset.ready = true;
}

function reveal() {
  const { sensor, incident } = address(), row = $("incidents").querySelector("[aria-current=true]");
  const hidden = row && (row.offsetTop < $("table").scrollTop || row.offsetTop + row.offsetHeight > $("table").scrollTop + $("table").clientHeight);
  if (hidden) $("table").scrollTop = row.offsetTop - $("table").clientHeight / 2;
  if (sensor || incident) $("sensor").scrollIntoView({ block: $("sensor").offsetHeight > innerHeight ? "start" : "nearest" });
}

const choose = (sensor, incident) => go({ sensor, incident, zoom: null }, { step: true }).then(reveal);

$("search").oninput = () => {
  rowsListed = ROWS_AT_ONCE;
  go({ search: $("search").value, sensor: null, incident: null, zoom: null });
};
$("skip").onclick = () => $("name").focus();
addEventListener("hashchange", () => show().then(reveal));
if (source.command) $("all").parentNode.append($("all")); // the present comes before the past
await show();
reveal();
source.watch(show);
