// Divides a period into the bars of a chart, and into the ticks of its axis.

import { calendar } from "./content.js";
import { dayParts, firstOfMonth, lengthOf, monthOf } from "./days.js";

const MONTH_DAYS = 30.44;
const A_MONDAY = 4;
const DAY = { days: 1, name: "day" };
const WEEK = { days: 7, origin: A_MONDAY, name: "week" };
const LONG_UNITS = [
  { months: 1, name: "month" },
  { months: 3, name: "quarter" },
  { months: 12, name: "year" },
  ...[2, 5, 10, 50, 200, 1000].map((years) => ({ months: 12 * years, name: `${years} years` })),
];
const TICK_UNITS = [DAY, { days: 2 }, WEEK, { ...WEEK, days: 14 }, ...LONG_UNITS];

// At most about `most` periods, and the name of their length. The first and the last may be cut short.
export function barsOf(period, most) {
  const unit = calendar.step === 1 ? fitting([DAY, WEEK, ...LONG_UNITS], period, most) : wholeBins(period, most);
  const starts = [...new Set([period.first, ...startsWithin(period, unit)])];
  const bars = starts.map((first, place) => ({ first, last: (starts[place + 1] ?? period.last + 1) - 1 }));
  return { bars, unit: unit.name };
}

export function ticksOf(period, most) {
  const unit = fitting(TICK_UNITS, period, most);
  const [from, to] = unit.days ? [0, 2] : [unit.months < 12 ? 1 : 2, 3];
  return startsWithin(period, unit).map((day) => ({ day, label: dayParts(day).slice(from, to).join(" ") }));
}

function fitting(units, period, most) {
  return units.find(({ days, months }) => lengthOf(period) <= most * (days ?? months * MONTH_DAYS)) ?? units.at(-1);
}

// Data by weeks cannot be told apart by months.
function wholeBins(period, most) {
  const days = calendar.step * Math.ceil(lengthOf(period) / calendar.step / most);
  return { days, origin: period.last + 1, name: days === 7 ? "week" : `${days / 7} weeks` };
}

function startsWithin({ first, last }, { days, months, origin = 0 }) {
  const startOf = (count) => (days ? origin + count * days : firstOfMonth(count * months));
  const starts = [];
  for (
    let count = Math.floor(days ? (first - origin) / days : monthOf(first) / months);
    startOf(count) <= last;
    count++
  ) {
    if (startOf(count) >= first) starts.push(startOf(count));
  }
  return starts;
}
