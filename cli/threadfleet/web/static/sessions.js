import { byId, duration, el, fillTable, get, number } from "./dom.js";

const PAGE = 20;
const TONES = { running: "good", creating: "warn", cancelling: "warn", error: "bad" };
const form = byId("filter");
let offset = 0;
let latestRequest = 0;

export function watchFilter(refresh) {
  const goTo = (start) => {
    offset = Math.max(0, start);
    refresh();
  };
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => goTo(0);
  form.newer.onclick = () => goTo(offset - PAGE);
  form.older.onclick = () => goTo(offset + PAGE);
}

export async function refreshSessions() {
  const request = ++latestRequest;
  const prefix = form.prefix.value.trim();
  const waiting = form.waiting.checked ? "1" : "";
  const { sessions, total } = await get("sessions", { offset, count: PAGE, prefix, waiting });
  if (request !== latestRequest) return;
  const whenEmpty = prefix || waiting || offset ? "None here." : "None yet. Type /acp spawn in Discord.";
  fillTable("sessions", sessions.map(row), whenEmpty);
  const range = `${offset + 1}–${offset + sessions.length} of ${number(total)}`;
  byId("range").textContent = sessions.length ? range : "";
  form.waiting.disabled = Boolean(prefix);
  form.newer.disabled = offset === 0;
  form.older.disabled = offset + PAGE >= total;
}

function row(session) {
  const [state, tone] = session.approvals ? ["asking", "warn"] : [session.state, TONES[session.state]];
  const idle = (Date.now() - session.active_at) / 1000;
  return [
    el("a", { href: `#${session.id}` }, el("code", {}, session.id)),
    el("span", { className: "about" }, session.label || session.topic),
    session.agent,
    el("span", { className: tone ?? "faint" }, state),
    session.queued || "",
    idle < 60 ? "now" : `${duration(idle)} ago`,
  ];
}
