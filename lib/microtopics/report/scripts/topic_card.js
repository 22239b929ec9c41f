// A topic's card: what it is about, when, and by whom.

import { addressOf } from "./address.js";
import { cardHead, course, twoColumns } from "./card.js";
import { calendar, content, groupings, hashtagsById, topics } from "./content.js";
import { holds } from "./days.js";
import { element } from "./dom.js";
import { counted, number, ordinal, percent, sum } from "./numbers.js";
import { block, folded, linkTo, note, quotation, webLink } from "./parts.js";
import { riseNote, risingDays } from "./rises.js";
import { searchFor } from "./search_box.js";

const POSTS_SHOWN = 5;
const GROUPS_SHOWN = 5;

export function topicCard({ item: topic, rank, size, share }, period) {
  const facts = [
    counted(size, "post"),
    `${percent(share)} of all`,
    size && `${ordinal(rank)} of ${counted(topics.length, "topic")}`,
    !period && topic.withCopies > size && `${number(topic.withCopies)} with copies`,
  ];
  const scope = [calendar && period && "all time", topic.withCopies > topic.size && "with copies"]
    .filter(Boolean)
    .join(", ");
  return element(
    "div",
    { style: `--colour:${topic.colour}` },
    cardHead(topic, "topics", facts, period),
    element("p", { class: "note parent" }, `Topic ${topic.id}, in the theme`, linkTo(topic.theme)),
    topic.summary && element("p", { class: "summary", dir: "auto" }, topic.summary),
    riseNote(topic, period),
    facetColumns(topic),
    course(topic, period),
    twoColumns(
      [typicalPosts(topic, period)],
      [
        block(
          "Leading authors",
          scope,
          topic.authors.map(([author, posts]) => tally(author, posts / topic.withCopies, number(posts))),
        ),
        ...groupings.filter(({ name }) => name !== "author").map((grouping) => split(topic, grouping, scope)),
        block(
          "Hashtags",
          scope,
          topic.hashtags.length && element("div", { class: "chips" }, topic.hashtags.map(hashtagChip)),
        ),
        block("Links", scope, topic.links.map(webLink)),
        block(
          "Most alike",
          "",
          (topic.alike ?? []).map((row) => linkTo(topics[row])),
        ),
      ],
    ),
  );
}

function facetColumns(topic) {
  const facets = Object.entries(topic.facets);
  const columns = facets.map(([facet, terms]) => {
    const shown = terms.slice(0, facets.length === 1 ? 20 : 10);
    const heaviest = Math.max(...shown.map(([, weight]) => weight));
    return block(
      content.facetNames[facet],
      "",
      element(
        "div",
        { class: "words" },
        shown.map(([word, weight]) => wordButton(word, weight, heaviest)),
      ),
      facet === "auxiliary" && element("small", {}, `Pages supply ${percent(topic.borrowed)} of the posts' words`),
    );
  });
  return element("div", { class: "facets" }, columns);
}

// A hashtag opens its panel, and any other word is searched for.
function wordButton(word, weight, heaviest) {
  const look = {
    class: "word",
    style: `--size:${weight / heaviest}`,
    title: `${word}: ${percent(weight)} of this facet`,
  };
  const hashtag = word.startsWith("#") && hashtagsById.get(word.slice(1).toLowerCase());
  const text = element("bdi", {}, word);
  return hashtag ? linkTo(hashtag, look, text) : element("button", { ...look, onclick: () => searchFor(word) }, text);
}

export function postsWithin(topic, period) {
  return topic.posts.filter(({ day }) => !period || holds(period, day));
}

function typicalPosts(topic, period) {
  const rising = risingDays(topic, period);
  const quotes = postsWithin(topic, rising ?? period).map(quotation);
  const none =
    period &&
    !quotes.length &&
    note("The report quotes no post of this period. The command “microtopics search” finds them.");
  return block(
    rising ? "Posts of the rise" : "Typical posts",
    period && !rising && "of this period",
    folded(quotes, POSTS_SHOWN, "post"),
    none,
  );
}

function tally(name, share, remark) {
  return element(
    "div",
    { class: "row tally", style: `--size:${share}` },
    element("bdi", { class: "name" }, name),
    element("small", {}, remark),
    element("span", { class: "figure" }, percent(share)),
  );
}

function split(topic, { name, groups, topics: { posts } }, scope) {
  const everyone = sum(topics.map(({ withCopies }) => withCopies));
  const parts = groups.map((group, place) => ({
    group,
    own: posts[place][topic.row],
    usual: sum(posts[place]) / everyone,
  }));
  const leading = parts
    .filter(({ own }) => own)
    .sort((one, other) => other.own - one.own)
    .slice(0, GROUPS_SHOWN);
  const rest = topic.withCopies - sum(leading.map(({ own }) => own));
  return (
    leading.length &&
    block(
      `By ${name}`,
      scope,
      leading.map(({ group, own, usual }) => tally(group, own / topic.withCopies, `${percent(usual)} in all topics`)),
      rest && tally("Another or none", rest / topic.withCopies, ""),
      element("a", { class: "row more", href: addressOf({ compare: name }) }, "Compare two groups"),
    )
  );
}

function hashtagChip([id, posts]) {
  return linkTo(
    { kind: "hashtag", id },
    { class: "chip" },
    element("bdi", {}, `#${id}`),
    element("small", {}, number(posts)),
  );
}
