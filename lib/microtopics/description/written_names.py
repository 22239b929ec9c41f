"""Names and summaries by a language model, kept until their topic changes or a post that it read is gone."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import httpx
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.description.language_model import Answer, NoAnswer, ask_for_name
from microtopics.description.samples import thinned
from microtopics.description.settings import NameSettings
from microtopics.description.spelling import TERMS_PER_FACET, names_of
from microtopics.engine.frames import at_once, first_per
from microtopics.engine.lookups import among
from microtopics.model.topic_model import TopicModel
from microtopics.report.names import automatic_names, by_merit
from microtopics.report.terms import Term, leading_terms

_WORDS_SENT, _POSTS_SENT, _LONGEST_POST = 10, 12, 300  # about a thousand tokens, which the smallest models take
_SENT = f"left(text, {_LONGEST_POST})"
_DRAWN = 4 * _POSTS_SENT  # a sample's size varies, and some of it is copies
_FAILURES_IN_A_ROW = 5  # then the server is taken to be down, and the other topics wait for the next run


class Written(NamedTuple):
    """An answer, with what it was written from."""

    name: str
    summary: str | None
    terms: list[str]
    posts: dict[str, int]
    """By id, a hash of the text."""
    writer: list[str]


def with_written_names(
    model: TopicModel,
    topic_terms: pa.Table,
    samples: DataFrame,
    posts: DataFrame,
    posts_by_topic: Mapping[int, int],
    settings: NameSettings,
) -> TopicModel:
    """Asks only about topics that are new or have changed. Without an address, no written name stays."""
    written: dict[int, Written] = {}
    if settings.address:
        leading = leading_terms(topic_terms, 2 * TERMS_PER_FACET)
        terms = {topic: by_merit(facets) for topic, facets in leading.items() if posts_by_topic.get(topic)}
        written = _still_true(_written_of(model), terms, posts, settings)
        if due := {topic: posts_by_topic[topic] for topic in terms.keys() - written.keys()}:
            written |= _asked(_to_send(samples, due), terms, settings)
    entries = {str(topic): entry._asdict() for topic, entry in sorted(written.items())}
    return replace(model, metadata={**model.metadata, "written_names": entries})


def names_and_summaries(model: TopicModel, topic_terms: pa.Table) -> dict[int, Answer]:
    """For each topic that has terms. Where topics were given one name, their own names tell them apart."""
    own, written = names_of(model) or automatic_names(topic_terms), _written_of(model)
    found = {topic: Answer(name, None) for topic, name in own.items()}
    taken = {name.casefold() for topic, name in own.items() if topic not in written}
    for topic, entry in sorted(written.items()):
        name = f"{entry.name} ({own[topic]})" if entry.name.casefold() in taken else entry.name
        found[topic] = Answer(name, entry.summary)
        taken.add(name.casefold())
    return found


def _written_of(model: TopicModel) -> dict[int, Written]:
    return {int(topic): Written(**entry) for topic, entry in model.metadata.get("written_names", {}).items()}


def _writer(settings: NameSettings) -> list[str]:
    return [settings.model, settings.language]


def _still_true(
    earlier: Mapping[int, Written], terms: Mapping[int, list[Term]], posts: DataFrame, settings: NameSettings
) -> dict[int, Written]:
    quoted = among(posts, "id", {id_ for entry in earlier.values() for id_ in entry.posts})
    unchanged = {tuple(row) for row in quoted.select("id", F.expr(f"xxhash64({_SENT})")).collect()}

    def holds(entry: Written, now: list[str]) -> bool:
        is_alike = 2 * len(set(now[:_WORDS_SENT]) & set(entry.terms)) > len(now[:_WORDS_SENT])
        has_its_sources = set(entry.terms) <= set(now) and entry.posts.items() <= unchanged
        return is_alike and has_its_sources and entry.writer == _writer(settings)

    return {topic: entry for topic, entry in earlier.items() if holds(entry, [t.term for t in terms.get(topic, [])])}


def _to_send(samples: DataFrame, posts_by_topic: Mapping[int, int]) -> dict[int, list[dict]]:
    drawn = first_per(thinned(samples, posts_by_topic, _DRAWN), "topic, fingerprint", "draw")
    rows = drawn.selectExpr("topic", "id", "draw", f"{_SENT} AS text", f"xxhash64({_SENT}) AS hash").toArrow()
    chosen: dict[int, list[dict]] = {topic: [] for topic in sorted(posts_by_topic)}
    for post in rows.sort_by("draw").to_pylist():
        chosen[post["topic"]].append(post)
    return {topic: posts[:_POSTS_SENT] for topic, posts in chosen.items()}


def _asked(
    samples: Mapping[int, list[dict]], terms: Mapping[int, list[Term]], settings: NameSettings
) -> dict[int, Written]:
    written: dict[int, Written] = {}
    failures: list[str] = []
    outcomes: list[bool] = []

    def ask(topic: int) -> None:
        if outcomes[-_FAILURES_IN_A_ROW:] == [False] * _FAILURES_IN_A_ROW:
            return
        sent, sample = terms[topic][:_WORDS_SENT], samples[topic]
        try:
            answer = ask_for_name(client, settings, [term.word for term in sent], [post["text"] for post in sample])
        except NoAnswer as failure:
            failures.append(str(failure))
        else:
            read = {post["id"]: post["hash"] for post in sample}
            written[topic] = Written(*answer, [term.term for term in sent], read, _writer(settings))
        outcomes.append(topic in written)

    with httpx.Client() as client:
        at_once(partial(ask, topic) for topic in samples)
    if failures:
        logging.getLogger(__name__).warning(
            "The language model named %d of %d topics: %s. The others keep their automatic names. To ask again, run "
            "microtopics stage describe.",
            len(written),
            len(samples),
            failures[-1],
        )
    return written
