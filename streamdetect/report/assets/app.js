// The page as a function of its address and of `source`, which is its only way to the data:
//   source.overview()       a promise of the sensors, incidents and marks, as `report/report.py` gathers them
//   source.charts(name)     a promise of that sensor's curves, or of null
//   source.watch(refresh)   calls `refresh` whenever either may have changed

let fleet, charted = {}, turn = 0;

async function refresh() {
  fleet = indexed(await source.overview());
  charted = {};
  await show();
}

async function show() {
  const place = address(), selection = selected(fleet, place), own = ++turn;
  const event = selection.anyTime.find(({ id }) => id === place.incident);
  const sensor = selection.sensors.find(({ name }) => name === (event?.sensor ?? place.sensor)) ?? selection.sensors[0];
  const lost = place.incident ? !fleet.events.some(({ id }) => id === place.incident) : place.sensor && !fleet.sensors.has(place.sensor);
  delete document.body.dataset.ready;
  if ($("search").value !== (place.search ?? "")) $("search").value = place.search ?? "";
  showHeadline(fleet, selection);
  showKinds(fleet, selection);
  showSensors(selection, sensor);
  showTable(fleet, selection, event, place.sort);
  $("lost").hidden = !lost;
  if (charted.name !== sensor?.name) charted = { name: sensor?.name, charts: sensor && source.charts(sensor.name).then(decodedCharts) };
  const charts = await charted.charts;
  if (own !== turn) return; // another change came meanwhile
  $("sensor").hidden = !sensor;
  const incidents = selection.anyTime.filter((each) => each.sensor === sensor?.name && each.kind !== "missed");
  // A zoom belongs to what was chosen when it was made.
  const zoom = sensor?.name === place.sensor && event?.id === place.incident ? place.zoom : undefined;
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
  go({ search: $("search").value });
};
$("skip").onclick = () => $("name").focus();
addEventListener("hashchange", () => show().then(reveal));
await refresh();
reveal();
source.watch(refresh);
