// A slash command is typed as one line: /acp spawn agent:demo task:write notes.txt
import { guild, request } from "./api.js";

const [INTEGER, BOOLEAN, USER, CHANNEL, ROLE, NUMBER] = [4, 5, 6, 7, 8, 10];

export const idNamed = (name) => Object.keys(guild.names).find((id) => guild.names[id] === name);

/** The command that `text` starts with, and its options as typed. Null if it is no command. */
export function parse(text) {
  const command = guild.commands.find(({ line }) => `${text} `.startsWith(`/${line} `));
  if (!command) return null;
  const rest = text.slice(command.line.length + 1);
  const marks = [];
  for (const match of rest.matchAll(/(?<=\s)([-\w]+):/g)) {
    const option = command.options.find(({ name }) => name === match[1]);
    const isNew = option && !marks.some((mark) => mark.option === option);
    if (isNew) marks.push({ option, from: match.index, to: match.index + match[0].length });
  }
  // Words before any name belong to the first option that has none.
  const unnamed = command.options.find((option) => !marks.some((mark) => mark.option === option));
  if (unnamed && rest.slice(0, marks[0]?.from).trim()) marks.unshift({ option: unnamed, from: 0, to: 0 });
  const given = marks.map(({ option, to }, index) => ({ option, text: rest.slice(to, marks[index + 1]?.from) }));
  return { command, given };
}

/** Text that does not fit the option's type is left as it is, for the server to explain. */
function typed({ type }, text) {
  if (type === INTEGER || type === NUMBER) return Number.isFinite(Number(text)) ? Number(text) : text;
  if (type === BOOLEAN) return text === "true" || (text === "false" ? false : text);
  if (type === USER || type === ROLE) return idNamed(text.replace(/^@/, "")) ?? text;
  if (type === CHANNEL) return Object.values(guild.channels).find(({ name }) => `#${name}` === text)?.id ?? text;
  return text;
}

export function invocation({ command, given }) {
  const filled = given.filter(({ text }) => text.trim());
  const options = filled.map(({ option, text }) => [option.name, typed(option, text.trim())]);
  return { channel: guild.channel, line: command.line, options: Object.fromEntries(options) };
}

async function choices({ command, given }) {
  const { option, text } = given.at(-1);
  if (option.autocomplete) {
    const others = invocation({ command, given: given.slice(0, -1) });
    return (await request({ do: "complete", ...others, name: option.name, typed: text.trim() })).choices ?? [];
  }
  const fixed = option.type === BOOLEAN ? [true, false].map((value) => ({ name: `${value}`, value })) : option.choices;
  return (fixed ?? []).filter(({ value }) => `${value}`.startsWith(text.trim()));
}

/** Ways to go on from `text`, each with the whole line that it leads to. */
export async function suggest(text) {
  if (!text.startsWith("/")) return [];
  const parsed = parse(text);
  if (!parsed) {
    const fitting = guild.commands.filter(({ line }) => line.includes(text.slice(1)));
    return fitting.map(({ line, description }) => ({ label: `/${line}`, description, text: `/${line} ` }));
  }
  const last = parsed.given.at(-1);
  if (last && !(last.text.trim() && text.endsWith(" "))) {
    const stem = text.slice(0, text.length - last.text.trimStart().length);
    return (await choices(parsed)).map(({ name, value }) => ({ label: name, text: `${stem}${value} ` }));
  }
  const unused = parsed.command.options.filter((option) => !parsed.given.some((entry) => entry.option === option));
  return unused.map(({ name, description }) => ({ label: `${name}:`, description, text: `${text.trimEnd()} ${name}:` }));
}
