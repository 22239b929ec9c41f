"""The stages without a store: DataFrame in and DataFrame out, in the shape of pyspark.ml."""

import warnings
from dataclasses import replace
from functools import reduce
from typing import Any, Self

import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from microtopics import files, schemas
from microtopics.config import Config, ConfigSource, load_config
from microtopics.description import spelling
from microtopics.description.sizes import FITS_ITS_TOPIC, Size
from microtopics.distributed.labels import label_posts
from microtopics.distributed.meaning import Meaning, learn_meaning, read_meaning
from microtopics.distributed.training import fit_model
from microtopics.engine.frames import hold_in_memory
from microtopics.engine.spark import get_spark
from microtopics.enrichment.analysis import count_words
from microtopics.enrichment.entities.checks import check_ner, check_ner_session
from microtopics.errors import UserError
from microtopics.ingest.pages import frame_pages
from microtopics.model.storage import load_model, save_model
from microtopics.model.topic_model import TopicModel
from microtopics.run.inputs import Input, Inputs
from microtopics.run.stages import enrich_posts
from microtopics.run.work import Work
from microtopics.store.draft import Draft
from microtopics.tables import posts as arrivals
from microtopics.tables import topics as describing
from microtopics.tables.model import for_training

_LEADING_WORDS = 10
_TEXTS, _WRITTEN = ("text", "page_text"), schemas.struct(id=schemas.STRING, text=schemas.STRING)


def read_posts(spark: SparkSession, *inputs: Input, config: ConfigSource = None, **options: Any) -> DataFrame:
    """The posts in files, folders, globs, tables or DataFrames, each once, with terms, hashtags and links.

    Records that are no readable post are left out with a warning; a Store keeps them in `rejects`.
    """
    settings = load_config(config, options)
    records = Inputs(inputs, settings, settings, {}).records(spark)
    if records is None:
        raise UserError("There is no input. Give files, folders, globs or tables of posts.")
    work = Work(spark, settings, Draft(spark))
    posts = arrivals.settle_records(work, records)
    if work.counts["rejects"]:
        reason = work.draft.read("rejects").limit(1).collect()[0].reason
        warnings.warn(f"{work.counts['rejects']} records were unreadable. The first: {reason}", stacklevel=2)
    return posts


def enrich(
    posts: DataFrame,
    pages: DataFrame | files.Location | None = None,
    config: ConfigSource = None,
    **options: Any,
) -> DataFrame:
    """Posts with their cleaned threads, page terms, hashtag terms and entities.

    `posts` come from `read_posts`, or are any DataFrame in the plain form.
    """
    return enriched_posts(posts, pages, load_config(config, options), only_to_clean=True)[0]


def enriched_posts(
    posts: DataFrame,
    pages: DataFrame | files.Location | None,
    settings: Config,
    known: TopicModel | Meaning | None = None,
    only_to_clean: bool = False,
) -> tuple[DataFrame, Meaning]:
    """`enrich`, and the posts' meaning: that which is `known`, that in a known model's space, or else their own."""
    spark, given = posts.sparkSession, pages if isinstance(pages, DataFrame) else None
    settings = load_config(settings, {"pages": None if given is not None else pages})
    check_ner(settings.entities)
    check_ner_session(spark, settings.entities)
    work = Work(spark, settings, Draft(spark))
    work.given_pages = (
        Inputs(None, settings, settings, {}).pages(spark, work.hold) if given is None else frame_pages(given)
    )
    arrivals.admit_posts(work, _as_posts(posts, settings))
    if isinstance(known, Meaning):
        work.meaning = known
    else:
        work.model, work.redo = known, frozenset({"label"})
    if only_to_clean and "threads" not in work.holds:
        work.config = load_config(settings, {"encoder": "none"})
    enrich_posts(work)
    enriched = for_training(work, work.new, with_chatter=True)
    if "pages" not in work.holds:
        return enriched, work.meaning
    # Only read to spell the auxiliary terms; otherwise Spark drops the join.
    links = work.new.select("id", F.explode("urls").alias("url")).join(work.draft.read("pages"), "url", "inner")
    first_page = F.concat_ws("\n", "title", "text")
    one_each = links.groupBy("url").agg(F.min("id").alias("id"), F.min(first_page).alias("page"))
    texts = one_each.groupBy("id").agg(F.array_join(F.collect_list("page"), "\n").alias("page_text"))
    return enriched.join(texts, "id", "left"), work.meaning


