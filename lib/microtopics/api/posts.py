"""Reading and enriching posts without a store: a DataFrame in, and a DataFrame out."""

import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from microtopics import files, schemas
from microtopics.config import Config, ConfigSource, load_config
from microtopics.enrichment.entities.checks import check_ner, check_ner_session
from microtopics.errors import UserError
from microtopics.ingest.pages import frame_pages
from microtopics.run import outside
from microtopics.run.execution import Execution
from microtopics.run.inputs import Input, Inputs
from microtopics.tables.batch import Batch, read_batch
from microtopics.tables.table import Context

Pages = DataFrame | files.Location | None


def read_posts(spark: SparkSession, *inputs: Input, config: ConfigSource = None, **options: Any) -> DataFrame:
    """The posts in files, folders, globs, tables or DataFrames, each once, with terms, hashtags and links.

    Records that are no readable post are left out with a warning; a Store keeps them in `rejects`.
    """
    settings = load_config(config, options)
    records = Inputs(inputs, settings, settings, {}).records(spark)
    if records is None:
        raise UserError("There is no input. Give files, folders, globs or tables of posts.")
    batch = read_batch(Context(spark, settings), records)
    if batch.rejects is not None:
        reason = batch.rejects.limit(1).collect()[0].reason
        warnings.warn(f"{batch.counts['rejects']} records were unreadable. The first: {reason}", stacklevel=2)
    return batch.new


def enrich(posts: DataFrame, pages: Pages = None, config: ConfigSource = None, **options: Any) -> DataFrame:
    """Posts with their cleaned threads, page terms, hashtag terms and entities.

    `posts` come from `read_posts`, or are any DataFrame in the plain form.
    """
    return enriched_posts(posts, pages, load_config(config, options))[0]


def enriched_posts(
    posts: DataFrame, pages: Pages, settings: Config, steps: Mapping[str, Any] | None = None
) -> tuple[DataFrame, Execution]:
    """`enrich`, and the execution that can give their meaning. `steps` has values that need no computing."""
    spark, given = posts.sparkSession, pages if isinstance(pages, DataFrame) else None
    context = Context(spark, settings := load_config(settings, {"pages": None if given is not None else pages}))
    check_ner(settings.entities)
    check_ner_session(spark, settings.entities)
    read = Inputs(None, settings, settings, {}).pages(spark, context.hold) if given is None else frame_pages(given)
    execution = outside.execute_outside(context, as_batch(context, posts), read, steps=steps)
    enriched = outside.enrich(execution)
    if not execution["pages"].is_filled:
        return enriched, execution
    # Only read to spell the auxiliary terms; otherwise the optimiser drops the join.
    links = execution["posts"].rows.select("id", F.explode("urls").alias("url"))
    first_page = F.min(F.concat_ws("\n", "title", "text")).alias("page")
    one_each = (
        links.join(execution["pages"].rows, "url", "inner").groupBy("url").agg(F.min("id").alias("id"), first_page)
    )
    texts = one_each.groupBy("id").agg(F.array_join(F.collect_list("page"), "\n").alias("page_text"))
    return enriched.join(texts, "id", "left"), execution


def as_batch(context: Context, posts: DataFrame) -> Batch:
    posts = posts if is_read(posts) else read_posts(context.spark, posts, config=context.config)
    uncounted = Counter(posts=1)  # `compute_batch` counts them
    return Batch(schemas.conform(posts, schemas.POSTS), schemas.empty(context.spark, schemas.POSTS), uncounted)


def is_read(posts: DataFrame) -> bool:
    return set(schemas.POSTS.names) - {"vector", "written_day", "kept"} <= set(posts.columns)


def is_enriched(posts: DataFrame) -> bool:
    return set(schemas.ENRICHED.names) - {"vector"} <= set(posts.columns)
