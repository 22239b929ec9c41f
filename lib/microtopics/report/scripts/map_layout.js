// Sizes the map's circles, moves them apart, and finds room for their labels. All lengths are pixels.

import { clamp, sum } from "./numbers.js";

const FILLED = 0.27; // of the map's area
const LEAST_RADIUS = 2.5;
const SPACING = 5;
const PUSHES = 80;
const ALWAYS_LABELLED = 10;
export const LINE_HEIGHT = 13;
const LETTER_WIDTH = 6.3;
const LINE_LETTERS = 14;

// A circle's area is in proportion to its topic's posts. `ranked` has the largest first.
export function circlesOf(ranked, width, height) {
  const byArea = Math.sqrt((FILLED * width * height) / Math.PI / sum(ranked.map(({ size }) => size)));
  const scale = Math.min(byArea, Math.min(width, height) / 5 / Math.sqrt(ranked[0]?.size));
  const circles = ranked.map((entry) => {
    const [across, up] = entry.item.place;
    const radius = Math.max(scale * Math.sqrt(entry.size), LEAST_RADIUS);
    return { ...entry, radius, x: (0.05 + 0.9 * across) * width, y: (0.95 - 0.9 * up) * height };
  });
  for (let push = 0; push < PUSHES; push++) {
    circles.forEach((one, place) => circles.slice(place + 1).forEach((other) => pushApart(one, other)));
    for (const circle of circles) {
      circle.x = clamp(circle.x, circle.radius + 1, width - circle.radius - 1);
      circle.y = clamp(circle.y, circle.radius + 1, height - circle.radius - 1);
    }
  }
  return circles;
}

function pushApart(one, other) {
  const [across, down] = [other.x - one.x, other.y - one.y];
  const distance = Math.hypot(across, down) || 1;
  const part = Math.max(one.radius + other.radius + SPACING - distance, 0) / distance / 2;
  one.x -= part * across;
  one.y -= part * down;
  other.x += part * across;
  other.y += part * down;
}

// A label stands on its circle, or below or above it. A small topic's is left out where it would cover something.
export function labelsOf(circles, width, height) {
  const labels = [];
  for (const [place, circle] of circles.entries()) {
    const lines = wrapped(circle.item.name);
    const [halfWidth, halfHeight] = [
      (LETTER_WIDTH * Math.max(...lines.map(letterWidths))) / 2,
      (LINE_HEIGHT * lines.length) / 2,
    ];
    const shifts = [0, circle.radius + halfHeight, -circle.radius - halfHeight];
    const options = shifts.map((shift) => ({
      item: circle.item,
      lines,
      halfWidth,
      halfHeight,
      x: clamp(circle.x, halfWidth, width - halfWidth),
      y: clamp(circle.y + shift, halfHeight, height - halfHeight),
    }));
    const free = options.filter((option) => !labels.some((label) => overlap(option, label)));
    const hidesNone = (option) => !circles.some((other) => other !== circle && overlap(option, coreOf(other)));
    const chosen = place < ALWAYS_LABELLED ? (free[0] ?? options[0]) : free.find(hidesNone);
    if (chosen) labels.push(chosen);
  }
  return labels;
}

function coreOf({ x, y, radius }) {
  return { x, y, halfWidth: radius / 2, halfHeight: radius / 2 };
}

function overlap(one, other) {
  return (
    Math.abs(one.x - other.x) < one.halfWidth + other.halfWidth + 2 &&
    Math.abs(one.y - other.y) < one.halfHeight + other.halfHeight
  );
}

// A Chinese character is as wide as two letters.
function letterWidths(text) {
  return text.length + (text.match(/[\u2e80-\uffef]/g)?.length ?? 0);
}

// The name's first words, in at most two lines.
function wrapped(name) {
  const lines = [];
  for (const word of name.split(" ")) {
    if (lines.length && letterWidths(`${lines.at(-1)} ${word}`) <= LINE_LETTERS) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word.length > LINE_LETTERS + 3 ? `${[...word].slice(0, LINE_LETTERS).join("")}…` : word);
  }
  return lines.slice(0, 2).map((line) => line.replace(/,$/, ""));
}
