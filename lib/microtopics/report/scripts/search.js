// Finds the topics, themes and hashtags that a query is about, the best first.

import { hashtags, themes, topics } from "./content.js";
import { sum } from "./numbers.js";
import { beginning, likeness, withoutStopWords, wordsOf } from "./words.js";

const NAME_WEIGHT = 0.01; // a word of the name counts as one in a hundred of the topic's words
const WORDS_PER_POST = 15; // turns a share of posts into a share of words
const OTHER_FACETS = 0.2; // they have few terms, each of which has a large share
const MOST_OF_KIND = { topic: 8, theme: 2, hashtag: 4 };

const entriesByItem = new Map();

// What an item can be found by. "COVID-19" has the keys "covid19", "covid" and "19".
function entriesOf(item) {
  if (!entriesByItem.has(item)) {
    const entries = weightedTexts(item).map(([text, weight, stem = ""]) => {
      const keys = [text, stem].flatMap((form) => [wordsOf(form).join(""), ...wordsOf(form)]);
      return { text, weight, keys: [...new Set(keys)].filter(Boolean) };
    });
    entriesByItem.set(item, entries);
  }
  return entriesByItem.get(item);
}

function weightedTexts(item) {
  const texts = [[item.name, NAME_WEIGHT]];
  if (item.kind !== "topic") return texts;
  for (const [facet, terms] of Object.entries(item.facets)) {
    texts.push(
      ...terms.map(([word, weight, stem]) => [word, facet === "social" ? weight : OTHER_FACETS * weight, stem]),
    );
  }
  const weightOf = (posts) => posts / item.withCopies / WORDS_PER_POST;
  texts.push(...item.hashtags.map(([id, posts]) => [`#${id}`, weightOf(posts)]));
  return [...texts, ...item.authors.map(([author, posts]) => [author, weightOf(posts)])];
}

// Null unless the item has every word. A topic is better the more it is about them, and the larger it is.
function match(item, words, compare) {
  const found = words.map((word) =>
    entriesOf(item)
      .map(({ text, weight, keys }) => ({
        text,
        merit: weight * Math.max(0, ...keys.map((key) => compare(word, key))),
      }))
      .filter(({ merit }) => merit),
  );
  if (!found.every((hits) => hits.length)) return null;
  const merits = found.map((hits) => Math.log(sum(hits.map(({ merit }) => merit))));
  const texts = new Set(
    found
      .flat()
      .map(({ text }) => text)
      .filter((text) => text !== item.name),
  );
  return { item, texts: [...texts], score: sum(merits) / words.length + Math.log(item.size + 1) / 2 };
}

function matches(items, words, compare) {
  const readings = [withoutStopWords(words), [words.join("")]]; // "covid 19" is also "covid19"
  const best = (hits) => hits.filter(Boolean).sort((one, other) => other.score - one.score);
  return best(items.map((item) => best(readings.map((reading) => match(item, reading, compare)))[0]));
}

// Each result has its `item`, and the `texts` by which it was found.
export function search(query) {
  const words = wordsOf(query);
  if (!words.length) return [];
  const found = (compare) => [topics, themes, hashtags].map((items) => matches(items, words, compare));
  const whole = found(likeness);
  const [ofTopics, ofThemes, ofHashtags] = whole.some((hits) => hits.length) ? whole : found(beginning);
  const tags = [...ofHashtags, ...matches(hashtags, words, beginning)];
  const numbered = topics
    .filter(({ id }) => query.trim().replace(/^topic\s*/i, "") === String(id))
    .map((item) => ({ item, texts: [] }));
  const groups = [[...numbered, ...ofTopics], ofThemes, tags].map(leadingResults);
  return (query.trim().startsWith("#") ? groups.reverse() : groups).flat();
}

function leadingResults(results) {
  const distinct = results.filter(({ item }, place) => results.findIndex((other) => other.item === item) === place);
  return distinct.filter(({ item }, place) => place < MOST_OF_KIND[item.kind]);
}
