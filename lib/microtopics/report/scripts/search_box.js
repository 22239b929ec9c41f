// The search field and its results. Arrows move among them, and Enter opens one.

import { addressOf, go } from "./address.js";
import { byId, element, refill } from "./dom.js";
import { clamp, counted } from "./numbers.js";
import { dot } from "./parts.js";
import { search } from "./search.js";

const field = byId("search");
let results = [];
let active = 0;

export function searchFor(text) {
  field.value = text;
  field.focus();
  showResults();
}

function showResults() {
  results = search(field.value);
  refill(byId("results"), results.map(resultOption));
  byId("tally").textContent = results.length
    ? "The best match first"
    : "Nothing has this among its leading words. The command “microtopics search” looks in the posts.";
  setOpen(field.value.trim() !== "");
  activate(0);
}

function resultOption({ item, texts }, place) {
  const remark = [item.kind, counted(item.size, "post"), texts.slice(0, 3).join(", ")].filter(Boolean).join(" · ");
  return element(
    "div",
    { id: `result-${place}`, class: "row", role: "option", onclick: () => openResult(place) },
    dot(item),
    element("span", { class: "name" }, element("bdi", {}, item.name), element("small", {}, remark)),
  );
}

function setOpen(isOpen) {
  byId("found").hidden = !isOpen;
  byId("results").hidden = !results.length;
  field.ariaExpanded = String(isOpen && results.length > 0);
}

function activate(place) {
  active = clamp(place, 0, results.length - 1);
  const options = [...byId("results").children];
  for (const option of options) option.ariaSelected = String(option === options[active]);
  options[active]?.scrollIntoView({ block: "nearest" });
  field.setAttribute("aria-activedescendant", options[active]?.id ?? "");
}

function openResult(place) {
  const { kind, id } = results[place].item;
  field.blur();
  go(addressOf({ [kind]: id }));
}

function pressKey(event) {
  if (event.isComposing) return; // Enter may only be ending a Chinese word
  if (event.key === "Escape") setOpen(false);
  else if (event.key === "Enter" && results.length) openResult(active);
  else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    setOpen(results.length > 0);
    activate(active + (event.key === "ArrowDown" ? 1 : -1));
  }
}

field.addEventListener("input", showResults);
field.addEventListener("focus", showResults);
field.addEventListener("blur", () => setOpen(false));
field.addEventListener("keydown", pressKey);
byId("found").addEventListener("mousedown", (event) => event.preventDefault()); // the field keeps the focus
