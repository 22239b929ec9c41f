// The first view: the themes, what is rising, the timeline and the map.

import { addressOf, periodFields } from "./address.js";
import { barUnit, timeChart } from "./chart.js";
import { calendar, content, ranking, themes, topics, trends } from "./content.js";
import { periodText } from "./days.js";
import { byId, element, refill } from "./dom.js";
import { topicMap } from "./map.js";
import { counted, percent } from "./numbers.js";
import { dot, flag, folded, linkTo, note, rankedLink } from "./parts.js";
import { riseFlag, risePeriod } from "./rises.js";

const TOPICS_PER_THEME = 3;
const LEADERS = 12;
const NEWS_SHOWN = 6;

export function showOverview({ period }) {
  const ranked = ranking(topics, period).filter(({ size }) => size);
  const parts = byId("overview-parts");
  refill(parts, themeTiles(ranked, period), risingTopics(), addedTopics(), leaders(ranked, period));
  if (topics[0].place) parts.append(topicMap(ranked, parts.clientWidth));
}

function themeTiles(ranked, period) {
  const rankedThemes = ranking(themes, period);
  const tiles = rankedThemes.map(({ item: theme, size, share }) => {
    const own = ranked.filter(({ item }) => item.theme === theme);
    const name = element("bdi", { class: "name" }, theme.name);
    return element(
      "div",
      { class: "panel theme", style: `--colour:${theme.colour};--size:${size / (rankedThemes[0].size || 1)}` },
      element("h3", {}, linkTo(theme, {}, dot(theme), name, element("span", { class: "figure" }, percent(share)))),
      note(`${counted(own.length, "topic")}, ${counted(size, "post")}`),
      own.slice(0, TOPICS_PER_THEME).map((entry) => rankedLink(entry)),
    );
  });
  return element(
    "div",
    { id: "themes" },
    element("h2", {}, `Themes${period ? `, ${periodText(period)}` : ""}`),
    note(
      "Each with its largest topics, their ranks among all topics, and their shares of all posts. Copies count once.",
    ),
    element("div", { class: "tiles" }, tiles),
  );
}

function news(id, heading, remark, entries) {
  const list = element("div", { class: "news" }, folded(entries, NEWS_SHOWN, "topic"));
  return entries.length && element("div", { id, class: "panel" }, element("h2", {}, heading), note(remark), list);
}

function newsLink(topic, period, mark, remark) {
  const name = element(
    "span",
    { class: "name" },
    element("bdi", {}, topic.name),
    flag(mark),
    element("small", {}, remark),
  );
  return linkTo(topic, { href: addressOf({ topic: topic.id, ...periodFields(period) }) }, dot(topic), name);
}

function risingTopics() {
  if (!trends) return null;
  const entries = trends.rows.map((row) => {
    const { before, share, posts } = topics[row].rise;
    return newsLink(
      topics[row],
      risePeriod(),
      riseFlag(topics[row]),
      `${percent(before)} → ${percent(share)} · ${counted(posts, "post")}`,
    );
  });
  const [late, early] = [trends.days, trends.earlierDays].map((days) => counted(days, "day"));
  return news("rising", "New and rising", `Share of the data's last ${late}, against the ${early} before`, entries);
}

function addedTopics() {
  const entries = topics
    .filter(({ isNew }) => isNew)
    .map((topic) => newsLink(topic, null, "new", counted(topic.size, "post")));
  return news("added", "Added by this run", "Topics that the store did not have before", entries);
}

function leaders(ranked, period) {
  const rows = ranked
    .slice(0, LEADERS)
    .map((entry) =>
      calendar
        ? element("div", { class: "course" }, rankedLink(entry), timeChart([entry.item], period, { bare: true }))
        : rankedLink(entry, { largest: ranked[0].size }),
    );
  const list = element("div", { id: "leaders" }, rows, !rows.length && note("No topic has a post in this period."));
  if (!calendar) return element("div", { class: "panel" }, element("h2", {}, "The largest topics"), list);
  const remarks = [
    `Posts per ${barUnit(period)} by theme, and below them the largest topics, each scaled to its own peak.`,
    period ? "A double click shows all time again." : "Drag across a chart to choose a period.",
    content.undrawn && `Not drawn: ${counted(content.undrawn, "post")} with no date or a far-off one.`,
  ];
  return element(
    "div",
    { id: "timeline", class: "panel" },
    element("h2", {}, `Timeline${period ? `, ${periodText(period)}` : ""}`),
    note(remarks.filter(Boolean).join(" ")),
    element("div", { class: "course" }, legend(), timeChart(themes, period)),
    list,
  );
}

function legend() {
  return element(
    "div",
    { class: "legend" },
    themes.map((theme) => linkTo(theme)),
  );
}