class MfTM:
    """The estimator. `options` are the command's (`topics`, `seed`, `ner`) or tables of settings (`model={...}`)."""

    def __init__(self, config: ConfigSource = None, **options: Any) -> None:
        self.config = load_config(config, options)

    def fit(self, posts: DataFrame) -> "MfTMModel":
        """Learn topics from the result of `enrich`. Other posts are enriched first."""
        if _is_enriched(posts):
            enriched, meaning = posts, learn_meaning(posts, self.config.model, self.config.text, hold_in_memory)
        else:
            enriched, meaning = enriched_posts(posts, None, self.config)
        enriched, count = meaning.added_to(enriched), posts.count()
        model = fit_model(enriched, self.config.model, space=meaning.space, posts=count)
        texts = [enriched.select("id", F.col(name).alias("text")) for name in _TEXTS if name in enriched.columns]
        written = reduce(DataFrame.union, texts, schemas.empty(posts.sparkSession, _WRITTEN)).dropna()
        sample = written.join(_labelled_sample(model, enriched, count), "id", "inner")
        model = spelling.spelt(model, count_words(written, self.config.text), sample, self.config.text)
        return MfTMModel(
            replace(model, metadata={**model.metadata, "settings": self.config.lasting()}), posts.sparkSession
        )


class MfTMModel:
    def __init__(self, arrays: TopicModel, spark: SparkSession) -> None:
        self.arrays = arrays
        self._spark = spark

    @classmethod
    def load(cls, path: files.Location, spark: SparkSession | None = None) -> Self:
        return cls(load_model(path), spark or get_spark())

    def save(self, path: files.Location) -> None:
        """One file, with a format version and no pickle."""
        save_model(self.arrays, path)

    def topics(self) -> DataFrame:
        """One row per topic: its name, its share of the training documents, and each facet's leading words."""
        model, terms = self.arrays, spelling.topic_terms(self.arrays)
        documents = model.sizes.round().astype(int).tolist()  # training counts copies once
        sizes = {topic: Size(n, n) for topic, n in zip(model.topic_ids.tolist(), documents, strict=True)}
        topics = describing.topics(model, terms, sizes, {}).select(["topic", "name", "share", "auxiliary_share"])
        for facet in dict.fromkeys(terms["facet"].to_pylist()):
            leading = terms.filter((pc.field("facet") == facet) & (pc.field("rank") <= _LEADING_WORDS))
            lists = leading.group_by("topic", use_threads=False).aggregate([("word", "list")])
            words = lists["word_list"].take(pc.index_in(topics["topic"], lists["topic"]))
            topics = topics.append_column("words" if facet == "social" else facet, words)
        return self._spark.createDataFrame(topics)

    def topic_terms(self) -> DataFrame:
        return self._spark.createDataFrame(spelling.topic_terms(self.arrays))

    def transform(self, posts: DataFrame, vectors: bool = False) -> DataFrame:
        """`posts` with the columns of `post_topics`. `vectors` adds each post's whole topic vector."""
        # Labelling reads no hashtag terms, and a model's recorded page files may be gone.
        settings = self.arrays.metadata["settings"]
        stored = Config().over({**settings, "input": {"timezone": settings["input"]["timezone"]}})
        config = load_config(stored, {"enrichment.hashtag_terms": 0, "pages": []})
        rows = posts if "id" in posts.columns else _as_posts(posts, config)
        if _is_enriched(rows):
            enriched, meaning = rows, read_meaning(self.arrays.space, rows, hold_in_memory)
        else:
            enriched, meaning = enriched_posts(rows, None, config, self.arrays)
        labels = label_posts(self.arrays, meaning.added_to(enriched), vectors).drop("day")
        labels = labels.withColumnRenamed("id", "_labelled")
        same_post = F.trim(F.col("id").cast("string")) == F.col("_labelled")
        return rows.drop(*labels.columns).join(labels, same_post, "left").drop("_labelled")


def _labelled_sample(model: TopicModel, enriched: DataFrame, count: int) -> DataFrame:
    """`id` and `topic`, of as many posts as spelling needs. Only those are labelled."""
    step = max(1, count // (spelling.posts_per_topic(model) * model.topic_count))
    sample = enriched.where(f"pmod(xxhash64(id), {step}) = 0 AND NOT repeats_pages")
    return label_posts(model, sample).where(FITS_ITS_TOPIC).select("id", "topic")


def _as_posts(posts: DataFrame, config: Config) -> DataFrame:
    is_read = set(schemas.POSTS.names) <= set(posts.columns)
    return schemas.conform(posts, schemas.POSTS) if is_read else read_posts(posts.sparkSession, posts, config=config)


def _is_enriched(posts: DataFrame) -> bool:
    return set(schemas.ENRICHED.names) - {"vector"} <= set(posts.columns)
