"""What describes topics' posts in a few rows, and follows each change of labels without a scan of the store."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.description.links import count_links, leading_links
from microtopics.description.samples import draw_samples, is_too_thin
from microtopics.description.sizes import Census, count_days, summed_days, take_census
from microtopics.description.spelling import posts_per_topic
from microtopics.engine.lookups import having
from microtopics.model.topic_model import TopicModel
from microtopics.tables.batch import Batch
from microtopics.tables.table import Change, Context, Revision, Table

_OF_POSTS = ("id", "author", "text", "short_urls", "hashtags", "urls", "fingerprint")


class Relabelled(NamedTuple):
    """The labels that come and those that go, each beside its post's columns."""

    come: DataFrame
    gone: DataFrame | None


def _find_relabelled(context: Context, posts: Revision, post_topics: Revision) -> Relabelled | None:
    """None if all labels are new."""

    def with_posts(labels: DataFrame, stored: DataFrame) -> DataFrame:
        return context.hold(labels.join(having(stored.select(*_OF_POSTS), "id", labels), "id", "inner"))

    change = post_topics.change
    if change and change.whole:
        return None
    gone = None if change is None or change.stale is None else with_posts(post_topics.removed, posts.before)
    return Relabelled(with_posts(post_topics.added, posts.rows), gone)


def _build_topic_counts(context: Context, posts: Revision, post_topics: Revision) -> DataFrame:
    shared = posts.rows.groupBy("fingerprint").count().where("count > 1")
    return context.hold(count_days(post_topics.rows, posts.rows, shared))


def _update_topic_counts(
    context: Context,
    relabelled: Relabelled | None,
    posts: Revision,
    post_topics: Revision,
    stored_topic_counts: DataFrame | None,
) -> Change:
    if relabelled is None or stored_topic_counts is None:
        return Change(_build_topic_counts(context, posts, post_topics), whole=True)
    # A text counts on its first day in a topic, which a new copy may move. So its other copies are counted again.
    come, gone = relabelled.come, relabelled.come.limit(0) if relabelled.gone is None else relabelled.gone
    changed = come.select("id", "fingerprint").union(gone.select("id", "fingerprint"))
    copies = having(posts.before.select("id", "fingerprint"), "fingerprint", changed).join(changed, "id", "left_anti")
    copies = context.hold(copies)
    others = context.hold(having(post_topics.before, "id", copies).join(copies, "id", "inner"))

    def count(labels: DataFrame) -> DataFrame:
        labels = labels.select(*others.columns).union(others)
        return count_days(labels.drop("fingerprint"), labels, labels)

    return Change(context.hold(summed_days(stored_topic_counts.unionByName(count(come)), count(gone))), whole=True)


def _take_census(topic_counts: Revision) -> Census:
    return take_census(topic_counts.rows)


def _build_topic_samples(
    context: Context, posts: Revision, post_topics: Revision, census: Census, model: TopicModel
) -> DataFrame:
    drawn = draw_samples(post_topics.rows, census.sizes, posts_per_topic(model))
    return context.hold(posts.rows.select(*_OF_POSTS).join(F.broadcast(drawn), "id", "inner"))


def _update_topic_samples(
    context: Context,
    relabelled: Relabelled | None,
    posts: Revision,
    post_topics: Revision,
    census: Census,
    model: TopicModel,
    stored_topic_samples: DataFrame | None,
) -> Change:
    if relabelled is not None and stored_topic_samples is not None:
        quota, stale = posts_per_topic(model), None if relabelled.gone is None else relabelled.gone.select("id")
        drawn = schemas.conform(draw_samples(relabelled.come, census.sizes, quota), schemas.TOPIC_SAMPLES)
        change = Change(drawn, stale)
        if stale is None or not is_too_thin(Revision(stored_topic_samples, change, True).rows, census.sizes, quota):
            return change
    return Change(_build_topic_samples(context, posts, post_topics, census, model), whole=True)


def _build_topic_links(context: Context, posts: Revision, post_topics: Revision) -> DataFrame:
    linking = posts.rows.where("size(urls) > 0").select("id", "urls")
    return context.hold(leading_links(count_links(post_topics.rows.join(linking, "id", "inner"))))


def _update_topic_links(
    context: Context,
    relabelled: Relabelled | None,
    posts: Revision,
    post_topics: Revision,
    stored_topic_links: DataFrame | None,
) -> Change:
    if relabelled is None or stored_topic_links is None:
        return Change(_build_topic_links(context, posts, post_topics), whole=True)
    counts = stored_topic_links.unionByName(count_links(relabelled.come))
    if relabelled.gone is not None:
        counts = counts.unionByName(count_links(relabelled.gone).withColumn("posts", -F.col("posts")))
    summed = counts.groupBy("topic", "url").agg(F.sum("posts").alias("posts"), F.max("day").alias("day"))
    return Change(context.hold(leading_links(summed.where("posts > 0"))), whole=True)


def _has_links(batch: Batch) -> bool:
    return "links" in batch.kinds


RELABELLED = Table("relabelled", build=_find_relabelled, stage="count")
TOPIC_COUNTS = Table(
    "topic_counts",
    schemas.TOPIC_COUNTS,
    key=("topic", "fits", "reason", "day"),
    build=_build_topic_counts,
    update=_update_topic_counts,
    stage="count",
    activity="Counting topics' posts",
    is_exact=False,
    refers_to=("topics",),
)
CENSUS = Table("census", build=_take_census, stage="count")
TOPIC_SAMPLES = Table(
    "topic_samples",
    schemas.TOPIC_SAMPLES,
    key=("id",),
    build=_build_topic_samples,
    update=_update_topic_samples,
    stage="count",
    is_exact=False,
    refers_to=("topics",),
)
TOPIC_LINKS = Table(
    "topic_links",
    schemas.TOPIC_LINKS,
    key=("topic", "url"),
    build=_build_topic_links,
    update=_update_topic_links,
    when=_has_links,
    stage="count",
    is_exact=False,
    refers_to=("topics",),
)
