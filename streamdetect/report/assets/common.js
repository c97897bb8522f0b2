// What every part of the page shares. Names from the data enter the page only as text nodes, or through `escaped`.

const INK = "#1b2433", MUTED = "#647084", BLUE = "#2457c5", RED = "#d1342f", GRID = "#edf0f4";
const COLOURS = {
  point: "#d1342f", contextual: "#e58a00", collective: "#8a4fd3",
  stuck: "#0b9488", silent: "#6b7688", out_of_range: "#d6409f",
  missed: INK, found: "#2f9e44",
};

const $ = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const plural = (number, thing) => `${count(number)} ${thing}${number === 1 ? "" : "s"}`;
const figure = (number) => String(Number(number.toPrecision(3)));
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
// Plotly reads tags in its labels.
const escaped = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
// Plotly would move numbers and Dates into the browser's time zone; it leaves text alone.
const stamp = (time) => new Date(time).toISOString().slice(0, -1).replace("T", " ");
const unstamp = (text) => Date.parse(`${text.replace(" ", "T")}${text.includes(":") ? "" : text.length > 10 ? ":00" : "T00:00"}Z`);
const chance = (score) => (10 ** -score).toExponential(0);

function duration(milliseconds) {
  const units = [["d", 864e5, 2], ["h", 36e5, 2], ["min", 6e4, 2], ["s", 1e3, 1], ["ms", 1, -Infinity]];
  const [name, size] = units.find(([, length, least]) => milliseconds >= least * length);
  return `${Number((milliseconds / size).toFixed(1))} ${name}`;
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const dot = (kind, text) => element("span", { className: "dot", title: kind, style: `--colour: ${COLOURS[kind]}` }, text);
const note = (text) => element("p", { className: "note" }, text);
const chip = (content, pressed, onclick) => element("button", { className: "chip", ariaPressed: pressed, onclick }, content);

async function unpack(name) {
  const block = $(`data-${name}`);
  if (!block) return null;
  const bytes = Uint8Array.from(atob(block.textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const axis = (more = {}) => ({ gridcolor: GRID, zeroline: false, exponentformat: "e", minexponent: 6, ticklabelstandoff: 4, ...more });
const line = (x, y, name, color, more = {}) => ({ x, y, name, mode: "lines", line: { color, width: 1.6, ...more } });

function draw(id, traces, layout) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 11, color: MUTED };
  const legend = { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false };
  $(id).style.height = `${layout.height}px`;
  return Plotly.react(id, traces, { font, legend, plot_bgcolor: "transparent", ...layout }, { displayModeBar: false, responsive: true, showTips: false, doubleClick: false });
}
