"""What describes topics' posts in a few rows, and follows each change of labels without a scan of the store."""

from collections.abc import Callable
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.description import groups, samples, values
from microtopics.description.groups import count_groups, leading_groups
from microtopics.description.samples import draw_samples, is_too_thin, latest_of_topics
from microtopics.description.sizes import FITS_ITS_TOPIC, Census, count_days, summed_days, take_census
from microtopics.description.spelling import posts_per_topic
from microtopics.description.values import count_values, leading_values, summed_values
from microtopics.engine.lookups import having
from microtopics.model.topic_model import TopicModel
from microtopics.tables.posts import with_revalued
from microtopics.tables.table import Change, Context, Revision, Table

_OF_POSTS = ("id", "author", "text", "short_urls", "hashtags", "urls", "fingerprint", "thread_id")
_OF_MEMBERS = ("id", "author", "kept")
_LABEL = "concat_ws(' ', topic, fits, probability, reason)"


class Relabelled(NamedTuple):
    """The labels that come and those that go, each beside its post's columns."""

    come: DataFrame
    gone: DataFrame | None

    def signed(self, count: Callable[[DataFrame], DataFrame]) -> DataFrame:
        """The counts of both, with negative `posts` for those that go."""
        if self.gone is None:
            return count(self.come)
        return count(self.come).unionByName(count(self.gone).withColumn("posts", -F.col("posts")))


def _find_relabelled(context: Context, posts: Revision, post_topics: Revision) -> Relabelled | None:
    """None if all labels are new."""

    def with_posts(labels: DataFrame, stored: DataFrame) -> DataFrame:
        return context.hold(labels.join(having(stored.select(*_OF_POSTS, "kept"), "id", labels), "id", "inner"))

    change = post_topics.change
    if change and change.whole:
        return None
    if change and change.stale is not None and posts.change is None:  # An edit changes only the runners-up of most.
        new, old = (
            rows.withColumn("label", F.expr(_LABEL)) for rows in (change.rows, context.hold(post_topics.removed))
        )
        moved = (
            context.hold(a.join(b, ["id", "label"], "left_anti").drop("label")) for a, b in [(new, old), (old, new)]
        )
        return Relabelled(*(with_posts(rows, posts.before) for rows in moved))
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


def _build_latest_posts(context: Context, posts: Revision, post_topics: Revision) -> DataFrame:
    latest = latest_of_topics(post_topics.rows.where(FITS_ITS_TOPIC).select("topic", "id", "day", "probability"))
    return context.hold(posts.rows.select(*_OF_POSTS).join(F.broadcast(latest), "id", "inner"))


def _update_latest_posts(
    context: Context,
    relabelled: Relabelled | None,
    posts: Revision,
    post_topics: Revision,
    stored_latest_posts: DataFrame | None,
) -> Change:
    if relabelled is None or stored_latest_posts is None:
        return Change(_build_latest_posts(context, posts, post_topics), whole=True)
    stay = stored_latest_posts if relabelled.gone is None else stored_latest_posts.join(relabelled.gone, "id", "anti")
    come = schemas.conform(relabelled.come.where(FITS_ITS_TOPIC), samples.LATEST_POSTS)
    return Change(context.hold(latest_of_topics(stay.unionByName(come))), whole=True)


def _build_topic_values(context: Context, posts: Revision, post_topics: Revision) -> DataFrame:
    labels = post_topics.rows.join(posts.rows.select("id", "urls", "hashtags", "author"), "id", "inner")
    return context.hold(leading_values(count_values(labels)))


def _update_topic_values(
    context: Context,
    relabelled: Relabelled | None,
    posts: Revision,
    post_topics: Revision,
    stored_topic_values: DataFrame | None,
) -> Change:
    if relabelled is None or stored_topic_values is None:
        return Change(_build_topic_values(context, posts, post_topics), whole=True)
    signed = stored_topic_values.unionByName(relabelled.signed(count_values))
    return Change(context.hold(leading_values(summed_values(signed))), whole=True)


def _build_topic_groups(
    context: Context, posts: Revision, post_topics: Revision, revalued: DataFrame | None
) -> DataFrame:
    members = with_revalued(posts, revalued).rows.select(*_OF_MEMBERS)
    return context.hold(leading_groups(count_groups(post_topics.rows.join(members, "id", "inner"))))


def _update_topic_groups(
    context: Context,
    relabelled: Relabelled | None,
    posts: Revision,
    post_topics: Revision,
    revalued: DataFrame | None,
    stored_topic_groups: DataFrame | None,
) -> Change:
    if relabelled is None or stored_topic_groups is None:
        return Change(_build_topic_groups(context, posts, post_topics, revalued), whole=True)
    signed = stored_topic_groups.unionByName(relabelled.signed(count_groups))
    if revalued is not None:  # `posts` still has their old values
        labels = context.hold(having(post_topics.rows, "id", revalued))
        versions = revalued.select(*_OF_MEMBERS), having(posts.rows.select(*_OF_MEMBERS), "id", revalued)
        regrouped = Relabelled(*(labels.join(members, "id", "inner") for members in versions))
        signed = signed.unionByName(regrouped.signed(count_groups))
    return Change(context.hold(leading_groups(signed)), whole=True)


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
LATEST_POSTS = Table(
    "latest_posts",
    samples.LATEST_POSTS,
    key=("id",),
    build=_build_latest_posts,
    update=_update_latest_posts,
    stage="count",
    is_exact=False,
    refers_to=("topics",),
)
TOPIC_VALUES = Table(
    "topic_values",
    values.TOPIC_VALUES,
    key=("topic", "kind", "value"),
    build=_build_topic_values,
    update=_update_topic_values,
    stage="count",
    is_exact=False,
    refers_to=("topics",),
)
TOPIC_GROUPS = Table(
    "topic_groups",
    groups.TOPIC_GROUPS,
    key=("topic", "name", "value", "author"),
    build=_build_topic_groups,
    update=_update_topic_groups,
    stage="count",
    is_exact=False,
    refers_to=("topics",),
)
