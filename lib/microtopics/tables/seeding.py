"""Gathering the posts of a seed: those that have its words or answer its sentence, and then those like them."""

import operator
from dataclasses import replace
from functools import reduce

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.answers.query import ranked, read_query
from microtopics.answers.search import choose_candidates, with_texts
from microtopics.distributed.edits import has_all, has_word_of, redirected
from microtopics.distributed.labels import label_posts
from microtopics.distributed.meaning import same_encoder
from microtopics.distributed.update import sample_labelled
from microtopics.engine.lookups import among
from microtopics.enrichment.surroundings import Surroundings
from microtopics.errors import UserError
from microtopics.meaning.encoder import Encoder
from microtopics.meaning.texts import FEWEST_OWN_TERMS
from microtopics.model import facets
from microtopics.model.edited_topics import with_first_counts, with_own_topics
from microtopics.model.edits import Edit, dropped, dropped_reason
from microtopics.model.local_step import LocalStep
from microtopics.model.topic_model import TopicModel
from microtopics.tables.relabelling import Stored
from microtopics.text.analyzer import analyzer_for

_UNCOUNTED = -1  # in place of a topic, for the posts that wait
_LONGEST_PHRASE = 3  # words; a longer one is a sentence, which posts will not repeat
_HITS, _FEWEST_HITS = 200, 5  # of a search for a sentence; fewer may be there by chance
_LEAST_SCORE, _SHARE_OF_BEST = 0.5, 0.6  # where no post is on the subject, a few still score about 0.4
_CANDIDATES_PER_DOCUMENT, _FEWEST_CANDIDATES = 5, 1_000  # they bound what is embedded and labelled
_TELLING_TERMS = 60  # further ones bring posts that the seed seldom wins
_SOURCE_SHARE = 0.2  # all posts of a topic are candidates if it gave so many of the first documents
_MOST_ROUNDS, _LEAST_GROWTH = 3, 1.3  # a topic that still grows is counted again, but may not wander off


def seeded(stored: Stored, model: TopicModel, seed: Edit) -> tuple[TopicModel, DataFrame]:
    """The model with the seed's topic, and the labels of the posts that go to it. All others keep theirs."""
    context, (topic,), step = stored.context, seed.new_topics, LocalStep.of(model)
    blank = replace(model.with_topics([topic], context.run), edits=(*model.edits, seed))
    waiting = stored.recent.where("topic IS NULL").select("id", F.lit(_UNCOUNTED).alias("state"))

    def counted(posts: DataFrame, chosen: DataFrame) -> TopicModel:
        states = chosen.select("id").join(waiting, "id", "left").selectExpr("id", f"coalesce(state, {topic}) AS topic")
        labelled = sample_labelled(model, posts, states)
        found = {key: own for key, own in labelled.by_topic.items() if len(own.hashes)} if labelled else {}
        if labelled is None or not found:
            raise NoPosts(seed)
        uncounted = found.pop(_UNCOUNTED, None)
        trial = with_own_topics(blank, labelled._replace(by_topic=found), step)
        return with_first_counts(trial, topic, uncounted, labelled.share) if uncounted else trial

    first = context.hold(_first_posts(stored, model, seed))
    enriched = stored.read(first)
    trial = counted(enriched, first)
    enriched = stored.read(_candidates(stored, model, trial), already=enriched)
    # Dropped posts stay dropped, but one that waits was only nearest to the dropped topic.
    is_dropped = F.lit(False)
    if reasons := [dropped_reason(id_) for id_ in dropped(model.edits)]:
        is_dropped = F.coalesce("reason", F.lit("")).isin(reasons) & F.col("state").isNull()
    formers = stored.labels.join(waiting, "id", "left").where(~is_dropped)
    formers = formers.selectExpr("id", "coalesce(topic, -1) AS former")
    for _ in range(_MOST_ROUNDS):
        labels = label_posts(trial, enriched, exchange=context.exchange)
        won = context.hold(context.hold(labels).where(f"topic = {topic} AND fits").join(formers, "id", "inner"))
        size, trial = trial.sizes[-1], counted(enriched, won)
        if trial.sizes[-1] < _LEAST_GROWTH * size:
            break
    return trial, redirected(won, trial)


