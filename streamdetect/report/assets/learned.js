// What the model holds for one channel at the end of the run.

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], DATA = "#c9d3e3", AMBER = "#e58a00";
const spaced = (from, to, length) => Array.from({ length }, (_, place) => from + ((to - from) * place) / (length - 1));

const labelOf = (channels, place) => distinct(channels[place].name, channels.map(({ name }) => name), 22)
  + (channels[place].transformed ? ", transformed" : measure(channels[place]));

function panel(id, caption, traces, xaxis, yaxis) {
  $(id).nextElementSibling.textContent = caption;
  return draw(id, traces, {
    height: 210, margin: { l: 44, r: 8, t: 22, b: 24 }, showlegend: traces.length > 1, bargap: 0.08, dragmode: false, hovermode: false,
    xaxis, yaxis,
  });
}

function densityPanels(model, label) {
  const { range, mean, deviation, shares, threshold, logDensity } = model;
  const x = spaced(...range, logDensity.length), edges = spaced(...range, shares.length + 1), width = edges[1] - edges[0];
  const gaussian = x.map((value) => -(((value - mean) / deviation) ** 2) / 2 - Math.log(deviation * Math.sqrt(2 * Math.PI)));
  const both = (shape) => [line(x, gaussian.map(shape), "Gaussian", AMBER, { dash: "dot" }), line(x, logDensity.map(shape), "KDE", BLUE)];
  const histogram = { type: "bar", name: "data", x: edges.slice(1).map((edge) => edge - width / 2), y: shares.map((share) => share / width), marker: { color: DATA } };
  const peak = Math.max(...logDensity.filter((each) => each !== null)), floor = threshold ?? peak - 15, depth = Math.abs(peak - floor);
  let sum = model.below;
  const seen = [sum, ...shares.map((share) => (sum += share))];
  return [
    panel("density", `The bars are the readings. The bell curve (Gaussian) has the mean ${figure(mean, 6)} and the deviation ${figure(deviation)}. The smoothed curve (KDE) has the bandwidth ${figure(model.bandwidth)}.`,
      [histogram, ...both((log) => (log === null ? 0 : Math.exp(log)))], titled(label, { range }), titled("density", { rangemode: "tozero" })),
    panel("log-density", threshold === null ? "The KDE is not among this sensor's models, so it has no threshold."
      : "The same curves, with the rare values magnified. Under the threshold a value is new, and it is anomalous if the Gaussian too finds it far out.",
      [...both((log) => log), line(range, [threshold, threshold], "threshold", RED, { width: 1, dash: "dash" })], titled(label, { range }), titled("log density", { range: [floor - depth / 2, peak + depth / 8] })),
    panel("cdf", "The share of readings at or under each value.",
      [line(edges, seen, "data", DATA, { width: 5 }), line(x, model.cdf, "KDE", BLUE)], titled(label, { range }), titled("share of readings", { range: [-0.03, 1.03] })),
  ];
}

function seasonPanel(season, model, label, timezone, hours, tickvals, ticktext) {
  const values = model[season], used = model.seasons.includes(season);
  const visible = values.some((value) => value !== null);
  const use = !visible ? "Not learned." : used ? "In use." : "Not in use: a profile counts only while it predicts the channel.";
  const cycle = season === "day" && model.seasons.includes("cycle") ? ` The channel follows a cycle of ${duration(1000 * model.cycle)}.` : "";
  const x = values.map((_, place) => ((place + 0.5) * hours) / values.length);
  const profile = { ...line(x, values, season, used ? BLUE : MUTED), mode: "lines+markers", marker: { size: 3 }, connectgaps: true };
  return panel(season, `${use}${cycle}`, [profile], titled(`time of ${season} (${timezone})`, { range: [0, hours], tickvals, ticktext }), titled(label, { visible }));
}

function pairPanel({ channels, learned }, first, other) {
  const [a, b] = [learned.channels[first], learned.channels[other]], { covariance } = learned;
  const [width, height] = [first, other].map((place) => Math.sqrt(covariance[place][place]));
  const correlation = Math.max(-1, Math.min(1, covariance[first][other] / (width * height) || 0));
  const others = new Map(b.sample.time.map((time, row) => [time, b.sample.value[row]]));
  const turns = spaced(0, 2 * Math.PI, 121), lag = Math.acos(correlation);
  const ellipse = (share, dash) => {
    const radius = Math.sqrt(-2 * Math.log(1 - share));
    return line(turns.map((turn) => a.mean + radius * width * Math.cos(turn)),
      turns.map((turn) => b.mean + radius * height * Math.cos(turn + lag)), `${100 * share}%`, BLUE, { dash, width: 1.3 });
  };
  const readings = { x: a.sample.value, y: a.sample.time.map((time) => others.get(time) ?? null), name: "data", mode: "markers", marker: { color: "#64708466", size: 3 } };
  const title = (place) => titled(labelOf(channels, place));
  return panel("pair", `The model expects these shares of the readings inside the ellipses. Correlation ${correlation.toFixed(2)}.`,
    [readings, ellipse(0.9, "solid"), ellipse(0.999, "dot")], title(first), title(other));
}

// Keeps the choice of a list whose options are replaced, if it is still among them.
function offer(id, names) {
  const kept = $(id).value;
  fill(id, names.map((value) => element("option", { value }, value)));
  if (names.includes(kept)) $(id).value = kept;
}

function showLearned(charts) {
  const places = [...(charts?.learned?.channels ?? []).keys()].filter((place) => charts.learned.channels[place]);
  $("learned").hidden = !places.length;
  if (!places.length) return;
  const names = charts.channels.map(({ name }) => name), chosen = (id) => names.indexOf($(id).value);

  function showChannel() {
    const place = chosen("channel"), label = labelOf(charts.channels, place), model = charts.learned.channels[place], { name, counter } = charts.channels[place];
    const transform = { 1: "", 0: "after the log transform", 0.5: "after the square root" }[model.exponent] ?? `to the power ${model.exponent}`;
    $("units").textContent = [counter && "as a rate per second", transform].filter(Boolean).join(", ");
    fill("advice", [model.transform && note(`${name} has a long upper tail: transform = "${model.transform}" would make it more Gaussian.`)]);
    const { covariance } = charts.learned;
    const tie = (other) => Math.abs(covariance[place][other]) / Math.sqrt(covariance[other][other]) || 0;
    const partners = covariance ? places.filter((other) => other !== place).sort((a, b) => tie(b) - tie(a)) : [];
    $("pair").parentNode.hidden = !partners.length;
    offer("partner", partners.map((other) => names[other]));
    $("partner").onchange = () => pairPanel(charts, place, chosen("partner"));
    const hours = [0, 6, 12, 18, 24];
    return Promise.all([
      ...densityPanels(model, label),
      seasonPanel("day", model, label, charts.timezone, 24, hours, hours.map((hour) => `${hour}:00`)),
      seasonPanel("week", model, label, charts.timezone, 168, WEEKDAYS.map((_, day) => 24 * day), WEEKDAYS),
      partners.length && pairPanel(charts, place, chosen("partner")),
    ]);
  }

  offer("channel", places.map((place) => names[place]));
  $("channel").onchange = showChannel;
  return showChannel();
}
