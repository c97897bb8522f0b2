// The place on the page lives in its address, so that a link, Back and a reload all lead there.
//   sensor, incident   what is chosen          zoom   the period of the readings, or "all"
//   search, kind       what is listed          during the period of the timeline
//   sort               a column, with "-" in front for the reverse order

const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Only a choice is a step for Back. Typing and zooming refine the present one.
function go(changes, { step = false } = {}) {
  const hash = `#${new URLSearchParams(Object.entries({ ...address(), ...changes }).filter(([, value]) => value))}`;
  if (hash !== location.hash) history[step ? "pushState" : "replaceState"](null, "", hash);
  return show();
}

const periodText = (period) => period?.map(Math.round).join("_");

function periodOf(text) {
  const [from, to] = (text ?? "").split("_").map(Number);
  return from < to && !Number.isNaN(+new Date(from) + +new Date(to)) ? [from, to] : null;
}
