import { byId, el, fill, get } from "./dom.js";

const KEPT = 500;
const NAMES = { text_delta: "answer" };
const STREAMED = new Set(["text_delta", "thought"]);
let shown = { id: "", events: [] };

export async function refreshTimeline() {
  const id = location.hash.slice(1);
  byId("session").hidden = !id;
  if (id !== shown.id) shown = { id, events: [] };
  if (!id) return;

  const before = shown;
  const after = before.events.at(-1)?.id ?? "0-0";
  const reply = await get(`sessions/${encodeURIComponent(id)}`, { after });
  if (shown !== before) return;
  // After a gap, older events would be joined to ones that did not follow them.
  const earlier = reply?.has_gap ? [] : before.events;
  shown = { id, events: reply ? [...earlier, ...reply.events].slice(-KEPT) : [] };

  byId("session-name").textContent = reply?.session.label || id;
  byId("session-facts").textContent = reply ? facts(reply.session) : "There is no such session.";
  const list = byId("timeline");
  const isAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 20;
  fill("timeline", joined(shown.events).map(line));
  if (isAtEnd || !before.events.length) list.scrollTop = list.scrollHeight;
}

function facts({ agent, backend, state, project, worker, last_error }) {
  return [`${agent} on ${backend}`, state, project, worker, last_error].filter(Boolean).join(" · ");
}

function joined(events) {
  const lines = [];
  for (const event of events) {
    const last = lines.at(-1);
    const continues = STREAMED.has(event.type) && last?.type === event.type && last.run === event.run;
    if (continues) last.text += event.text;
    else lines.push({ ...event });
  }
  return lines;
}

function line({ id, type, text }) {
  const time = new Date(parseInt(id)).toLocaleTimeString("en-GB");
  const name = NAMES[type] ?? type.replaceAll("_", " ");
  const tone = type === "error" ? "bad" : "";
  return el("li", {}, el("time", {}, time), el("b", { className: tone }, name), el("span", {}, text.trimStart()));
}
