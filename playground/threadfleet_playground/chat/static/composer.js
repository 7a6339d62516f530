import { act, guild } from "./api.js";
import { idNamed, invocation, parse, suggest } from "./commands.js";
import { byId, h } from "./dom.js";

const [input, files, list] = ["input", "files", "suggestions"].map(byId);
let context = {}; // the message being edited or replied to
let suggestions = [];
let highlighted = -1;

export function compose(next) {
  if (next.editing || context.editing) type(next.editing?.content ?? "");
  context = next;
  const { editing, replyTo } = context;
  const notes = [editing && "Editing", replyTo && `Replying to ${replyTo.author.username}`];
  const text = [...notes, ...[...files.files].map((file) => file.name)].filter(Boolean).join(" · ");
  byId("context").textContent = text && `${text} (Esc to cancel)`;
  input.focus();
}

function offer(next, index = -1) {
  [suggestions, highlighted] = [next, index];
  list.replaceChildren(...next.map(({ label, description, text }, at) => {
    const properties = { role: "option", ariaSelected: `${at === index}`, onclick: () => type(text) };
    return h("div", properties, h("strong", {}, label), h("span", {}, description));
  }));
  list.children[index]?.scrollIntoView({ block: "nearest" });
}

async function refresh() {
  const text = input.value;
  offer([]);
  const found = await suggest(text);
  if (input.value === text) offer(found);
}

function type(text) {
  input.value = text;
  input.focus();
  refresh();
}

const base64 = (file) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), { onerror: reject });
  reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
  reader.readAsDataURL(file);
});

async function actionFor(typed, { editing, replyTo }) {
  const parsed = parse(typed);
  if (parsed && !editing) return { do: "command", ...invocation(parsed) };
  const text = typed.replace(/(?<![\w<])@(\w+)/g, (whole, name) => (idNamed(name) ? `<@${idNamed(name)}>` : whole));
  if (editing) return { do: "edit", message: editing.id, text };
  const encoded = await Promise.all([...files.files].map(async (file) => [file.name, await base64(file)]));
  return { do: "say", channel: guild.channel, text, replyTo: replyTo?.id, files: Object.fromEntries(encoded) };
}

function reset() {
  files.value = "";
  compose({});
}

async function send() {
  const text = input.value;
  if (!text.trim() && !files.files.length) return;
  const before = context;
  const action = actionFor(text, before);
  type("");
  reset();
  if (await act(await action)) return;
  if (!input.value) compose(before), type(text); // a refusal must not cost the draft
}

input.oninput = refresh;
addEventListener("commands", refresh);
files.onchange = () => compose(context.editing ? {} : context);
input.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const isEnter = event.key === "Enter" && !event.shiftKey && !event.isComposing;
  const accepts = event.key === "Tab" || (isEnter && (highlighted >= 0 || !parse(input.value)));
  const count = suggestions.length;
  if (step && count) offer(suggestions, (Math.max(highlighted, step > 0 ? -1 : 0) + step + count) % count);
  else if (accepts && count) type(suggestions[Math.max(highlighted, 0)].text);
  else if (isEnter) send();
  else if (event.key === "Escape") offer([]), reset();
  else return;
  event.preventDefault();
};
