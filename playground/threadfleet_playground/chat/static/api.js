import { byId } from "./dom.js";

/** The latest snapshot from the server. */
export const guild = { channels: {}, names: {}, commands: [] };

export async function request(action) {
  const response = await fetch("/chat/act", { method: "POST", body: JSON.stringify(action) });
  return response.json();
}

/** Does something as the visitor. On failure it shows why, and returns null. */
export async function act(action) {
  byId("error").textContent = "";
  const result = await request(action).catch(() => ({ error: "The playground is not running." }));
  byId("error").textContent = result.error ?? "";
  if (result.modal) dispatchEvent(new CustomEvent("modal", { detail: result }));
  return result.error ? null : result;
}
