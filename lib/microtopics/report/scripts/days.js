// A day is a number, counted from 1970. A period is { first, last }, with both ends included.

const DAY_MILLISECONDS = 86_400_000;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

export function dateOf(day) {
  return new Date(day * DAY_MILLISECONDS);
}

export function isoText(day) {
  return dateOf(day).toISOString().slice(0, 10);
}

// NaN for a text that is no date.
export function parseDay(text) {
  return Date.parse(`${text}T00:00Z`) / DAY_MILLISECONDS;
}

// Months count from the year 0.
export function monthOf(day) {
  return 12 * dateOf(day).getUTCFullYear() + dateOf(day).getUTCMonth();
}

export function firstOfMonth(month) {
  return new Date(0).setUTCFullYear(0, month, 1) / DAY_MILLISECONDS;
}

export function dayParts(day) {
  const date = dateOf(day);
  return [date.getUTCDate(), MONTHS[date.getUTCMonth()], date.getUTCFullYear()];
}

export function dayText(day) {
  return dayParts(day).join(" ");
}

export function periodText({ first, last }) {
  if (first === last) return dayText(first);
  const isWholeMonth = first === firstOfMonth(monthOf(first)) && last + 1 === firstOfMonth(monthOf(first) + 1);
  return isWholeMonth ? dayParts(first).slice(1).join(" ") : `${dayText(first)} to ${dayText(last)}`;
}

export function lengthOf({ first, last }) {
  return last - first + 1;
}

export function holds({ first, last }, day) {
  return day !== null && first <= day && day <= last;
}
