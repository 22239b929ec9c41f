"""Reading and labelling again the few stored posts that an edit can affect."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from microtopics.distributed.edits import held_among, id_list, redirected
from microtopics.distributed.labels import label_posts
from microtopics.distributed.meaning import read_meaning
from microtopics.engine.lookups import among, having
from microtopics.enrichment.repeats import first_copies
from microtopics.enrichment.surroundings import Surroundings
from microtopics.meaning.space import Space
from microtopics.model.edits import dropped_reason, owners, seeds
from microtopics.model.topic_model import TopicModel
from microtopics.tables.table import Change, Context


class Stored(NamedTuple):
    """The store before the edit."""

    context: Context
    posts: DataFrame
    labels: DataFrame
    recent: DataFrame
    surroundings: Surroundings
    words: DataFrame
    space: Space | None

    def spellings(self, words: Collection[str]) -> pa.Table:
        return among(self.words, "word", words).toArrow()

    def read(self, posts: DataFrame, already: DataFrame | None = None) -> DataFrame:
        """These posts and the rest of their threads, enriched and embedded. Those read `already` are only added."""
        hold = self.context.hold
        if self.surroundings.thread_posts is not None:
            posts = self.posts.join(posts.select("thread_id"), "thread_id", "left_semi")
        posts = hold(posts if already is None else posts.join(already, "id", "left_anti"))
        enriched = replace(self.surroundings, first_copies=first_copies(posts), looks_up=True).enrich(posts)
        enriched = read_meaning(self.space, enriched, hold).added_to(enriched)
        return enriched if already is None else already.unionByName(enriched)

    def read_labelled(self, labels: DataFrame) -> DataFrame:
        return self.read(having(self.posts, "id", labels))

    def relabelled(self, model: TopicModel, enriched: DataFrame, allowed: DataFrame) -> DataFrame:
        """New labels for the posts of `allowed`, each in one of the columns that its `among` lists."""
        rows = label_posts(replace(model, edits=()), enriched, vectors=True, exchange=self.context.exchange)
        # The first runner-up of a seed's post is the topic that it came from, to which an undo gives it back.
        is_seeded = F.arrays_overlap(
            "among", id_list(column for _, columns in seeds(model.edits) for column in columns)
        )
        former = F.coalesce(F.when(is_seeded, F.try_element_at("next_topics", F.lit(1))), F.lit(-1))
        return held_among(rows.join(allowed.select("id", "among", former.alias("former")), "id", "inner"), model)

    def change(self, model: TopicModel, gone: Collection[int], rows: DataFrame | None = None) -> Change:
        """The new `rows`, and the other labels that name a topic which is `gone`."""
        if gone:
            naming = self.labels.where(F.col("topic").isin(*gone) | F.arrays_overlap("next_topics", id_list(gone)))
            naming = _without_lost_origins(naming, model, gone)
            if rows is None:
                rows = redirected(naming, model)
            else:
                rows = rows.unionByName(redirected(naming.where(~F.col("topic").isin(*gone)), model))
        assert rows is not None
        rows = self.context.hold(rows)
        return Change(rows, rows.select("id"))


def _without_lost_origins(labels: DataFrame, model: TopicModel, gone: Collection[int]) -> DataFrame:
    """A seed's post whose origin has no single heir keeps no runner-up, lest the next one pass for its origin."""
    owner_of = owners(model.edits)
    seeded = [owner_of.get(column, column) for _, columns in seeds(model.edits) for column in columns]
    if not seeded or not (ended := [topic for topic in gone if topic not in owner_of]):
        return labels
    is_lost = F.col("topic").isin(seeded) & F.try_element_at("next_topics", F.lit(1)).isin(ended)
    lists = {name: F.col(name) for name in ("next_topics", "next_probabilities")}
    return labels.withColumns({name: F.when(is_lost, F.slice(own, 1, 0)).otherwise(own) for name, own in lists.items()})


def waiting_in(recent: DataFrame | None) -> DataFrame | None:
    """The ids of the posts that the model has not counted."""
    return None if recent is None else recent.where("topic IS NULL").select("id")


def topic_among(topics: Collection[int]) -> Column:
    """A label's topic if it is one of these, even if it was dropped; else null."""
    dropped = (F.when(F.col("reason") == dropped_reason(topic), topic) for topic in topics)
    return F.coalesce(F.when(F.col("topic").isin(*topics), F.col("topic")), *dropped)
