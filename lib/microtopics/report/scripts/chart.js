// Bars over time. A chart is drawn in days and posts and stretched to its box, so a bar covers just its period.

import { barsOf, ticksOf } from "./bins.js";
import { calendar } from "./content.js";
import { lengthOf, periodText } from "./days.js";
import { element, narrowScreen, shape } from "./dom.js";
import { number, sum } from "./numbers.js";
import { followPointer } from "./pointer.js";

const BAR_GAP = 0.06; // of its width, on each side

function division(period) {
  return barsOf(period ?? calendar, narrowScreen.matches ? 62 : 190);
}

export function barUnit(period) {
  return division(period).unit;
}

// `layers` are themes, topics or hashtags, stacked from the bottom. A `bare` chart has no axes.
export function timeChart(layers, chosen, { bare = false } = {}) {
  const period = chosen ?? calendar;
  const { bars, unit } = division(period);
  for (const bar of bars) {
    bar.counts = layers.map(({ series }) => series.total(bar));
    bar.posts = sum(bar.counts);
    bar.left = (bar.first - period.first) / lengthOf(period);
    bar.right = (bar.last + 1 - period.first) / lengthOf(period);
  }
  const highest = Math.max(...bars.map(({ posts }) => posts), 1);
  const top = bare ? highest : roundedUp(highest);
  const name = layers.length === 1 ? layers[0].name : "All themes";
  const drawing = shape(
    "svg",
    {
      viewBox: `0 ${-top} 1 ${top}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${name}: posts per ${unit}, ${periodText(period)}`,
    },
    layers.map(({ colour }, layer) => shape("path", { d: outline(bars, layer), fill: colour })),
  );
  const plot = element("div", { class: "plot" }, drawing, !bare && countAxis(top));
  followPointer(plot, bars, layers);
  return element("div", { class: bare ? "chart bare" : "chart" }, plot, !bare && timeAxis(period));
}

function outline(bars, layer) {
  const boxes = bars.map(({ left, right, counts }) => {
    const gap = BAR_GAP * (right - left);
    return counts[layer]
      ? `M${left + gap},${-sum(counts.slice(0, layer))}v${-counts[layer]}H${right - gap}v${counts[layer]}z`
      : "";
  });
  return boxes.join("");
}

// A round number whose half is whole too.
function roundedUp(count) {
  const power = 10 ** Math.floor(Math.log10(count));
  return [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10]
    .map((factor) => factor * power)
    .find((top) => top >= count && top % 2 === 0);
}

function countAxis(top) {
  return [1, 0.5].map((part) =>
    element("div", { class: "level", style: `bottom:${100 * part}%` }, element("span", {}, number(top * part))),
  );
}

// A label stands to the right of its tick, over the days that it names.
function timeAxis(period) {
  const ticks = ticksOf(period, narrowScreen.matches ? 4.5 : 14).map(({ day, label }) => {
    const left = (100 * (day - period.first)) / lengthOf(period);
    return element("div", { style: `left:${left}%` }, element("span", {}, label));
  });
  return element("div", { class: "ticks" }, ticks);
}
