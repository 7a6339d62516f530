// Everything on the page is built here. `append` makes strings into text, never into markup.
export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const byId = (id) => document.getElementById(id);

// Children that have not changed stay, so that a refresh keeps the selection and the focus.
export function fill(id, children) {
  const parent = byId(id);
  children.forEach((child, at) => {
    const old = parent.children[at];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

export function fillTable(id, rows, whenEmpty) {
  const row = (cells) => el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));
  const nothing = el("tr", {}, el("td", { colSpan: 6, className: "faint" }, whenEmpty));
  fill(id, rows.length ? rows.map(row) : [nothing]);
}

export const number = (value) => value.toLocaleString("en");

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${+seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 86400 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

export async function get(path, query = {}) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, {
    signal: AbortSignal.timeout(10000),
  });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
