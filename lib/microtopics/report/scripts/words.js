// Reads a query as posts were read: without case, accents, punctuation, stop words or endings.

import { content, topics } from "./content.js";

const STOP_WORDS = new Set(content.stopWords);
const ENDING = /^(e?s|e?d|e|y|ies|ied|.?ing|.?ed|ers?|ly|al|ion|ions|ation|ations|ment|ments)$/;
const SHORTEST_STEM = 3; // so that "aid" is no form of "ai"
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

// The stem that each leading word got when the posts were read.
const stems = new Map(
  topics.flatMap(({ facets }) => facets.social ?? []).map(([word, , stem]) => [word.toLowerCase(), stem]),
);

export function wordsOf(text) {
  const plain = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
  return plain.replace(/['’]s\b|['’.]/g, "").match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
}

export function withoutStopWords(words) {
  const kept = words.filter((word) => !STOP_WORDS.has(word));
  return kept.length ? kept : words;
}

// How well a query's word matches a word or stem of the report, from 0 to 1.
export function likeness(asked, known) {
  if (asked === known) return 1;
  if (UNSPACED.test(asked)) return known.includes(asked) || (known.length > 1 && asked.includes(known)) ? 0.7 : 0;
  if (stems.has(asked)) return Number(stems.get(asked) === known);
  const stem = known.replace(/i$/, ""); // "polici" stands for "policy"
  return stem.length >= SHORTEST_STEM && asked.startsWith(stem) && ENDING.test(asked.slice(stem.length)) ? 0.8 : 0;
}

// For a word that is still being typed.
export function beginning(asked, known) {
  return likeness(asked, known) || (asked.length >= SHORTEST_STEM && known.startsWith(asked) ? 0.5 : 0);
}
