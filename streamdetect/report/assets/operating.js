// What only the console has: reasons to doubt the page, the open incidents in groups, and commands for a sensor.

const COMMANDS = {
  mute: ["Mute", "It raises no alerts for this much of its own time. An open incident is cancelled. If the fault is still there at the end, it alerts again."],
  unmute: ["Unmute", "It can raise alerts again at once."],
  relearn: ["Relearn", "All that was learned of it is forgotten, as after a repair. It cannot be judged until it has learned again."],
  accept: ["Accept", "What it does now is taken as normal, and is learned afresh. An incident about its behaviour ends as the new normal."],
};
const TITLE = document.title;

function showAlarms(alarms) {
  fill("alarms", alarms.map((text) => element("p", {}, text)));
}

function showOpen({ groups, events, alarms, matched, totals }, { narrowed }, chosen) {
  $("open").hidden = false;
  showAlarms(alarms);
  document.title = `${alarms.length ? "⚠ " : ""}${totals.open ? `(${count(totals.open)}) ` : ""}${TITLE}`;
  const byId = new Map(events.map((event) => [event.id, event]));
  const item = (event) => element("button", { key: event.id, ariaCurrent: event === chosen, onclick: () => choose(event.sensor, event.id) },
    element("strong", {}, event.sensor), " ", dot(event.kind, event.kind), " ", element("span", { className: "muted" }, event.message));
  const cards = groups.map(({ title, labels, critical, count: all, incidents }) => {
    const search = [...labels, "open"].join(" "), list = () => go({ search }, { step: true }).then(() => $("incidents").firstChild?.focus());
    return element("div", { className: `group ${critical ? "critical" : ""}` },
      element("h3", {}, ...(critical ? [element("span", { className: "flag" }, "critical")] : []), title),
      ...incidents.map((id) => item(byId.get(id))),
      ...(all > incidents.length ? [chip(search, `List all ${count(all)}`, list)] : []));
  });
  const none = alarms.length ? "None is known, but the page may be out of date." : narrowed ? "None matches." : "No incident is open.";
  const rest = matched.groups - groups.length;
  fill("groups", [...cards, (rest || !groups.length) && element("p", { className: "muted" }, rest ? `Search to find the other ${plural(rest, "group")}.` : none)]);
}

function showCommands(sensor) {
  const offered = Object.entries(COMMANDS).filter(([name]) => name !== "unmute" || sensor.muted);
  fill("commands", offered.map(([name, [label]]) => chip(name, `${label}…`, () => confirmCommand(name, sensor.name))));
  $("answer").hidden = $("answer").dataset.sensor !== sensor.name;
}

// The dialog keeps the sensor's name, since the page may move on to another while it is open.
function confirmCommand(name, sensor) {
  const [label, meaning] = COMMANDS[name];
  $("question").textContent = `${label} ${sensor}?`;
  $("meaning").textContent = meaning;
  $("confirm").textContent = label;
  $("duration").parentNode.hidden = name !== "mute";
  $("refusal").textContent = "";
  $("dialog").onsubmit = async (submit) => {
    submit.preventDefault();
    if ($("confirm").ariaDisabled) return;
    $("confirm").ariaDisabled = true;
    const duration = { mute: $("duration").value, unmute: "0s" }[name];
    const [done, text] = await source.command({ action: duration === undefined ? name : "mute", sensor, duration });
    $("confirm").ariaDisabled = null;
    if (!done) return void ($("refusal").textContent = text);
    $("dialog").close();
    Object.assign($("answer"), { textContent: text }).dataset.sensor = sensor;
    await go({ sensor });
  };
  $("cancel").onclick = () => $("dialog").close();
  $("dialog").onclose = () => ($("commands").querySelector(`[data-key=${name}]`) ?? $("name")).focus();
  $("dialog").showModal();
  $(name === "mute" ? "duration" : "cancel").focus();
}