class NoPosts(UserError):
    def __init__(self, seed: Edit) -> None:
        super().__init__(
            f"No posts gather around: {', '.join(seed.words)}. Try microtopics search, and give words that they use."
        )


def _first_posts(stored: Stored, model: TopicModel, seed: Edit) -> DataFrame:
    has_word, posts = has_word_of(seed), stored.posts
    if (url_terms := stored.surroundings.url_terms) is not None:  # a bare link is about what its page says
        links = Surroundings(url_terms=url_terms).enrich(posts.where(F.size("terms") < FEWEST_OWN_TERMS))
        linking = links.where(reduce(operator.or_, (has_all("page_terms", terms) for terms in seed.terms)))
        posts = posts.join(linking.select("id", F.lit(True).alias("links")), "id", "left")
        has_word |= F.col("links").isNotNull()
    has_word &= F.lit(any(len(word.split()) <= _LONGEST_PHRASE for word in seed.words))  # else it spares a scan
    found = stored.context.hold(posts.where(has_word).select(*stored.posts.columns))
    # Words in one pair of quotes may be meant as a list, and then no post has them as a phrase.
    longest = _LONGEST_PHRASE if not found.isEmpty() else 1
    hits = {id_ for word in seed.words if len(word.split()) > longest for id_ in _hits(stored, model, word)}
    return found.unionByName(among(stored.posts, "id", hits).join(found, "id", "left_anti")) if hits else found


def _hits(stored: Stored, model: TopicModel, sentence: str) -> list[str]:
    space, around, analyzer = stored.space, stored.surroundings, analyzer_for(stored.context.config.text)
    encoder, model = Encoder(same_encoder(space, space.encoder)) if space and space.encoder else None, model.shown()
    query = read_query(sentence, model, analyzer, stored.spellings, encoder)
    posts = stored.posts.join(stored.labels.select("id", "topic"), "id", "left")
    candidates = with_texts(choose_candidates(posts, around.url_terms, query, _HITS), stored.posts, around.pages)
    hits = ranked(candidates, query, model, analyzer, encoder, _HITS)
    scores = hits["score"].to_numpy()
    good = hits["id"].filter(scores >= max(_LEAST_SCORE, _SHARE_OF_BEST * scores.max(initial=0))).to_pylist()
    return good if len(good) >= _FEWEST_HITS else []


def _candidates(stored: Stored, model: TopicModel, trial: TopicModel) -> DataFrame:
    """The posts that the trial's last topic could win: those with its telling terms, and those of its sources."""
    size, counts = trial.sizes[-1], trial.counts[trial.rows(facets.SOCIAL)]
    own, others = counts[:, -1], counts[:, :-1].sum(axis=1)
    budget, terms = max(_FEWEST_CANDIDATES, _CANDIDATES_PER_DOCUMENT * size), []
    is_source = (model.sizes - trial.sizes[:-1] >= _SOURCE_SHARE * size) & (model.sizes <= 2 * budget)
    for row in np.argsort(-(own**2 / (own + others + 1)).round(3), kind="stable")[:_TELLING_TERMS]:
        if own[row] and others[row] <= budget:
            terms.append(row)
            budget -= others[row]
    wanted = F.lit(False)
    if terms:
        wanted = F.arrays_overlap("terms", F.array(*map(F.lit, trial.terms().take(terms).to_pylist())))
    if not is_source.any():
        return stored.posts.where(wanted)
    sources = stored.labels.where(F.col("topic").isin(model.owners[is_source].tolist())).select("id", "topic")
    return stored.posts.join(sources, "id", "left").where(wanted | F.col("topic").isNotNull()).drop("topic")
