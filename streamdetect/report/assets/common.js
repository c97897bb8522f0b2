// What every part of the page shares. Names from the data enter the page only as text nodes, or through `escaped`.

const INK = "#1b2433", MUTED = "#647084", BLUE = "#2457c5", PALE = "#6d93e3", RED = "#d1342f", GRID = "#edf0f4", BAND = "#2457c526";
const COLOURS = {
  point: "#d1342f", contextual: "#e58a00", collective: "#8a4fd3",
  stuck: "#0b9488", silent: "#6b7688", out_of_range: "#d6409f",
  missed: INK, "false alert": "#a35200", found: "#2f9e44", "not scored": "#9aa3b2",
};

const $ = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const plural = (number, thing) => `${count(number)} ${thing}${number === 1 ? "" : "s"}`;
const figure = (number, digits = 3) => String(Number(number.toPrecision(digits)));
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
// Plotly reads tags in its labels.
const escaped = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
// Plotly would move numbers and Dates into the browser's time zone; it leaves text alone.
const stamp = (time) => new Date(time).toISOString().slice(0, -1).replace("T", " ");
const second = (time) => stamp(time).slice(0, 19);
const unstamp = (text) => Date.parse(`${text.replace(" ", "T")}${text.includes(":") ? "" : text.length > 10 ? ":00" : "T00:00"}Z`);
const chance = (score) => (10 ** -score).toExponential(0);
const measure = ({ unit, counter }) => (unit ? ` (${unit})` : counter ? " per second" : "");
const overlaps = ({ started, until }, [from, to]) => until >= from && started <= to;

// The function, worked out again only when its first argument changes.
function remembered(work) {
  let last;
  return (argument) => (last && last[0] === argument ? last : (last = [argument, work(argument)]))[1];
}

function duration(milliseconds) {
  const units = [["d", 864e5, 2], ["h", 36e5, 2], ["min", 6e4, 2], ["s", 1e3, 1], ["ms", 1, -Infinity]];
  const [name, size] = units.find(([, length, least]) => milliseconds >= least * length);
  return `${Number((milliseconds / size).toFixed(1))} ${name}`;
}

// The name cut to about `length` letters. It keeps those around each place where it parts from another name, and its end.
function distinct(name, others, length) {
  const letters = [...name];
  if (letters.length <= length) return name;
  const partings = others.map((other) => [...other]).map((other) => letters.findIndex((letter, place) => letter !== other[place]));
  const anchors = [...partings.filter((place) => place >= 0), letters.length];
  const distance = (place) => Math.min(...anchors.map((anchor) => Math.abs(anchor - place)));
  const kept = new Set([...letters.keys()].sort((a, b) => distance(a) - distance(b)).filter((place, rank) => rank < length - 2 || !distance(place)));
  return letters.map((letter, place) => (kept.has(place) ? letter : !place || kept.has(place - 1) ? "…" : "")).join("");
}

// A `key` names a control across redrawings, so that it keeps the focus.
function element(tag, { key, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  if (key) made.dataset.key = key;
  made.append(...children);
  return made;
}

// Text that has not changed is left alone, so that it stays selected and a screen reader does not repeat it.
function fill(id, children) {
  const fresh = element("div", {}, ...children.filter(Boolean));
  if (fresh.innerHTML === $(id).innerHTML && !fresh.querySelector("[data-key]")) return;
  const key = $(id).contains(document.activeElement) && document.activeElement.dataset.key;
  $(id).replaceChildren(...fresh.childNodes);
  if (key) $(id).querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const dot = (kind, text) => element("span", { className: "dot", title: kind, style: `--colour: ${COLOURS[kind]}` }, text);
const note = (text) => text && element("p", { className: "note" }, text);
const chip = (key, content, onclick, more = {}) => element("button", { key, className: "chip", onclick, ...more }, content);

const axis = (more = {}) => ({ gridcolor: GRID, zeroline: false, exponentformat: "e", minexponent: 6, ticklabelstandoff: 4, ...more });
const titled = (text, more = {}) => axis({ title: { text: escaped(text), standoff: 6 }, automargin: true, ...more });
const line = (x, y, name, color, more = {}) => ({ x, y, name, mode: "lines", line: { color, width: 1.6, ...more } });

function draw(id, traces, layout) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 11, color: MUTED };
  const legend = { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false };
  $(id).style.height = `${layout.height}px`;
  return Plotly.react(id, traces, { font, legend, plot_bgcolor: "transparent", ...layout }, { displayModeBar: false, responsive: true, showTips: false, doubleClick: false });
}

// Plotly would take a swipe for a zoom. Kept from it, a swipe scrolls, and a tap still arrives as a click.
addEventListener("touchstart", (touch) => touch.target.closest(".js-plotly-plot") && touch.stopPropagation(), { capture: true, passive: true });

// Zooming a chart in time, by dragging or with buttons. `zoom` is given the new period, or null for the whole.
function zoomable(chart, period, whole, zoom) {
  const length = period[1] - period[0], all = whole[1] - whole[0];
  const moved = (shift, scale) => () => {
    const size = Math.max(length * scale, 1), from = period[0] + length * (0.5 + shift) - size / 2;
    const start = Math.max(whole[0], Math.min(from, whole[1] - size));
    zoom(size >= all ? null : [start, start + size]);
  };
  const buttons = [["Earlier", "←", -0.5, 1], ["Zoom out", "−", 0, 2], ["Zoom in", "+", 0, 0.5], ["Later", "→", 0.5, 1]];
  fill(`${chart.id}-zoom`, [
    ...buttons.map(([name, sign, shift, scale]) => chip(name, sign, moved(shift, scale), { ariaLabel: name, title: name })),
    chip("all", "All time", () => zoom(null), { ariaPressed: length >= all }),
  ]);
  chart.removeAllListeners("plotly_relayout").removeAllListeners("plotly_doubleclick");
  chart.on("plotly_relayout", (change) => "xaxis.range[0]" in change && zoom(chart.layout.xaxis.range.map(unstamp)));
  chart.on("plotly_doubleclick", () => zoom(null));
}
