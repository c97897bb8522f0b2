// The chosen incident: what its alert said, and what was expected at that moment. It rests on the alert and the readings alone.

const COMPARED = 60; // readings before the incident, and at most as many of it
const MEANINGS = {
  point: "The value would be abnormal at any time.",
  contextual: "The value may be ordinary elsewhere, but it was not what was expected here.",
  collective: "Single values may be ordinary: it is the run of them, or several channels together, that is not.",
  stuck: "The channel held one value for far longer than it normally does.",
  silent: "The sensor stopped reporting while others went on.",
  out_of_range: "The value is outside the configured valid range.",
  missed: "This event is labelled as abnormal, and no alert was raised for it.",
};

function showIncident(sensor, event) {
  $("chosen").hidden = !event;
  if (!event) return;
  const wrong = sensor.marks.filter((mark) => mark.incident === event.id).map((mark) => second(mark.started));
  const facts = [
    MEANINGS[event.kind],
    `It started at ${second(event.started)} UTC${event.ended == null ? " and is still open" : event.length ? ` and lasted ${duration(event.length)}` : ""}.`,
    event.time > event.started && `This alert came ${duration(event.time - event.started)} later.`,
    event.score != null && `The chance of this from a healthy sensor: ${chance(event.score)}.`,
    wrong.length && `No labelled event is near the alert at ${wrong.join(", ")}.`,
  ];
  $("chosen").style.setProperty("--colour", COLOURS[event.kind]);
  fill("chosen", [
    element("p", {}, dot(event.kind, event.kind), " ", ...flags(event), element("strong", { id: "message" }, event.message)),
    element("p", { className: "muted" }, facts.filter(Boolean).join(" ")),
  ]);
}

// The values of the readings that lead up to a moment, as far as they are drawn.
function leadingTo(curve, moment, since = -Infinity) {
  const last = curve?.time.findLastIndex((time) => time <= moment) ?? -1, values = [];
  for (let row = last; row >= 0 && curve.time[row] >= since && curve.ordinal[last] - curve.ordinal[row] < COMPARED; row--) {
    if (curve.value[row] != null) values.unshift(curve.value[row]);
  }
  return values;
}

const isSplit = ({ low, high }) => low != null && high != null && low > high;

function inWords({ value, expected, low, high }, before, during) {
  const all = [value, expected, low, high, ...before, ...during].filter((number) => number != null);
  const largest = Math.max(...all.map(Math.abs)), width = Math.abs((high ?? value) - (low ?? value)) || Math.max(...all) - Math.min(...all);
  const say = (number) => figure(number, Math.min(Math.max(4, Math.ceil(Math.log10(largest / width)) + 2 || 0), 15));
  const passed = [high != null && value > high && [high, "above"], low != null && value < low && [low, "below"]].filter(Boolean);
  // A value is outside a band that wraps, as from 350 to 10, only if it has passed both edges.
  const [edge, side] = passed.length > isSplit({ low, high }) ? passed.sort(([a], [b]) => Math.abs(value - a) - Math.abs(value - b))[0] : [];
  const band = low != null && high != null ? `${say(low)} to ${say(high)}` : null;
  const mean = (values) => values.reduce((sum, each) => sum + each / values.length, 0);
  const run = (values) => `${say(Math.min(...values))} to ${say(Math.max(...values))}, on average ${say(mean(values))}`;
  return [
    `The reading was ${say(value)}${side ? `, which is ${figure(Math.abs(value - edge))} ${side} what was acceptable` : ""}.`,
    expected != null && `About ${say(expected)} was expected.`,
    band && (side ? `Anything from ${band} would have passed.` : `On its own it would pass, being within ${band}.`),
    !side && !isSplit({ low, high }) && before.length > 1 && during.length > 1 && `Before, readings ran from ${run(before)}. In the incident they ran from ${run(during)}.`,
  ].filter(Boolean).join(" ");
}

function drawExpected(id, evidence, label, before, during, color) {
  const { value, expected, low, high } = evidence;
  const seen = [value, expected, low, high, ...before, ...during].filter((number) => number != null);
  const [least, most] = [Math.min(...seen), Math.max(...seen)], margin = (most - least) / 10 || Math.abs(most) / 10 || 1;
  const range = [least - margin, most + margin];
  const rows = [["at the<br>alert"], during.length > 1 && [`${during.length} in the<br>incident`, during, color], before.length && [`${before.length}<br>before it`, before, MUTED]].filter(Boolean);
  // In each row, time runs upwards, which also keeps equal values apart.
  const strips = rows.slice(1).map(([, values, own], row) => ({
    x: values, y: values.map((_, place) => row + 1.3 - (0.6 * place) / values.length), name: values === before ? "before" : "during",
    mode: "markers", marker: { color: own, size: 5, opacity: 0.6 }, showlegend: false,
  }));
  const pieces = isSplit(evidence) ? [[low, range[1]], [range[0], high]] : [[low ?? range[0], high ?? range[1]]];
  const band = { x: pieces.flatMap(([from, to]) => [from, to, to, from, null]), y: pieces.flatMap(() => [-0.3, -0.3, 0.3, 0.3, null]), name: "acceptable", mode: "none", fill: "toself", fillcolor: BAND };
  return draw(id, [
    (low != null || high != null) && band,
    expected != null && line([expected, expected], [-0.3, 0.3], "expected", BLUE),
    { x: [value], y: [0], name: "reading", mode: "markers", marker: { color, size: 12, symbol: "diamond" } },
    ...strips,
  ].filter(Boolean), {
    height: 220, margin: { l: 60, r: 10, t: 26, b: 44 }, showlegend: true, dragmode: false, hovermode: false,
    xaxis: titled(label, { range }),
    yaxis: titled("readings", { range: [rows.length - 0.5, -0.5], tickvals: [...rows.keys()], ticktext: rows.map(([text]) => text), showgrid: false }),
  });
}

function showExpected(charts, event) {
  const evidence = (event?.channels ?? []).filter((channel) => channel.value != null), names = evidence.map((each) => each.name);
  $("expected").hidden = !evidence.length;
  $("moment").textContent = evidence.length ? `at ${second(event.time)} UTC` : "";
  for (const [place, panel] of [...$("evidence").children].entries()) panel.hidden = place >= evidence.length;
  return Promise.all(evidence.map((own, place) => {
    const curve = charts?.channels.find((channel) => channel.name === own.name), [heading, chart, caption] = $("evidence").children[place].children;
    const before = leadingTo(curve, event.started - 0.001), during = leadingTo(curve, event.time, event.started);
    heading.textContent = evidence.length > 1 ? `${own.name}: ${Math.round(100 * own.share)}% of the alert` : own.name;
    caption.textContent = inWords(own, before, during);
    return drawExpected(chart.id, own, distinct(own.name, names, 36) + measure(curve ?? own), before, during, COLOURS[event.kind]);
  }));
}
