// The view of hashtags: a list, and the panel of one of them.

import { addressOf } from "./address.js";
import { cardHead, course, missingNote, twoColumns } from "./card.js";
import { hashtags, ranking, topics } from "./content.js";
import { dayText, holds } from "./days.js";
import { byId, element } from "./dom.js";
import { showExplorer } from "./explorer.js";
import { counted, number } from "./numbers.js";
import { block, dot, linkTo, note, rankedLink } from "./parts.js";

export function showHashtags(place) {
  const { hashtag, period } = place;
  const ranked = ranking(hashtags, period);
  const listed = ranked.filter(({ size }) => size);
  const chosen = ranked.find(({ item }) => item === hashtag) ?? ranked[0];
  showExplorer(byId("hashtags"), {
    key: addressOf({}),
    makeHead: () => note(`${counted(listed.length, "hashtag")}, by posts${period ? " in this period" : ""}`),
    makeLinks: () =>
      listed.map((entry) =>
        rankedLink(entry, { largest: listed[0].size, figure: number(entry.size), "data-id": entry.item.id }),
      ),
    chosen: chosen?.item,
    card: [missingNote(place), chosen && hashtagCard(chosen, period)],
    isCardAsked: Boolean(hashtag || place.missing),
  });
}

function hashtagCard({ item: hashtag, size }, period) {
  const usedIn = hashtag.topics.map(([row, posts]) =>
    linkTo(
      topics[row],
      {},
      dot(topics[row]),
      element("bdi", { class: "name" }, topics[row].name),
      element("span", { class: "figure" }, number(posts)),
    ),
  );
  const source = hashtag.fromLinks
    ? "going by how long its links were shared"
    : "by default, as none of its links was shared twice";
  return [
    cardHead(hashtag, "hashtags", [counted(size, "post")], period),
    hashtag.series &&
      hashtag.sigma &&
      note(`For the model, its words fade over ${counted(hashtag.sigma, "day")}, ${source}.`),
    course(hashtag, period),
    twoColumns([busiestDays(hashtag, period)], [block("Topics that use it", period && "all time", usedIn)]),
  ];
}

function busiestDays(hashtag, period) {
  const days = hashtag.days.filter(([day]) => !period || holds(period, day));
  const rows = days.map(([day, posts, words]) =>
    element(
      "div",
      { class: "day" },
      element("span", {}, day === null ? "No date" : dayText(day), element("small", {}, counted(posts, "post"))),
      element(
        "span",
        { class: "chips" },
        words.map((word) => element("bdi", { class: "chip" }, word)),
      ),
    ),
  );
  return block(
    hashtag.series ? "Words of its busiest days" : "Its words",
    hashtag.series && "each from that day's posts alone",
    rows,
  );
}
