// One sensor through time: each channel in its expected band, and below them the probability against epsilon.

const CHANNELS_AT_FIRST = 3, MOST_SHADED = 300, CONTEXT = 55; // readings shown on each side of an incident
const OVERHANG = 0.1; // of the readings in view: how much of a silence after the last one is shown
const CHANNEL_HEIGHT = 140, CHANNELS_HEIGHT = 230, PROBABILITY_HEIGHT = 115, HEADING_HEIGHT = 24;

// Times and ordinals from their steps, and `drawn`: the rows in order, with -1 where the line breaks.
function decoded(curve) {
  let microseconds = 0, passed = 0;
  const time = curve.steps.map((step) => (microseconds += step) / 1000), gaps = new Set(curve.gaps);
  const drawn = [...time.keys()].flatMap((row) => (gaps.has(row) ? [-1, row] : [row]));
  const ordinal = curve.strides.map((stride) => (passed += stride));
  return { ...curve, time, ordinal, drawn, x: drawn.map((row) => (row < 0 ? null : stamp(time[row]))) };
}

const decodedCharts = (charts) => charts && { ...charts, probability: decoded(charts.probability), channels: charts.channels.map(decoded) };
const along = (curve, numbers) => curve.drawn.map((row) => numbers[row] ?? null);

// An angle's band may pass through the end of its scale, as from 350 to 10. It is then two, which reach the ends.
const wraps = ({ low, high }) => low.some((edge, row) => edge != null && high[row] != null && edge > high[row]);

function bandOutline(channel) {
  const { low, high, time } = channel, [bottom, top] = extent(channel, ["value", "low", "high"], [-Infinity, Infinity]);
  const shapeOf = (row) => (low[row] == null || high[row] == null ? null : low[row] > high[row] ? "split" : "whole");
  const x = [], y = [];
  let run = [], shape = null, before = -1;
  for (const [place, row] of [...channel.drawn, -1].entries()) {
    const own = shapeOf(row);
    if (own !== shape) {
      // Where one shape gives way to the other, they meet halfway.
      const halfway = own && shape && stamp((time[before] + time[row]) / 2);
      if (halfway) run.push([halfway, before]);
      for (const piece of { whole: [[low, high]], split: [[low, top], [bottom, high]] }[shape] ?? []) {
        for (const edge of piece) for (const [when, each] of run.reverse()) { x.push(when); y.push(edge[each] ?? edge); }
        x.push(null); y.push(null);
      }
      [run, shape] = [halfway ? [[halfway, row]] : [], own];
    }
    if (own) run.push([channel.x[place], row]);
    before = row;
  }
  return { x, y };
}

function channelTraces(channel, place) {
  const shared = { yaxis: `y${place + 2}`, showlegend: place === 0 };
  const readings = line(channel.x, along(channel, channel.value), "reading", INK, { width: 1 });
  // A line from 359 to 1 would cross the whole chart.
  const dots = wraps(channel) && { mode: "markers" };
  return [
    { ...bandOutline(channel), name: "expected band", mode: "none", fill: "toself", fillcolor: BAND, hoverinfo: "skip", ...shared },
    { ...line(channel.x, along(channel, channel.expected), "expected", PALE, { width: 1 }), marker: { size: 2, color: PALE }, ...dots, ...shared },
    { ...readings, mode: channel.time.length < 200 ? "lines+markers" : "lines", marker: { size: 3, color: INK }, ...dots, ...shared },
  ];
}

function extent(curve, columns, [from, to], more = []) {
  let low = Math.min(...more), high = Math.max(...more);
  curve.time.forEach((time, row) => {
    for (const number of time >= from && time <= to ? columns.map((name) => curve[name][row]) : []) {
      if (number != null) [low, high] = [Math.min(low, number), Math.max(high, number)];
    }
  });
  return low <= high ? [low, high] : [0, 1];
}

// The readings in view, and their band unless it would dwarf them.
function valueRange(channel, period, marked) {
  const [low, high] = extent(channel, ["value"], period, marked), [bottom, top] = extent(channel, ["value", "low", "high"], period, marked);
  const span = high - low || top - bottom || Math.abs(high) / 10 || 1;
  const from = Math.max(bottom, low - 2 * span) - span / 50, to = Math.min(top, high + 2 * span) + span / 50;
  return [from - (to - from) / 20, to + (to - from) / 20];
}

