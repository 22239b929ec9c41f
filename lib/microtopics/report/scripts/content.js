// The report's data, as content.py wrote it. A theme, a topic and a hashtag each have a `size` and may have a `series`.

import { byId } from "./dom.js";
import { sum } from "./numbers.js";
import { Series } from "./series.js";

export const content = JSON.parse(byId("content").textContent);
export const { themes, topics, hashtags, groupings, calendar, trends } = content;
export const hashtagsById = new Map(hashtags.map((hashtag) => [hashtag.id, hashtag]));

for (const item of [...topics, ...hashtags]) item.series &&= new Series(item.series);
for (const hashtag of hashtags) Object.assign(hashtag, { kind: "hashtag", name: `#${hashtag.id}` });
for (const [row, topic] of topics.entries()) {
  Object.assign(topic, { kind: "topic", row, theme: themes[topic.theme], colour: themes[topic.theme].colour });
}
for (const [row, theme] of themes.entries()) {
  const members = topics.filter((topic) => topic.theme === theme);
  const series = calendar && { total: (period) => sum(members.map((topic) => topic.series.total(period))) };
  Object.assign(theme, { kind: "theme", row, topics: members, series });
}

// Each of the items with its `size`, `share` and `rank` in the period, or without one in all time. The largest first.
export function ranking(items, period) {
  const sized = items.map((item) => ({ item, size: period ? (item.series?.total(period) ?? 0) : item.size }));
  const total = sum(sized.map(({ size }) => size)) || 1;
  sized.sort((one, other) => other.size - one.size);
  return sized.map((entry, place) => ({ ...entry, share: entry.size / total, rank: place + 1 }));
}
