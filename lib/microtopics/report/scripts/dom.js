// Posts are strangers' text. It reaches the page only as text nodes, never as markup.

export const narrowScreen = matchMedia("(max-width: 760px)");

export function byId(id) {
  return document.getElementById(id);
}

export function element(name, attributes, ...children) {
  return filled(document.createElement(name), attributes, children);
}

export function shape(name, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export function refill(parent, ...children) {
  parent.replaceChildren();
  filled(parent, {}, children);
}

// A function is a listener, as in { onclick }. An attribute or a child that is false or missing is left out.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}
