// What the model holds for one channel at the end of the run.

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], DATA = "#c9d3e3", AMBER = "#e58a00";
const spaced = (from, to, length) => Array.from({ length }, (_, place) => from + ((to - from) * place) / (length - 1));

function panel(id, caption, traces, xaxis = {}, yaxis = {}) {
  $(id).nextElementSibling.textContent = caption;
  return draw(id, traces, {
    height: 190, margin: { l: 44, r: 8, t: 22, b: 24 }, showlegend: traces.length > 1, bargap: 0.08, dragmode: false, hovermode: false,
    xaxis: axis({ automargin: true, ...xaxis }), yaxis: axis({ automargin: true, ...yaxis }),
  });
}

function densityPanels(model) {
  const { range, mean, deviation, shares, threshold, logDensity } = model;
  const x = spaced(...range, logDensity.length), edges = spaced(...range, shares.length + 1), width = edges[1] - edges[0];
  const gaussian = x.map((value) => -(((value - mean) / deviation) ** 2) / 2 - Math.log(deviation * Math.sqrt(2 * Math.PI)));
  const both = (shape) => [line(x, gaussian.map(shape), "Gaussian", AMBER, { dash: "dot" }), line(x, logDensity.map(shape), "KDE", BLUE)];
  const histogram = { type: "bar", name: "data", x: edges.slice(1).map((edge) => edge - width / 2), y: shares.map((share) => share / width), marker: { color: DATA } };
  const peak = Math.max(...logDensity.filter((each) => each !== null)), floor = threshold ?? peak - 15, depth = Math.abs(peak - floor);
  let sum = model.below;
  const seen = [sum, ...shares.map((share) => (sum += share))];
  return [
    panel("density", `The whole run, under the models as they ended: mean ${Number(mean.toPrecision(6))}, deviation ${figure(deviation)}, bandwidth ${figure(model.bandwidth)}.`,
      [histogram, ...both((log) => (log === null ? 0 : Math.exp(log)))], { range }, { rangemode: "tozero" }),
    panel("log-density", threshold === null ? "The KDE is not among this sensor's models, so it has no threshold."
      : "A value is new where the KDE is under the threshold, and anomalous if the Gaussian too finds it far out.",
      [...both((log) => log), line(range, [threshold, threshold], "threshold", RED, { width: 1, dash: "dash" })], { range }, { range: [floor - depth / 2, peak + depth / 8] }),
    panel("cdf", "The share of readings at or under each value.",
      [line(edges, seen, "data", DATA, { width: 5 }), line(x, model.cdf, "KDE", BLUE)], { range }, { range: [-0.03, 1.03] }),
  ];
}

function seasonPanel(season, model, timezone, hours, tickvals, ticktext) {
  const values = model[season], used = model.seasons.includes(season);
  const visible = values.some((value) => value !== null);
  const use = !visible ? "Not learned." : used ? "In use." : "Not in use: a profile counts only while it predicts the channel.";
  const cycle = season === "day" && model.seasons.includes("cycle") ? ` The channel follows a cycle of ${duration(1000 * model.cycle)}.` : "";
  const x = values.map((_, place) => ((place + 0.5) * hours) / values.length);
  const profile = { ...line(x, values, season, used ? BLUE : MUTED), mode: "lines+markers", marker: { size: 3 }, connectgaps: true };
  return panel(season, `${use}${cycle} Times are ${timezone}.`, [profile], { range: [0, hours], tickvals, ticktext }, { visible });
}

function pairPanel({ channels, learned }, first, second) {
  const [a, b] = [learned.channels[first], learned.channels[second]], { covariance } = learned;
  const [width, height] = [first, second].map((place) => Math.sqrt(covariance[place][place]));
  const correlation = Math.max(-1, Math.min(1, covariance[first][second] / (width * height) || 0));
  const others = new Map(b.sample.time.map((time, row) => [time, b.sample.value[row]]));
  const turns = spaced(0, 2 * Math.PI, 121), lag = Math.acos(correlation);
  const ellipse = (share, dash) => {
    const radius = Math.sqrt(-2 * Math.log(1 - share));
    return line(turns.map((turn) => a.mean + radius * width * Math.cos(turn)),
      turns.map((turn) => b.mean + radius * height * Math.cos(turn + lag)), `${100 * share}%`, BLUE, { dash, width: 1.3 });
  };
  const readings = { x: a.sample.value, y: a.sample.time.map((time) => others.get(time) ?? null), name: "data", mode: "markers", marker: { color: "#64708466", size: 3 } };
  const title = (place) => ({ title: { text: escaped(clipped(channels[place].name, 24)), standoff: 4 } });
  return panel("pair", `The ellipses hold these shares of the joint Gaussian as it ended. Correlation ${correlation.toFixed(2)}.`,
    [readings, ellipse(0.9, "solid"), ellipse(0.999, "dot")], title(first), title(second));
}

function showLearned(charts, event) {
  const places = [...(charts?.learned?.channels ?? []).keys()].filter((place) => charts.learned.channels[place]);
  $("learned").hidden = !places.length;
  if (!places.length) return;
  const options = (chosen) => chosen.map((value) => element("option", { value }, charts.channels[value].name));

  function showChannel() {
    const place = Number($("channel").value), model = charts.learned.channels[place], { name, counter } = charts.channels[place];
    const transform = { 1: "", 0: "after the log transform", 0.5: "after the square root" }[model.exponent] ?? `to the power ${model.exponent}`;
    $("units").textContent = [counter && "as a rate per second", transform].filter(Boolean).join(", ");
    $("advice").replaceChildren(...(model.transform ? [note(`${name} has a long upper tail: transform = "${model.transform}" would make it more Gaussian.`)] : []));
    const { covariance } = charts.learned;
    const tie = (other) => Math.abs(covariance[place][other]) / Math.sqrt(covariance[other][other]) || 0;
    const partners = covariance ? places.filter((other) => other !== place).sort((a, b) => tie(b) - tie(a)) : [];
    $("pair").parentNode.hidden = !partners.length;
    $("partner").replaceChildren(...options(partners));
    $("partner").onchange = () => pairPanel(charts, place, Number($("partner").value));
    const hours = [0, 6, 12, 18, 24];
    return Promise.all([
      ...densityPanels(model),
      seasonPanel("day", model, charts.timezone, 24, hours, hours.map((hour) => `${hour}:00`)),
      seasonPanel("week", model, charts.timezone, 168, WEEKDAYS.map((_, day) => 24 * day), WEEKDAYS),
      partners.length && pairPanel(charts, place, partners[0]),
    ]);
  }

  $("channel").replaceChildren(...options(places));
  $("channel").value = places.find((place) => charts.channels[place].name === event?.channels[0]) ?? places[0];
  $("channel").onchange = showChannel;
  return showChannel();
}
