// Numbers, as they are added up and written.

const grouped = new Intl.NumberFormat("en");
const ordinals = new Intl.PluralRules("en", { type: "ordinal" });

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

export function number(count) {
  return grouped.format(count);
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function percent(share) {
  return share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

// A rank is written as "3rd", so that nobody takes it for a topic's number.
export function ordinal(rank) {
  return `${rank}${{ one: "st", two: "nd", few: "rd", other: "th" }[ordinals.select(rank)]}`;
}
