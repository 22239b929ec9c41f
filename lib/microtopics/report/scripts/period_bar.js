// The controls that choose a period.

import { addressWith, choosePeriod, go, periodFields } from "./address.js";
import { calendar } from "./content.js";
import { dateOf, firstOfMonth, isoText, lengthOf, periodText } from "./days.js";
import { byId, element, refill } from "./dom.js";
import { menu } from "./parts.js";

const MOST_YEARS = 30; // in the menu

function presets() {
  const [firstYear, lastYear] = [calendar.first, calendar.last].map((day) => dateOf(day).getUTCFullYear());
  const lastDays = [7, 28, 91].filter((days) => days < lengthOf(calendar) && days % calendar.step === 0);
  const yearCount = firstYear < lastYear ? Math.min(lastYear - firstYear + 1, MOST_YEARS) : 0;
  const years = Array.from({ length: yearCount }, (_, ago) => lastYear - ago);
  return new Map([
    ["All time", null],
    ...lastDays.map((days) => [`Last ${days} days`, { first: calendar.last + 1 - days, last: calendar.last }]),
    ...years.map((year) => [String(year), { first: firstOfMonth(12 * year), last: firstOfMonth(12 * year + 12) - 1 }]),
  ]);
}

function dayInput(field, label, day) {
  const limits = { min: isoText(calendar.first), max: isoText(calendar.last) };
  // A year that is half typed is outside the limits.
  const onchange = ({ target }) => target.value && target.validity.valid && go(addressWith({ [field]: target.value }));
  return element(
    "label",
    {},
    element("span", {}, label),
    element("input", { id: field, type: "date", value: isoText(day), ...limits, onchange }),
  );
}

export function showPeriod({ period, fields }) {
  const named = presets();
  const isChosen = ([, preset]) => ["from", "to"].every((end) => periodFields(preset)[end] == fields[end]);
  const [name] = [...named].find(isChosen) ?? [periodText(period ?? calendar)];
  const names = [...new Set([...named.keys(), name])].map((text) => [text, text]);
  const { first, last } = period ?? calendar;
  const controls = [
    menu("preset", "Period", names, name, (chosen) => choosePeriod(named.get(chosen))),
    dayInput("from", "From", first),
    dayInput("to", "To", last),
    element("a", { id: "reset", href: addressWith(periodFields(null)), hidden: !period }, "Show all time"),
  ];
  const bar = byId("period");
  if (!bar.children.length) return refill(bar, controls);
  // The control in use stays, or a date would lose the keys that are still to be typed.
  [...bar.children].forEach((old, place) => old.querySelector("input:focus") || old.replaceWith(controls[place]));
}