function shade({ started, until, kind }, chosen) {
  const color = COLOURS[kind];
  return { type: "rect", yref: "paper", y0: 0, y1: 1, x0: stamp(started), x1: stamp(until), layer: "below",
    fillcolor: `${color}26`, line: { color: chosen ? color : `${color}60`, width: chosen ? 2 : 1 } };
}

// A strip above the charts, for what the labels say.
function markTraces(marks) {
  return [...Map.groupBy(marks, (mark) => mark.kind)].map(([kind, own]) => {
    const x = own.flatMap((mark) => [stamp(mark.started), stamp(mark.until), null]);
    const name = kind === "found" || kind === "missed" ? `known event, ${kind}` : kind;
    return {
      ...line(x, x.map((time) => time && 0.5), name, COLOURS[kind], { width: 6 }), yaxis: "y99", cliponaxis: false,
      mode: "lines+markers", marker: kind === "false alert" ? { symbol: "triangle-down", size: 12 } : { symbol: "square", size: 6 },
      hoverinfo: "text", text: own.flatMap((mark) => Array(3).fill(escaped(mark.message))),
    };
  });
}

// The readings that the chosen incident's alert quotes.
function quotedTraces(channels, event) {
  const own = channels.map((channel, place) => [place, event?.channels.find(({ name }) => name === channel.name)?.value]);
  return own.filter(([, value]) => value != null).map(([place, value], number) => ({
    x: [stamp(event.time)], y: [value], yaxis: `y${place + 2}`, name: "quoted reading", showlegend: !number, hoverinfo: "skip", cliponaxis: false,
    mode: "markers", marker: { symbol: "diamond", size: 12, color: COLOURS[event.kind], line: { color: "#fff", width: 1.5 } },
  }));
}

function roleOf(channel, event) {
  const place = event?.channels.findIndex(({ name }) => name === channel.name) ?? -1;
  return place < 0 ? "" : event.kind === "missed" ? (place ? "" : "most unusual") : place ? "involved" : "responsible";
}

function drawReadings(charts, channels, incidents, marks, event, period) {
  const { probability, epsilon } = charts, names = charts.channels.map((channel) => channel.name), narrow = $("readings").clientWidth < 500;
  const limit = -Math.log10(epsilon), top = Math.min(Math.max(extent(probability, ["score"], period)[1], 1.4 * limit), 4 * limit + 4);
  const each = Math.max(CHANNEL_HEIGHT, CHANNELS_HEIGHT / (channels.length || 1)), height = PROBABILITY_HEIGHT + channels.length * each;
  const domain = (below, size) => [below / height, (below + size - HEADING_HEIGHT) / height];
  const heading = (text, [, y], role) => ({
    text: `<b>${escaped(text)}</b>${role ? ` <span style="color:${COLOURS[event.kind]}">◆ ${role}</span>` : ""}`,
    xref: "paper", yref: "paper", x: 0, y, yanchor: "bottom", showarrow: false, bgcolor: "#fff", font: { color: INK, size: 12 },
  });
  const ticks = [...Array(4).keys()].map((tick) => tick * Math.ceil(top / 3.5));
  const inView = marks.filter((mark) => overlaps(mark, period));
  const shaded = [inView.filter((mark) => mark.kind === "not scored"), incidents.filter((incident) => overlaps(incident, period))];
  const layout = {
    height: height + (narrow ? 130 : 60), margin: { l: narrow ? 44 : 60, r: 10, t: 20, b: 40 }, hovermode: "x unified", hoversubplots: "axis",
    xaxis: axis({ type: "date", range: period.map(stamp), hoverformat: "%Y-%m-%d %H:%M:%S" }),
    yaxis: axis({ domain: domain(0, PROBABILITY_HEIGHT), range: [0, top * 1.05], fixedrange: true, tickvals: ticks, ticktext: ticks.map((tick) => (tick ? `1e-${tick}` : "1")) }),
    yaxis99: { domain: [1 - 8 / height, 1], range: [0, 1], visible: false, fixedrange: true },
    shapes: shaded.flatMap((some) => some.slice(0, MOST_SHADED)).map((stretch) => shade(stretch, stretch === event)),
    annotations: [heading("probability", domain(0, PROBABILITY_HEIGHT))],
  };
  const quoted = overlaps({ started: event?.time, until: event?.time }, period) ? quotedTraces(channels, event) : [];
  channels.forEach((channel, place) => {
    const own = domain(height - (place + 1) * each, each), marked = quoted.find((trace) => trace.yaxis === `y${place + 2}`)?.y ?? [];
    layout[`yaxis${place + 2}`] = axis({ domain: own, range: valueRange(channel, period, marked), fixedrange: true, automargin: true, hoverformat: ".7~g" });
    layout.annotations.push(heading(distinct(channel.name, names, narrow ? 22 : 60) + measure(channel), own, roleOf(channel, event)));
  });
  const scores = along(probability, probability.score);
  return draw("readings", [
    ...channels.flatMap(channelTraces),
    { ...line(probability.x, scores.map((score) => score && Math.min(score, top)), "probability", BLUE, { width: 1 }),
      text: scores.map(chance), hovertemplate: "%{text}", showlegend: false },
    { ...line(period.map(stamp), [limit, limit], `epsilon ${epsilon.toExponential()}`, RED, { width: 1, dash: "dash" }), hoverinfo: "skip" },
    ...quoted,
    ...markTraces(inView),
  ], layout);
}

