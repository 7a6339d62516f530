// Strings only ever become text nodes here, so nothing that anyone writes is read as HTML.

export const byId = (id) => document.getElementById(id);

/** h("a.link", {href}, "text", ...) */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function link(href, ...children) {
  if (!/^https?:\/\//.test(href)) return h("span", {}, children);
  return h("a", { href, target: "_blank", rel: "noreferrer" }, children);
}
