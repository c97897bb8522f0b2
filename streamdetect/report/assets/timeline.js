// Every selected incident in time, with a lane for each of the worst sensors.

const LANES = 16;

async function showTimeline(fleet, { anyTime, events, period: zoomed }, chosen) {
  $("timeline").hidden = $("timeline-zoom").hidden = !anyTime.length && !zoomed;
  if ($("timeline").hidden) return;
  const sensors = [...new Set(anyTime.map((event) => event.sensor))].sort((a, b) => fleet.sensors.get(a).rank - fleet.sensors.get(b).rank);
  const named = sensors.slice(0, sensors.length > LANES + 1 ? LANES : LANES + 1), lanes = new Map(named.map((name, lane) => [name, lane]));
  const labels = named.map((name) => escaped(distinct(name, named, $("timeline").clientWidth < 500 ? 14 : 28)));
  if (sensors.length > named.length) labels.push(`${count(sensors.length - LANES)} others`);
  const lane = (event) => lanes.get(event.sensor) ?? LANES;
  const [first, last] = fleet.span, margin = (last - first) / 100 || 1000;
  const whole = [first - margin, last + margin], period = zoomed ?? whole, grain = (period[1] - period[0]) / 200;

  // Of those that would hide one another, only the worst is drawn.
  const spot = (event) => [lane(event), Math.round(event.started / grain), Math.round((event.until - event.started) / grain / 2)].join();
  const visible = (some) => [...new Map(some.toReversed().map((event) => [spot(event), event])).values()];
  const bars = (some, kind, width, opacity) => ({
    ...line(some.flatMap((event) => [stamp(event.started), stamp(event.until), null]), some.flatMap((event) => [lane(event), lane(event), null]), kind, COLOURS[kind], { width }),
    opacity, hoverinfo: "skip",
  });
  const dots = (some, name, marker) => ({ x: some.map((event) => stamp(event.started)), y: some.map(lane), name, mode: "markers", marker, hoverinfo: "skip" });
  const traces = [...Map.groupBy(events, (event) => event.kind)].flatMap(([kind, all]) => {
    const own = visible(all), marker = { color: COLOURS[kind], size: 10, symbol: kind === "missed" ? "x" : "circle", line: { color: "#fff", width: 1 } };
    const text = own.map((event) => escaped(clipped(`${distinct(event.sensor, named, 40)}: ${event.message}`, 110)));
    return [bars(own, kind, 6, 0.45), { ...dots(own, kind, marker), customdata: own.map((event) => event.order), hoverinfo: "text", text }];
  });
  const ring = (symbol, size, color) => ({ symbol, size, color, line: { width: 1.5 } });
  const chart = await draw("timeline", [
    bars(visible(fleet.marks.filter((mark) => mark.kind === "not scored" && lanes.has(mark.sensor))), "not scored", 16, 0.2),
    ...traces,
    dots(visible(events.filter((event) => event.verdict === "false alert")), "false alert", ring("square-open", 13, COLOURS["false alert"])),
    dots(events.includes(chosen) ? [chosen] : [], "chosen", ring("circle-open", 17, BLUE)),
  ], {
    height: 40 + 20 * labels.length, margin: { l: 60, r: 10, t: 4, b: 36 }, showlegend: false, hovermode: "closest",
    xaxis: axis({ type: "date", range: period.map(stamp) }),
    yaxis: axis({ tickvals: [...labels.keys()], ticktext: labels, range: [labels.length - 0.5, -0.5], automargin: true, fixedrange: true }),
  });
  zoomable(chart, period, whole, (to) => go({ during: periodText(to) }));
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", ({ points }) => {
    const { sensor, id } = fleet.events[points[0].customdata];
    choose(sensor, id);
  });
}
