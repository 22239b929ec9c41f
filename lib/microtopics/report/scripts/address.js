// The address says all that is shown, so it can be shared and gone back to: #topic=50&from=2022-02-01&to=2022-03-31.

import { calendar, groupings, hashtagsById, themes, topics } from "./content.js";
import { isoText, parseDay } from "./days.js";
import { clamp } from "./numbers.js";

const VIEWS = ["overview", "topics", "hashtags", "compare", "threads", "about"];

export function fieldsOf(address) {
  return Object.fromEntries(new URLSearchParams(address.slice(1)));
}

// What the address names. A field that names nothing, such as a topic that has been merged since, is `missing`.
export function currentPlace() {
  const fields = fieldsOf(location.hash);
  const named = {
    topic: topics.find(({ id }) => String(id) === fields.topic),
    theme: themes.find(({ id }) => String(id) === fields.theme),
    hashtag: hashtagsById.get(fields.hashtag),
    compare: groupings.find(({ name }) => name === fields.compare),
  };
  const missing = Object.keys(named).find((name) => name in fields && !named[name]);
  return { ...named, fields, view: viewOf(fields), period: periodOf(fields), missing };
}

function viewOf(fields) {
  if ("topic" in fields || "theme" in fields) return "topics";
  if ("hashtag" in fields) return "hashtags";
  if ("compare" in fields) return "compare";
  return VIEWS.includes(fields.view) ? fields.view : "overview";
}

// Null for all time. Where the data is by weeks, the period grows to whole weeks.
function periodOf({ from, to }) {
  if (!calendar || !(from || to)) return null;
  const { first, last, start, step } = calendar;
  const dayOr = (text, otherwise) => (Number.isNaN(parseDay(text)) ? otherwise : clamp(parseDay(text), first, last));
  const binStart = (day) => day - ((day - start) % step);
  const ends = [dayOr(from, first), dayOr(to, last)];
  return { first: Math.max(binStart(Math.min(...ends)), first), last: binStart(Math.max(...ends)) + step - 1 };
}

export function periodFields(period) {
  return { from: period && isoText(period.first), to: period && isoText(period.last) };
}

// The chosen period stays, unless `fields` has its own.
export function addressOf(fields) {
  const { from, to } = fieldsOf(location.hash);
  const given = Object.entries({ ...fields, ...("from" in fields ? {} : { from, to }) });
  return `#${new URLSearchParams(given.filter(([, value]) => value != null))}`;
}

export function addressWith(changes) {
  return addressOf({ ...fieldsOf(location.hash), ...changes });
}

// The whole address is spelt out, since in a notebook's frame "#topic=1" would mean the notebook's own page.
export function go(address, { replace = false } = {}) {
  location[replace ? "replace" : "assign"](location.href.split("#")[0] + address);
}

export function choosePeriod(period) {
  go(addressWith(periodFields(period)));
}
