// One sensor through time: each channel in its expected band, and below them the probability against epsilon.

const CHANNELS_AT_FIRST = 3, MOST_SHADED = 300, CONTEXT = 55; // readings shown on each side of an incident
const OVERHANG = 0.1; // of the readings in view: how much of a silence after the last one is shown
const CHANNEL_HEIGHT = 140, CHANNELS_HEIGHT = 230, PROBABILITY_HEIGHT = 115, HEADING_HEIGHT = 24;

// Times from their steps, and `drawn`: the rows in order, with -1 where the line breaks.
function decoded(curve) {
  let microseconds = 0;
  const time = curve.steps.map((step) => (microseconds += step) / 1000), gaps = new Set(curve.gaps);
  const drawn = [...time.keys()].flatMap((row) => (gaps.has(row) ? [-1, row] : [row]));
  return { ...curve, time, drawn, x: drawn.map((row) => (row < 0 ? null : stamp(time[row]))) };
}

const along = (curve, numbers) => curve.drawn.map((row) => numbers[row] ?? null);

function bandOutline(channel) {
  const x = [], y = [];
  let run = [];
  for (const place of [...channel.drawn.keys(), -1]) {
    const row = channel.drawn[place];
    if (channel.low[row] != null && channel.high[row] != null) { run.push(place); continue; }
    for (const edge of run.length ? [channel.low, channel.high] : []) {
      for (const each of run.reverse()) { x.push(channel.x[each]); y.push(edge[channel.drawn[each]]); }
    }
    if (run.length) { x.push(null); y.push(null); }
    run = [];
  }
  return { x, y };
}

function channelTraces(channel, place) {
  const shared = { yaxis: `y${place + 2}`, showlegend: place === 0 };
  const readings = line(channel.x, along(channel, channel.value), "reading", INK, { width: 1 });
  return [
    { ...bandOutline(channel), name: "expected band", mode: "none", fill: "toself", fillcolor: "#2457c526", hoverinfo: "skip", ...shared },
    { ...line(channel.x, along(channel, channel.expected), "expected", "#6d93e3", { width: 1 }), ...shared },
    { ...readings, mode: channel.time.length < 200 ? "lines+markers" : "lines", marker: { size: 3 }, ...shared },
  ];
}

function extent(curve, columns, [from, to]) {
  let low = Infinity, high = -Infinity;
  curve.time.forEach((time, row) => {
    for (const number of time >= from && time <= to ? columns.map((name) => curve[name][row]) : []) {
      if (number != null) [low, high] = [Math.min(low, number), Math.max(high, number)];
    }
  });
  return low <= high ? [low, high] : [0, 1];
}

// The readings in view, and their band unless it would dwarf them.
function valueRange(channel, period) {
  const [low, high] = extent(channel, ["value"], period), [bottom, top] = extent(channel, ["value", "low", "high"], period);
  const span = high - low || top - bottom || Math.abs(high) / 10 || 1;
  const from = Math.max(bottom, low - 2 * span) - span / 50, to = Math.min(top, high + 2 * span) + span / 50;
  return [from - (to - from) / 20, to + (to - from) / 20];
}

function shade({ started, until, kind }) {
  const color = COLOURS[kind];
  return { type: "rect", yref: "paper", y0: 0, y1: 1, x0: stamp(started), x1: stamp(until), layer: "below",
    fillcolor: `${color}26`, line: { color: `${color}80`, width: 1 } };
}

function markTraces(marks) {
  return ["found", "missed"].flatMap((kind) => {
    const own = marks.filter((mark) => mark.kind === kind);
    const x = own.flatMap((mark) => [stamp(mark.started), stamp(mark.until), null]);
    return own.length ? [{
      ...line(x, x.map((time) => time && 0.5), `known event, ${kind}`, COLOURS[kind], { width: 6 }), yaxis: "y99",
      mode: "lines+markers", marker: { symbol: "square", size: 6 }, hoverinfo: "text",
      text: own.flatMap((mark) => Array(3).fill(escaped(mark.message))),
    }] : [];
  });
}

