// Follows the channel named in the URL's fragment, and draws each snapshot of it.
import { guild } from "./api.js";
import { openModal } from "./components.js";
import { compose } from "./composer.js";
import { byId, h } from "./dom.js";
import { showMessages } from "./messages.js";

const RECONNECT_MS = 1000;
let feed, typingTimer, sidebarSource;

function showStatus(text, online) {
  byId("status").textContent = text;
  byId("status").classList.toggle("online", online);
}

function showChannels() {
  const all = Object.values(guild.channels);
  const ordered = all.flatMap((top) => (top.parent_id ? [] : [top, ...all.filter((c) => c.parent_id === top.id)]));
  const entries = ordered.map(({ id, name, parent_id: parent, thread_metadata: metadata }) => [
    `a${parent ? ".thread" : ".channel"}${metadata?.archived ? ".archived" : ""}`,
    { href: `#${id}`, ariaCurrent: `${id === guild.channel}` },
    name,
  ]);
  if (sidebarSource === (sidebarSource = JSON.stringify(entries))) return;
  byId("channels").replaceChildren(...entries.map((entry) => h(...entry)));
}

function show(snapshot) {
  const hasNewCommands = snapshot.commands.length !== guild.commands.length;
  Object.assign(guild, snapshot);
  if (hasNewCommands) dispatchEvent(new Event("commands"));
  const { name, parent_id: parent } = guild.channels[guild.channel];
  const { username: bot, online } = guild.bot;
  byId("title").replaceChildren(h("span", {}, parent ? `# ${guild.channels[parent].name} › ` : "# "), name);
  byId("input").placeholder = `Message ${parent ? "" : "#"}${name}, or type / for commands`;
  showStatus(`${bot} is ${online ? "online" : "offline"}`, online);
  showChannels();
  showMessages(guild.messages);

  const typingMs = guild.typingUntil * 1000 - Date.now();
  byId("typing").textContent = typingMs > 0 ? `${bot} is typing…` : "";
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => (byId("typing").textContent = ""), typingMs);
  document.body.dataset.channel = guild.channel;
}

function follow() {
  feed?.close();
  const query = new URLSearchParams({ channel: location.hash.slice(1) });
  const socket = (feed = new WebSocket(`ws://${location.host}/chat/feed?${query}`));
  socket.onmessage = (event) => show(JSON.parse(event.data));
  socket.onclose = () => {
    if (socket !== feed) return;
    showStatus("The playground is not running", false);
    setTimeout(() => socket === feed && follow(), RECONNECT_MS);
  };
}

addEventListener("hashchange", () => (compose({}), follow()));
addEventListener("modal", (event) => openModal(event.detail));
follow();
