// A ranked list beside the card of what is chosen in it. The list is one stop for Tab, and arrows move in it.

import { go } from "./address.js";
import { element, narrowScreen, refill } from "./dom.js";
import { clamp } from "./numbers.js";

const MOVES = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };

// The list is made again only when its `key` changes, so that it keeps its focus and its place.
export function showExplorer(section, { key, makeHead, makeLinks, chosen, card, isCardAsked }) {
  const choices = section.querySelector(".choices");
  if (choices.dataset.key !== key) {
    choices.dataset.key = key;
    refill(choices, makeHead(), element("div", { class: "list", onkeydown: moveInList }, makeLinks()));
  }
  section.classList.toggle("with-card", isCardAsked);
  refill(section.querySelector("article"), card);
  mark(choices.querySelector(".list"), chosen);
}

function mark(list, chosen) {
  const links = [...list.children];
  const current = links.find(({ dataset }) => dataset.id === String(chosen?.id));
  for (const link of links) {
    link.ariaCurrent = link === current ? "true" : null;
    link.tabIndex = link === (current ?? links[0]) ? 0 : -1;
  }
  const top = current?.offsetTop - list.scrollTop;
  if (top < 0 || top > list.clientHeight - current?.offsetHeight)
    list.scrollTop = current.offsetTop - list.clientHeight / 2;
}

function moveInList(event) {
  if (!(event.key in MOVES)) return;
  event.preventDefault();
  const links = [...event.currentTarget.children];
  const next = links[clamp(links.indexOf(event.target) + MOVES[event.key], 0, links.length - 1)];
  next.focus();
  // On a phone the card would hide the list.
  if (!narrowScreen.matches) go(next.getAttribute("href"), { replace: true });
}
