// Small pieces that several views use.

import { addressOf } from "./address.js";
import { dayText } from "./days.js";
import { element } from "./dom.js";
import { counted, ordinal, percent } from "./numbers.js";

export function dot({ colour }) {
  return colour && element("span", { class: "dot", style: `--colour:${colour}` });
}

export function note(...children) {
  return element("p", { class: "note" }, children);
}

export function flag(text) {
  return element("span", { class: "flag" }, text);
}

// Nothing, if it would be empty.
export function block(heading, aside, ...children) {
  const title = element("h3", {}, heading, aside && element("small", {}, aside));
  return (
    children.flat(Infinity).some(Boolean) && element("div", { class: "block", "data-block": heading }, title, children)
  );
}

// To a theme, a topic or a hashtag.
export function linkTo(item, attributes = {}, ...children) {
  const label = children.length ? children : [dot(item), element("bdi", { class: "name" }, item.name)];
  return element("a", { href: addressOf({ [item.kind]: item.id }), class: "row", ...attributes }, label);
}

// An entry of a ranking. With `largest`, a bar shows its size.
export function rankedLink({ item, rank, size, share }, { largest, figure = percent(share), ...attributes } = {}) {
  return linkTo(
    item,
    {
      title: counted(size, "post"),
      style: largest && `--size:${size / largest};--colour:${item.colour ?? "var(--accent)"}`,
      ...attributes,
    },
    element("span", { class: "rank" }, ordinal(rank)),
    dot(item),
    element("span", { class: "name" }, element("bdi", {}, item.name), item.isNew && flag("new")),
    element("span", { class: "figure" }, figure),
  );
}

export function webLink({ url, title, posts }) {
  const text = title ?? url.replace(/^https?:\/\/(www\.)?/i, "");
  // The host is always in sight, whatever the page calls itself.
  const host = title && URL.canParse(url) && new URL(url).host;
  return element(
    "div",
    { class: "link" },
    element("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, text),
    element("small", {}, [host, posts && counted(posts, "post")].filter(Boolean).join(" · ")),
  );
}

export function quotation({ text, author, day, link }) {
  const byline = [author, day !== null && dayText(day)].filter(Boolean).join(" · ");
  return element(
    "blockquote",
    {},
    element("p", { dir: "auto" }, text),
    link && webLink(link),
    element("small", {}, byline),
  );
}

// The first nodes, and a button for the others.
export function folded(nodes, shown, noun) {
  for (const node of nodes.slice(shown)) node.dataset.folded = "";
  return [
    nodes,
    nodes.length > shown &&
      element("button", { class: "unfold" }, `Show ${counted(nodes.length - shown, `more ${noun}`)}`),
  ];
}

export function unfold(button) {
  const nodes = [...button.parentElement.querySelectorAll("[data-folded]")];
  for (const node of nodes) delete node.dataset.folded;
  nodes[0].tabIndex = -1;
  nodes[0].focus({ preventScroll: true });
  button.remove();
}

// `options` are pairs of a value and its text.
export function menu(id, label, options, chosen, choose) {
  const entries = options.map(([value, text]) =>
    element("option", { value, selected: String(value) === String(chosen) }, text),
  );
  return element(
    "label",
    {},
    element("span", {}, label),
    element("select", { id, onchange: ({ target }) => choose(target.value) }, entries),
  );
}
