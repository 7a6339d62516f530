// Discord's Markdown. As there, tables, images, rules and HTML stay as they were typed.
import { guild } from "./api.js";
import { h, link } from "./dom.js";

const wrap = (selector) => (_, text) => h(selector, {}, inline(text));
const mention = (text) => h("span.mention", {}, text);
const place = (id) => h("a.mention", { href: `#${id}` }, `#${guild.channels[id]?.name ?? "unknown"}`);

const INLINE = [
  [/\\([^\w\s]|_)/y, (_, character) => character],
  [/(`{1,2})(?!`)(.+?)\1(?!`)/sy, (_, ticks, code) => h("code", {}, code.replace(/^ (?=`)|(?<=`) $/g, ""))],
  [/\*\*(.+?)\*\*(?!\*)/sy, wrap("strong")],
  [/__(.+?)__(?!_)/sy, wrap("u")],
  [/\*(?=\S)((?:\\.|[^*\\])+?)(?<=\S)\*/sy, wrap("em")],
  [/\b_((?:\\.|[^_\\])+?)_\b/sy, wrap("em")],
  [/~~(.+?)~~/sy, wrap("s")],
  [/\|\|(.+?)\|\|/sy, wrap("span.spoiler")],
  [/\[([^[\]\n]+)\]\(<?(https?:\/\/[^\s)>]+)>?\)/y, (_, text, url) => link(url, inline(text))],
  [/<(https?:\/\/[^\s>]+)>/y, (_, url) => link(url, url)],
  [/https?:\/\/[^\s<]*[^\s<.,:;"')\]]/y, (url) => link(url, url)],
  [/<@[!&]?(\d+)>/y, (_, id) => mention(`@${guild.names[id] ?? "unknown"}`)],
  [/<#(\d+)>/y, (_, id) => place(id)],
  [/<(\/[-\w ]+):\d+>/y, (_, command) => mention(command)],
  [/<t:(-?\d{1,11})(?::(\w))?>/y, (_, seconds, style) => h("time", {}, moment(seconds * 1000, style))],
  [/[^\W_]+|`+|./sy, (text) => text],
];

function moment(ms, style) {
  if (style !== "R") return new Date(ms).toLocaleString();
  const ahead = (ms - Date.now()) / 1000;
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, size]) => Math.abs(ahead) >= size) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en").format(Math.round(ahead / size), unit);
}

/** Consumes `text` with the first rule that fits at each point. The last rule always fits. */
function scan(rules, text) {
  const nodes = [];
  for (let at = 0; at < text.length; ) {
    for (const [pattern, build] of rules) {
      pattern.lastIndex = at;
      const match = pattern.exec(text);
      if (!match) continue;
      at += match[0].length;
      const node = build(...match);
      if (typeof node === "string" && typeof nodes.at(-1) === "string") nodes.push(nodes.pop() + node);
      else nodes.push(node);
      break;
    }
  }
  return nodes;
}

export const inline = (text) => scan(INLINE, text);

function codeBlock(_, language, code) {
  const lines = code.replace(/^\n+|\n+$/g, "").split("\n");
  const tint = (line) => (language === "diff" && { "+": ".added", "-": ".removed", "@": ".hunk" }[line[0]]) || "";
  return h("pre", {}, lines.map((line) => h(`span${tint(line)}`, {}, `${line}\n`)));
}

function listItem(_, indent, marker, text) {
  const bullet = /\d/.test(marker) ? marker : indent ? "◦" : "•";
  return h(indent ? "div.item.nested" : "div.item", {}, h("span", {}, bullet), h("div", {}, inline(text)));
}

const BLOCKS = [
  [/```(?:([\w+#.-]+)\n)?(.+?)```\n?/sy, codeBlock],
  [/^>>> (.*)/msy, (_, text) => h("blockquote", {}, markdown(text))],
  [/(?:^> .*\n?)+/my, (text) => h("blockquote", {}, markdown(text.replace(/^> /gm, "")))],
  [/^(#{1,3}) +(.+)\n*/my, (_, marks, text) => h(`h${marks.length + 2}`, {}, inline(text))],
  [/^-# +(.+)\n?/my, wrap("div.subtext")],
  [/^( *)([-*]|\d+\.) +(.+)\n?/my, listItem],
  // Running text, up to a fence or a line that starts another block.
  [/(.+?(?:(?<!`)(?=```)|(?<=\n)(?=>+ |#{1,3} |-# | *(?:[-*]|\d+\.) )|$))/sy, wrap("span")],
];

export const markdown = (text) => scan(BLOCKS, text);
