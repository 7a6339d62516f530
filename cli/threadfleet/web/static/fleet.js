import { byId, duration, el, fill, fillTable, get, number } from "./dom.js";

const TITLES = { queue_wait: "Queue wait", turn: "Turn", delivery: "Delivery" };

export function showStatus(text, tone) {
  Object.assign(byId("status"), { textContent: text, className: tone });
}

export async function refreshFleet() {
  const { survey, problems, free_slots, latency, bounds } = await get("fleet");
  if (problems.length) showStatus(problems.join(" "), "bad");
  else if (survey.paused) showStatus("Dispatch is paused.", "warn");
  else showStatus("Ready", "good");

  fill("figures", [
    figure("Open sessions", survey.sessions),
    figure("Busy agents", survey.workers.reduce((sum, worker) => sum + worker.busy, 0)),
    figure("Free slots", free_slots),
    figure("Waiting for a worker", survey.activations, "warn"),
    figure("Waiting for a person", survey.waiting, "warn"),
    figure("Overdue deliveries", survey.overdue_deliveries, "bad"),
  ]);
  fill("latency", latency.map((it) => histogram(it, bounds)));
  fillTable("workers", survey.workers.map(workerRow), "No worker is running.");
}

function figure(name, value, tone = "") {
  return el("div", {}, el("dt", {}, name), el("dd", { className: value ? tone : "" }, number(value)));
}

function workerRow(worker) {
  const load = el("meter", { max: worker.slots, value: worker.sessions });
  return [
    el("code", {}, worker.id),
    `${worker.host}, pid ${worker.pid}`,
    el("span", {}, load, ` ${worker.sessions} of ${worker.slots}`, worker.draining ? ", draining" : ""),
    worker.busy,
    Object.entries(worker.backends).map((pair) => pair.join(": ")).join(", "),
  ];
}

function histogram({ name, meaning, counts }, bounds) {
  const total = counts.reduce((sum, count) => sum + count, 0);
  const bound = (at) => (at in bounds ? `≤ ${duration(bounds[at])}` : `> ${duration(bounds.at(-1))}`);
  const quantile = (share) => {
    let seen = 0;
    return bound(counts.findIndex((count) => (seen += count) >= total * share));
  };
  const bars = counts.map((count, at) => {
    const bar = el("i", { title: `${bound(at)}: ${number(count)}` });
    bar.style.height = `${(100 * count) / Math.max(1, ...counts)}%`;
    return bar;
  });
  const summary = total ? `median ${quantile(0.5)} · 95% ${quantile(0.95)}` : "Nothing yet";
  const axis = [duration(bounds[0]), `${number(total)} in all`, duration(bounds.at(-1))];
  return el(
    "section", { title: meaning },
    el("div", { className: "bar" }, el("h2", {}, TITLES[name]), el("span", {}, summary)),
    el("div", { className: "bars" }, ...bars),
    el("div", { className: "axis" }, ...axis.map((text) => el("span", {}, text))),
  );
}
