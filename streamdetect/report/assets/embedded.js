// The source of a saved report: blocks of data inside the file. `app.js` says what a source must do.

async function unpack(name) {
  const block = $(`data-${name}`);
  if (!block) return null;
  const bytes = Uint8Array.from(atob(block.textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const saved = await unpack("overview");
const source = {
  overview: async () => saved,
  charts: remembered((name) => unpack(`sensor-${saved.sensors.findIndex((sensor) => sensor.name === name)}`)),
  watch() {},
};
