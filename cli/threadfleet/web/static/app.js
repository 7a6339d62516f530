import { refreshFleet, showStatus } from "./fleet.js";
import { refreshSessions, watchFilter } from "./sessions.js";
import { refreshTimeline } from "./timeline.js";

const INTERVAL = 2000;

async function refresh() {
  try {
    await Promise.all([refreshFleet(), refreshSessions(), refreshTimeline()]);
    document.body.className = "";
  } catch (error) {
    showStatus(`Not live: ${error.message}`, "bad");
    document.body.className = "stale";
  }
}

async function keepLive() {
  if (!document.hidden) await refresh();
  setTimeout(keepLive, INTERVAL);
}

watchFilter(refresh);
addEventListener("hashchange", refresh);
keepLive();
