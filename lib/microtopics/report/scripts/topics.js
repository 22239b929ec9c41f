// The view of themes and topics: a list, and the card of one of them.

import { addressOf, go } from "./address.js";
import { cardHead, course, missingNote } from "./card.js";
import { ranking, themes, topics } from "./content.js";
import { byId, element } from "./dom.js";
import { showExplorer } from "./explorer.js";
import { counted, ordinal, percent } from "./numbers.js";
import { block, menu, note, quotation, rankedLink } from "./parts.js";
import { postsWithin, topicCard } from "./topic_card.js";

export function showTopics(place) {
  const { topic, theme, period } = place;
  const ranked = ranking(topics, period);
  const listed = ranked.filter(({ item, size }) => (size || !period) && (!theme || item.theme === theme));
  const chosen = topic ?? (theme ? null : ranked[0].item);
  const link = (entry, attributes) =>
    rankedLink(entry, {
      largest: listed[0].size,
      href: addressOf({ theme: theme?.id, topic: entry.item.id }),
      ...attributes,
    });
  const card = chosen
    ? topicCard(
        ranked.find(({ item }) => item === chosen),
        period,
      )
    : themeCard(theme, listed, link, period);
  showExplorer(byId("topics"), {
    key: addressOf({ theme: theme?.id }),
    makeHead: () => [
      themeMenu(theme),
      note(`${counted(listed.length, "topic")}, by share of ${period ? "this period's" : "all"} posts`),
    ],
    makeLinks: () => listed.map((entry) => link(entry, { "data-id": entry.item.id })),
    chosen,
    card: [missingNote(place), card],
    isCardAsked: Boolean(topic || theme || place.missing),
  });
}

function themeMenu(theme) {
  const options = [["", "All themes"], ...themes.map(({ id, name }) => [id, name])];
  return menu("theme", "Theme", options, theme?.id ?? "", (id) =>
    go(addressOf(id ? { theme: id } : { view: "topics" })),
  );
}

function themeCard(theme, members, link, period) {
  const { rank, size, share } = ranking(themes, period).find(({ item }) => item === theme);
  const facts = [
    counted(size, "post"),
    `${percent(share)} of all`,
    `${ordinal(rank)} of ${counted(themes.length, "theme")}`,
  ];
  const entries = members.map((entry) =>
    element("div", { class: "member" }, link(entry), postsWithin(entry.item, period).slice(0, 1).map(quotation)),
  );
  return element(
    "div",
    { style: `--colour:${theme.colour}` },
    cardHead(theme, "topics", facts, period),
    course(theme, period),
    block("Its topics", "each with a typical post", entries),
  );
}
