// The source of the console: its server, asked again every few seconds. `app.js` says what a source must do.

const REFRESH = 2_000, PATIENCE = 10_000; // milliseconds
const UNANSWERED = "The console does not answer. What this page shows may be out of date.";

// The address may hold the password, which a request's may not.
const ask = (path, more) => fetch(location.origin + location.pathname.replace(/[^/]*$/, path), more);

// Asks once for each question and round. When that fails, `instead` is given the last answer and its question.
function asking(path, instead) {
  let key, promise, last = [];
  return (fields) => {
    const question = String(new URLSearchParams(Object.entries(fields).filter(([, value]) => value)));
    if (key === `${round} ${question}`) return promise;
    key = `${round} ${question}`;
    return (promise = ask(`${path}?${question}`, { signal: AbortSignal.timeout(PATIENCE) })
      .then((answer) => answer.json())
      .then((data) => (last = [data, fields])[0], () => instead(fields, ...last)));
  };
}

const NOTHING = { sensors: [], incidents: [], groups: [], marks: [], kinds: {}, span: [null, null], figures: {}, notes: [], rejected: [],
  totals: { sensors: 0, incidents: 0, open: 0 }, matched: { sensors: 0, incidents: 0, open: 0, groups: 0 } };
const overviews = asking("overview", (_, last = NOTHING) => ({ ...last, alarms: [UNANSWERED] }));
const curves = asking("charts", ({ sensor }, last, asked) => (asked?.sensor === sensor ? last : null));
let round = 0, pressed = -Infinity;

const source = {
  overview: ({ search, kind, sensor, incident }) => overviews({ search, kind, sensor, incident }),
  charts: (sensor, incident) => curves({ sensor, incident }),
  async watch(refresh) {
    for (;;) {
      await new Promise((resume) => setTimeout(resume, REFRESH));
      if (performance.now() < pressed + PATIENCE) continue; // redrawing would undo a click or a drag
      round++;
      await refresh().catch((error) => { showAlarms([UNANSWERED]); reportError(error); });
    }
  },
  async command(command) {
    const answer = await ask("command", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(command) }).catch(() => null);
    round++;
    return answer ? [answer.ok, await answer.text()] : [false, "The console did not answer, so the command may not have been applied."];
  },
};

addEventListener("pointerdown", () => (pressed = performance.now()), true);
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (pressed = -Infinity), true);
