import { act, guild } from "./api.js";
import { component } from "./components.js";
import { compose } from "./composer.js";
import { byId, h, link } from "./dom.js";
import { inline, markdown } from "./markdown.js";

const [EPHEMERAL, LOADING] = [1 << 6, 1 << 7];
const NOTICES = { 4: "renamed the thread:", 18: "started a thread:", 21: "started this thread" };
const drawn = new Map(); // by message id: the JSON it was drawn from, and its node

function attachment({ url, filename, size, content_type: type }) {
  if (/^image\/(png|jpeg|gif|webp)$/.test(type)) return h("img", { src: url, alt: filename });
  return h("div.card.file", {}, link(url, filename), h("div.subtext", {}, `${size.toLocaleString()} bytes`));
}

function embed({ author, title, description, fields = [], footer }) {
  const titled = (name, text) => [name && h("strong", {}, inline(name)), text && h("div.text", {}, markdown(text))];
  const rest = fields.map((field) => titled(field.name, field.value));
  return h("div.card", {}, titled(author?.name), titled(title, description), rest, footer && h("div.subtext", {}, footer.text));
}

function cause({ interaction, referenced_message: quoted }) {
  if (interaction?.type === 2) {
    return h("div.cause", {}, `${interaction.user.username} used `, h("span.mention", {}, `/${interaction.name}`));
  }
  return quoted && h("div.cause", {}, h("strong", {}, quoted.author.username), " ", inline(quoted.content.split("\n")[0]));
}

function tools(message) {
  const tool = (label, onclick) => h("button", { onclick }, label);
  const own = message.author.id === guild.me && [
    tool("Edit", () => compose({ editing: message })),
    tool("Delete", () => act({ do: "delete", message: message.id })),
  ];
  return h("div.tools", {}, tool("Reply", () => compose({ replyTo: message })), own);
}

function draw(message, continues) {
  const { id, author, flags, thread } = message;
  if (message.type in NOTICES) {
    return h("div.notice", {}, h("strong", {}, author.username), ` ${NOTICES[message.type]} ${message.content}`);
  }
  const time = new Date(message.timestamp).toLocaleTimeString([], { timeStyle: "short" });
  const heading = !continues && [
    cause(message),
    h(author.bot ? "div.avatar.bot" : "div.avatar", { ariaHidden: "true" }, [...author.username][0].toUpperCase()),
    h("header", {}, h("strong", {}, author.username), author.bot && h("span.tag", {}, "APP"), h("small", {}, time)),
  ];
  const node = h("article", {}, heading, h("div.body", {},
    flags & LOADING ? h("div.subtext", {}, `${author.username} is thinking…`) : h("div.text", {}, markdown(message.content)),
    message.embeds.map(embed),
    message.attachments.map(attachment),
    message.components.map((node) => component(node, id)),
    h("div.row", {}, message.reactions?.map(({ emoji, count }) => h("span.reaction", {}, `${emoji.name} ${count}`))),
    thread && thread.id !== guild.channel && h("a.card.thread", { href: `#${thread.id}` }, h("strong", {}, thread.name), " Open thread ›"),
    flags & EPHEMERAL ? h("div.subtext", {}, "Only you can see this") : null,
  ), flags & EPHEMERAL ? null : tools(message));
  node.classList.toggle("continues", continues);
  node.classList.toggle("ephemeral", Boolean(flags & EPHEMERAL));
  node.classList.toggle("pinged", message.mentions.some((user) => user.id === guild.me));
  return node;
}

/** Redraws only what changed, so that an open menu or a selection survives live edits nearby. */
export function showMessages(messages) {
  const list = byId("messages");
  const wanted = new Set(messages.map((message) => message.id));
  for (const [id, { node }] of drawn) if (!wanted.has(id)) node.remove(), drawn.delete(id);
  messages.forEach((message, index) => {
    const before = messages[index - 1];
    const sameVoice = before?.author.username === message.author.username && !(before.type in NOTICES);
    const continues = sameVoice && message.type === 0 && !((message.flags | before.flags) & EPHEMERAL);
    const source = JSON.stringify([message, continues]);
    const old = drawn.get(message.id);
    if (old?.source === source) return;
    old?.node.remove();
    const node = draw(message, continues);
    drawn.set(message.id, { source, node });
    list.insertBefore(node, list.children[index]);
  });
}
