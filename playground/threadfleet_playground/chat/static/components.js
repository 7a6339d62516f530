// Buttons, menus, layout components and modals.
import { act } from "./api.js";
import { byId, h, link } from "./dom.js";
import { markdown } from "./markdown.js";

const [ROW, BUTTON, SELECT, TEXT_INPUT, TEXT, SEPARATOR, CONTAINER, LABEL] = [1, 2, 3, 4, 10, 14, 17, 18];
const STYLES = { 1: "primary", 3: "success", 4: "danger" };
const picked = (select) => [...select.selectedOptions].map((option) => option.value).filter(Boolean);
const labelOf = (node) => [node.emoji?.name, node.label].filter(Boolean).join(" ");

function menu(node, message) {
  const options = node.options.map((option) => new Option(labelOf(option), option.value, option.default, option.default));
  const select = h("select", { name: node.custom_id, disabled: node.disabled, multiple: node.max_values > 1 });
  if (!select.multiple) select.append(h("option", { value: "", hidden: true }, node.placeholder ?? "Make a selection"));
  select.append(...options);
  if (!message) return select;
  const send = () => act({ do: "select", message, customId: node.custom_id, values: picked(select) });
  if (select.multiple) return [select, h("button", { onclick: send, disabled: node.disabled }, "Done")];
  return Object.assign(select, { onchange: send });
}

/** `message` is the id of the message that holds the node; in a modal there is none. */
export function component(node, message) {
  const inner = [node.components ?? [], node.accessory ?? [], node.component ?? []].flat();
  const children = inner.map((child) => component(child, message));
  switch (node.type) {
    case ROW:
      return h("div.row", {}, children);
    case BUTTON: {
      if (node.url) return link(node.url, h("span.button", {}, labelOf(node), " ↗"));
      const onclick = () => act({ do: "click", message, customId: node.custom_id });
      return h(`button.${STYLES[node.style] ?? "secondary"}`, { onclick, disabled: node.disabled }, labelOf(node));
    }
    case SELECT:
      return menu(node, message);
    case TEXT_INPUT: {
      const { custom_id: name, value = "", placeholder = "", required = true } = node;
      const field = h(node.style === 2 ? "textarea" : "input", { name, value, placeholder, required });
      return node.label ? h("label", {}, node.label, field) : field;
    }
    case TEXT:
      return h("div.text", {}, markdown(node.content));
    case SEPARATOR:
      return h("hr");
    case LABEL:
      return h("label", {}, node.label, children);
    default:
      return h(node.type === CONTAINER ? "div.card" : "div", {}, children);
  }
}

export function openModal({ modal, token }) {
  const dialog = byId("modal");
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const fields = modal.components.map((node) => component(node));
  const footer = h("div.row", {}, cancel, h("button.primary", {}, "Submit"));
  const form = h("form", { method: "dialog" }, h("h3", {}, modal.title), fields, footer);
  form.onsubmit = () => {
    const named = [...form.querySelectorAll("[name]")];
    const values = named.map((field) => [field.name, field.options ? picked(field) : field.value]);
    act({ do: "submit", token, values: Object.fromEntries(values) });
  };
  dialog.replaceChildren(form);
  dialog.showModal();
}
