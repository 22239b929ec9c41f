// What the page says of a topic that rose in the data's last days.

import { addressOf, periodFields } from "./address.js";
import { calendar, trends } from "./content.js";
import { element } from "./dom.js";
import { counted, percent } from "./numbers.js";
import { flag } from "./parts.js";

// The last days, with those that they are compared to.
export function risePeriod() {
  return { first: calendar.last + 1 - trends.days - trends.earlierDays, last: calendar.last };
}

// The last days, if the topic is rising and the period is the one that shows it.
export function risingDays(topic, period) {
  const isShown =
    topic.rise &&
    period?.last === calendar.last &&
    period.first > risePeriod().first - calendar.step &&
    period.first <= risePeriod().first;
  return isShown ? { first: calendar.last + 1 - trends.days, last: calendar.last } : null;
}

export function riseFlag({ rise }) {
  if (rise.isNew) return "new";
  return rise.before ? `×${(rise.share / rise.before).toFixed(1)}` : "back";
}

export function riseNote(topic, period) {
  if (!topic.rise) return null;
  const { share, before, posts } = topic.rise;
  const link = element("a", { href: addressOf({ topic: topic.id, ...periodFields(risePeriod()) }) }, "Show the rise");
  return element(
    "p",
    { class: "rise" },
    flag(riseFlag(topic)),
    ` Rising: ${percent(share)} of the last ${counted(trends.days, "day")} (${counted(posts, "post")}), `,
    `against ${percent(before)} of the ${counted(trends.earlierDays, "day")} before. `,
    !risingDays(topic, period) && link,
  );
}