function drawReadings(channels, probability, epsilon, incidents, marks, period) {
  const limit = -Math.log10(epsilon), top = Math.min(Math.max(extent(probability, ["score"], period)[1], 1.4 * limit), 4 * limit + 4);
  const each = Math.max(CHANNEL_HEIGHT, CHANNELS_HEIGHT / (channels.length || 1)), height = PROBABILITY_HEIGHT + channels.length * each;
  const domain = (below, size) => [below / height, (below + size - HEADING_HEIGHT) / height];
  const heading = (text, [, y]) => ({ text: `<b>${text}</b>`, xref: "paper", yref: "paper", x: 0, y, yanchor: "bottom", showarrow: false, bgcolor: "#fff", font: { color: INK, size: 12 } });
  const ticks = [...Array(4).keys()].map((tick) => tick * Math.ceil(top / 3.5));
  const layout = {
    height: height + 60, margin: { l: 60, r: 10, t: 20, b: 40 }, hovermode: "x unified", hoversubplots: "axis",
    xaxis: axis({ type: "date", range: period.map(stamp), hoverformat: "%Y-%m-%d %H:%M:%S" }),
    yaxis: axis({ domain: domain(0, PROBABILITY_HEIGHT), range: [0, top * 1.05], fixedrange: true, tickvals: ticks, ticktext: ticks.map((tick) => (tick ? `1e-${tick}` : "1")) }),
    yaxis99: { domain: [1 - 8 / height, 1], range: [0, 1], visible: false, fixedrange: true },
    shapes: incidents.filter(({ started, until }) => until >= period[0] && started <= period[1]).slice(0, MOST_SHADED).map(shade),
    annotations: [heading("probability", domain(0, PROBABILITY_HEIGHT))],
  };
  channels.forEach((channel, place) => {
    const own = domain(height - (place + 1) * each, each);
    layout[`yaxis${place + 2}`] = axis({ domain: own, range: valueRange(channel, period), fixedrange: true, automargin: true, hoverformat: ".7~g" });
    layout.annotations.push(heading(escaped(clipped(channel.name, 60)) + (channel.counter ? " per second" : ""), own));
  });
  const scores = along(probability, probability.score);
  return draw("readings", [
    ...channels.flatMap(channelTraces),
    { ...line(probability.x, scores.map((score) => score && Math.min(score, top)), "probability", BLUE, { width: 1 }),
      text: scores.map(chance), hovertemplate: "%{text}", showlegend: false },
    { ...line(period.map(stamp), [limit, limit], `epsilon ${epsilon.toExponential()}`, RED, { width: 1, dash: "dash" }), hoverinfo: "skip" },
    ...markTraces(marks),
  ], layout);
}

// A period cut to the sensor's own readings, which a long silence would squeeze out of sight.
function fitted([from, to], { time }) {
  const start = Math.max(from, time[0]), last = time.at(-1);
  const end = Math.min(to, last + OVERHANG * (last - start));
  return [start, end > start ? end : start + 1000];
}

function around(event, { time }) {
  const place = (moment) => time.filter((each) => each < moment).length;
  const from = time[Math.max(place(event.started) - CONTEXT, 0)], to = time[Math.min(place(event.until) + CONTEXT, time.length - 1)];
  const lead = (Math.min(event.until, time.at(-1)) - event.started) / 2;
  return fitted([Math.min(from, event.started - lead), Math.max(to, event.until, event.opened ?? to)], { time });
}

async function showReadings(sensor, charts, incidents, marks, event) {
  $("sensor").hidden = false;
  $("name").textContent = sensor.name;
  const absent = sensor.judged ? `The page had no room for this sensor's charts: run again with just its file or, if that has a sensor column, with --sensor ${sensor.name}` : "No reading of this sensor was judged.";
  $("notes").replaceChildren(...[!charts && absent, sensor.learning && `Still learning: it ${sensor.learning}.`, ...sensor.hints].filter(Boolean).map(note));
  for (const id of ["readings", "channels", "whole", "drawn"]) $(id).hidden = !charts;
  if (!charts) return;

  const channels = charts.channels.map(decoded), probability = decoded(charts.probability);
  const blamed = (event?.channels ?? []).flatMap((name) => channels.filter((channel) => channel.name === name));
  const chosen = new Set([...new Set([...blamed, ...channels])].slice(0, CHANNELS_AT_FIRST));
  const end = Math.max(probability.time.at(-1), ...incidents.map((incident) => incident.until));
  const whole = fitted([probability.time[0], end], probability);
  let period = event ? around(event, probability) : whole;

  function redraw(to = period) {
    period = to;
    const toggle = (channel) => () => { if (!chosen.delete(channel)) chosen.add(channel); redraw(); };
    $("channels").replaceChildren(...(channels.length > 1 ? channels : []).map((each) => chip(each.name, chosen.has(each), toggle(each))));
    $("whole").hidden = period === whole;
    return drawReadings(channels.filter((each) => chosen.has(each)), probability, charts.epsilon, incidents, marks, period);
  }

  const { time, count: all } = channels[0];
  $("drawn").textContent = [
    "Drag to zoom. Times are UTC.",
    time.length < all && `${count(time.length)} of ${plural(all, "reading")} are drawn: the highest, lowest and least probable of each stretch, and all those around the worst incidents.`,
    channels.length < charts.width && `The ${channels.length} most unusual of ${count(charts.width)} channels are charted.`,
    incidents.length > MOST_SHADED && `The worst ${MOST_SHADED} incidents in view are shaded.`,
  ].filter(Boolean).join(" ");
  $("whole").onclick = () => redraw(whole);
  const chart = await redraw();
  chart.removeAllListeners("plotly_relayout").removeAllListeners("plotly_doubleclick");
  chart.on("plotly_relayout", (change) => "xaxis.range[0]" in change && redraw(chart.layout.xaxis.range.map(unstamp)));
  chart.on("plotly_doubleclick", () => redraw(whole));
}
