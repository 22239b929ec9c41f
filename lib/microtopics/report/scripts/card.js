// What the cards of themes, topics and hashtags have in common.

import { addressOf, addressWith, periodFields } from "./address.js";
import { barUnit, timeChart } from "./chart.js";
import { calendar } from "./content.js";
import { lengthOf, periodText } from "./days.js";
import { element } from "./dom.js";
import { block, note } from "./parts.js";
import { peakText } from "./pointer.js";

const AROUND_PEAK = 14; // days on each side

export function cardHead(item, view, facts, period) {
  return [
    element("a", { class: "back", href: addressOf({ view }) }, `← All ${view}`),
    element("h2", { class: "title", tabindex: -1 }, element("bdi", {}, item.name)),
    element("p", { class: "facts" }, period && `${periodText(period)}: `, facts.filter(Boolean).join(" · ")),
  ];
}

export function missingNote({ missing, fields }) {
  const text = `This report has no ${missing} “${fields[missing]}”.`;
  return missing && element("p", { class: "rise", role: "status" }, text);
}

export function course(item, period) {
  if (!calendar || !item.series) return null;
  const peak = item.series.peak?.(period ?? calendar);
  const around = peak?.posts && { first: peak.first - AROUND_PEAK, last: peak.last + AROUND_PEAK };
  const canZoom = around && lengthOf(around) < lengthOf(period ?? calendar) / 2;
  return block(
    `Posts per ${barUnit(period)}`,
    period ? "A double click shows all time again" : "Drag to choose a period",
    around &&
      note(
        element("b", { class: "peak" }, peakText(peak)),
        " ",
        canZoom && element("a", { href: addressWith(periodFields(around)) }, "Show those weeks"),
      ),
    timeChart([item], period),
  );
}

export function twoColumns(main, side) {
  const columns = [main, side].filter((blocks) => blocks.some(Boolean));
  return element(
    "div",
    { class: "columns" },
    columns.map((blocks) => element("div", {}, blocks)),
  );
}