// A period cut to the sensor's own readings, which a long silence would squeeze out of sight.
function fitted([from, to], { time }) {
  const start = Math.max(from, time[0]), last = time.at(-1);
  const end = Math.min(to, last + OVERHANG * (last - start));
  return [start, end > start ? end : start + 1000];
}

function around(event, { time }) {
  if (event.until < time[0]) return fitted([time[0], time.at(-1)], { time }); // the console no longer has that time
  const place = (moment) => time.filter((each) => each < moment).length;
  const from = time[Math.max(place(event.started) - CONTEXT, 0)], to = time[Math.min(place(event.until) + CONTEXT, time.length - 1)];
  const lead = (Math.min(event.until, time.at(-1)) - event.started) / 2;
  return fitted([Math.min(from, event.started - lead), Math.max(to, event.until, event.time ?? to)], { time });
}

// The channels that the user has switched on or off, for as long as the same thing stays chosen.
let toggled = { choice: null, names: new Set() };

async function showReadings(sensor, charts, incidents, event, zoom) {
  fill("name", [sensor.name]);
  const absent = sensor.judged ? `The page had no room for this sensor's charts: run again with just its file or, if that has a sensor column, with --sensor ${sensor.name}` : "There are no readings to show under this name. A peer group has none of its own.";
  fill("notes", [!charts && absent, sensor.muted && `Muted until ${second(sensor.muted)} UTC, by its own clock: it raises no alerts.`, sensor.learning && `Still learning: it ${sensor.learning}.`, ...sensor.hints].map(note));
  for (const id of ["readings", "channels", "readings-zoom", "drawn"]) $(id).hidden = !charts;
  if (!charts) return;

  const choice = JSON.stringify([sensor.name, event?.id]), { probability } = charts;
  if (toggled.choice !== choice) toggled = { choice, names: new Set() };
  const blamed = (event?.channels ?? []).flatMap(({ name }) => charts.channels.filter((channel) => channel.name === name));
  const channels = [...new Set([...blamed, ...charts.channels])];
  const shown = channels.filter(({ name }, place) => place < CHANNELS_AT_FIRST !== toggled.names.has(name));
  const toggle = (name) => () => { if (!toggled.names.delete(name)) toggled.names.add(name); show(); };
  fill("channels", (channels.length > 1 ? channels : []).map((channel) => chip(channel.name, channel.name, toggle(channel.name),
    { ariaPressed: shown.includes(channel), className: `chip ${roleOf(channel, event) && "blamed"}` })));

  const { time, ordinal } = channels[0], all = ordinal.at(-1) + 1;
  $("drawn").textContent = [
    "Times are UTC. Zoom with the buttons, or drag with a mouse.",
    time.length < all && `${count(time.length)} of ${plural(all, "reading")} are drawn: the highest, lowest and least probable of each stretch, and all those around the worst incidents.`,
    channels.length < charts.width && `${channels.length} of ${count(charts.width)} channels are charted, those at fault first.`,
    incidents.length > MOST_SHADED && `The worst ${MOST_SHADED} incidents in view are shaded.`,
  ].filter(Boolean).join(" ");
  const whole = fitted([probability.time[0], Math.max(probability.time.at(-1), ...incidents.map((incident) => incident.until))], probability);
  const period = periodOf(zoom) ?? (event && zoom !== "all" ? around(event, probability) : whole);
  const chart = await drawReadings(charts, shown, incidents, sensor.marks, event, period);
  zoomable(chart, period, whole, (to) => go({ sensor: sensor.name, incident: event?.id, zoom: periodText(to) ?? (event && "all") }));
}
