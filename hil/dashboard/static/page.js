// Asks the server for its view a few times a second, and puts what has changed on the page.
"use strict";

const EVERY_MS = 200;
const PATIENCE_MS = 1500;
const choices = new URLSearchParams(location.search);
const shown = new Map();
let answeredAt = performance.now();
let ended = false;

function ifChanged(name, value, apply) {
  const text = JSON.stringify(value);
  if (shown.get(name) !== text) {
    apply();
    shown.set(name, text);
  }
}

function draw(charts, view) {
  for (const [name, columns] of Object.entries(view.sources)) {
    ifChanged(`${name} source`, columns, () => {
      const arrays = Object.entries(columns).map(([key, values]) => [key, Float64Array.from(values, (v) => v ?? NaN)]);
      charts.get_model_by_name(`${name} source`).data = Object.fromEntries(arrays);
    });
  }
  for (const [name, [start, end]] of Object.entries(view.ranges)) {
    charts.get_model_by_name(`${name} range`).setv({ start, end });
  }
}

function show(view) {
  document.title = view.title;
  document.body.dataset.tone = view.tone;
  for (const [id, html] of Object.entries(view.panels)) {
    ifChanged(id, html, () => (document.getElementById(id).innerHTML = html));
  }
}

async function poll() {
  try {
    const reply = await fetch(`view?${choices}`, { signal: AbortSignal.timeout(5000) });
    const view = await reply.json();
    document.body.classList.remove("unreachable");
    show(view);
    if (Bokeh.documents.length) draw(Bokeh.documents[0], view);
    answeredAt = performance.now();
    ended = view.ended;
  } finally {
    setTimeout(poll, document.hidden ? 1000 : EVERY_MS);
  }
}

// Apart from the polling, so that a request which hangs is noticed too.
setInterval(() => {
  if (performance.now() - answeredAt > PATIENCE_MS * (document.hidden ? 3 : 1)) {
    document.body.classList.add("unreachable");
    // A run that has ended stays as true as it was.
    if (!ended) show({ title: "Not live · heavebench", tone: "stale", panels: { condition: "<b>Not live</b>" } });
  }
}, EVERY_MS);

function choose(forecast) {
  if (!forecast) return;
  choices.set("forecast", forecast);
  history.replaceState(null, "", `?${choices}`);
}

document.getElementById("choices").addEventListener("change", (event) => choose(event.target.value));
// A row may be replaced between the press and the release, and then there is no click.
document.getElementById("leaderboard").addEventListener("pointerdown", (event) => {
  choose(event.target.closest("tr")?.dataset.forecast);
});
poll();
