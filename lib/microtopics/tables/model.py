"""The stages that learn topics and give them to posts."""

from dataclasses import replace
from statistics import fmean
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.distributed.labels import label_posts
from microtopics.distributed.training import fit_model
from microtopics.distributed.update import update_model
from microtopics.enrichment.hashtag_terms import packed_terms
from microtopics.enrichment.surroundings import Surroundings
from microtopics.model import facets
from microtopics.model.catalogue import FACETS
from microtopics.model.topic_ids import match_topics
from microtopics.model.topic_model import TopicModel
from microtopics.run.work import Work
from microtopics.tables.entities import lost_entities
from microtopics.tables.meaning import thread_topics_are_due
from microtopics.threads.detection import Threads, meaning_weight


def surroundings(work: Work) -> Surroundings:
    """What labelling needs."""

    def table(name: str, kind: str) -> DataFrame | None:
        return work.draft.read(name) if kind in work.holds else None

    return Surroundings(
        thread_posts=table("thread_posts", "threads"),
        url_terms=table("url_terms", "pages"),
        pages=table("pages", "pages"),
        post_entities=table("post_entities", "entities"),
        time_sensitive=work.config.enrichment.time_sensitive,
    )


def for_training(work: Work, posts: DataFrame, with_chatter: bool, chatter_step: int = 1) -> DataFrame:
    chatter = None
    if with_chatter and "hashtags" in work.holds:
        chatter = work.chatter  # covers the new posts; training on the stored ones needs the table's
        if "train" in work.redo:
            chatter = packed_terms(work.draft.read("hashtag_terms"), "hashtag", "day")
    return replace(
        surroundings(work), first_copies=work.first_copies(), chatter=chatter, chatter_step=chatter_step
    ).enrich(posts)


def learn(work: Work) -> None:
    settings, old, meaning = work.config.model, work.model, work.meaning
    if old is None or "train" in work.redo:
        posts = work.draft.read("posts")
        count = posts.count()
        # Where only the start reads hashtag terms, no more posts get them than it holds.
        step = -(-count // settings.sample_size) if settings.hashtag_weight == "auto" else 1
        enriched = meaning.added_to(for_training(work, posts, learns_from_hashtags(work), step))
        model = fit_model(enriched, settings, work.hold, work.progress, work.exchange, meaning.space, count)
        work.model = model if old is None else match_topics(model, old, work.run)
        work.notes["facets"] = describe_facets(model)
        return
    if work.counts["removed"]:
        work.model = old = _forgetting(work, old)
    if work.counts["posts"]:
        enriched = meaning.added_to(for_training(work, work.new, learns_from_hashtags(work)))
        work.model = update_model(old, enriched, settings, work.run, work.hold, work.progress, work.exchange)


def learns_from_hashtags(work: Work) -> bool:
    """At an earned weight, hashtag terms only shape the start of a new model."""
    weight = work.config.model.hashtag_weight
    return (work.model is None or "train" in work.redo) if weight == "auto" else weight > 0


def describe_facets(model: TopicModel) -> dict[str, Any]:
    """For the summary: each facet's weight, with the mean of time's scales; and where meaning comes from."""
    by_name: dict[str, list[float]] = {}
    used = model.weights.keys() & {*facets.spans(model.vocabulary), facets.CHATTER}
    for letter, facet in FACETS.items():
        if letter in used:
            by_name.setdefault(facet.name, []).append(model.weights[letter])
    weights = {name: round(fmean(values), 2) for name, values in by_name.items()}
    return {"weights": weights, "encoder": model.space and model.space.encoder}


def label(work: Work) -> None:
    model = work.model
    assert model is not None

    def labels(posts: DataFrame) -> DataFrame:
        return label_posts(model, work.meaning.added_to(surroundings(work).enrich(posts)), exchange=work.exchange)

    if work.draft.is_first or work.redo & {"train", "label"}:
        work.draft.replace("post_topics", work.hold(labels(work.draft.read("posts"))))
    elif work.posts_changed:
        rows = labels(work.with_their_threads())
        if work.members is not None:  # a late reply is read with its thread, whose older posts keep their labels
            rows = rows.join(work.new, "id", "left_semi")
        work.draft.update("post_topics", work.hold(rows), work.with_removed())


def find_thread_topics(work: Work) -> None:
    """Threads get topics on request. From then on, a refresh finds them again."""
    assert work.model is not None
    if work.thread_topics is not None and thread_topics_are_due(work):
        count, seed = (
            work.thread_topics.get("topics", "auto"),
            work.thread_topics.get("seed", work.config.model.seed),
        )
        count = work.model.topic_count if count == "auto" else count
        work.progress("Merging threads", 0.0)
        posts = for_training(work, work.draft.read("posts"), with_chatter=False)
        posts = work.meaning.added_to(posts) if meaning_weight(work.model) else posts
        threads = Threads.of(posts, work.hold, work.model, work.exchange)
        work.draft.replace("thread_topics", threads.topics(count, seed, work.config.threads, work.progress))


def _forgetting(work: Work, model: TopicModel) -> TopicModel:
    """The model without the words, names and authors that only removed posts had."""
    draft, own = work.draft, F.explode(F.array_append("terms", F.col("author")))
    had = work.removed.select(own).union(lost_entities(work))
    if work.stale_pages is not None:
        had = had.union(draft.stored("url_terms").join(work.stale_pages, "url", "left_semi").select("term"))
    remaining = draft.read("posts").select(own).union(draft.read("url_terms").select("term"))
    remaining = remaining.union(draft.read("post_entities").select("entity"))
    return model.without_terms(had.dropna().subtract(remaining).toArrow().column(0).to_pylist())
