"""Joins posts with what surrounds them, into the rows that the model reads."""

from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.lookups import having
from microtopics.enrichment.hashtag_terms import packed_terms
from microtopics.enrichment.repeats import first_copies, mark_repeats
from microtopics.meaning.texts import FEWEST_OWN_TERMS

_LEAD = 400  # characters; an encoder reads no further


@dataclass(frozen=True)
class Surroundings:
    """Each part may be absent, which switches its facet off and spares its join."""

    first_copies: DataFrame | None = None
    thread_posts: DataFrame | None = None
    url_terms: DataFrame | None = None
    pages: DataFrame | None = None
    chatter: DataFrame | None = None
    post_entities: DataFrame | None = None
    time_sensitive: bool = True
    chatter_step: int = 1
    """One post in this many gets its hashtags' terms."""
    looks_up: bool = False
    """The posts are few beside these tables, so their rows are looked up before anything is grouped."""

    def enrich(self, posts: DataFrame) -> DataFrame:
        """POSTS to ENRICHED, with `text` and `page_lead`, which an encoder reads, beside it."""
        if self.looks_up:
            return self._around(posts).enrich(posts)
        rows = posts.drop("kept").withColumn("entities", F.array().cast(schemas.ENTITIES))
        rows = rows.withColumns({"repeats_words": F.lit(False), "repeats_pages": F.lit(False)})
        if self.first_copies is not None:
            rows = mark_repeats(rows, self.first_copies)
        if self.thread_posts is not None:
            rows = rows.join(self.thread_posts.select("id", "kept"), "id", "left")
        if self.url_terms is not None:
            rows = rows.join(_page_terms(posts, self.url_terms), "id", "left").withColumn(
                "repeats_pages", F.coalesce("repeats_its_pages", "repeats_words")
            )
        if self.pages is not None:
            rows = rows.join(_page_leads(posts, self.pages), "id", "left")
        if self.chatter is not None:
            rows = rows.join(self._hashtag_terms(posts, self.chatter), "id", "left")
        if self.post_entities is not None:
            named = F.sort_array(F.collect_set(F.struct("type", "entity"))).alias("named")
            rows = rows.join(self.post_entities.groupBy("id").agg(named), "id", "left")
            rows = rows.withColumn("entities", F.coalesce("named", "entities"))
        rows = schemas.conform(rows, schemas.struct(schemas.ENRICHED, text=schemas.STRING, page_lead=schemas.STRING))
        filled = {name: F.coalesce(name, F.array()) for name in ("page_terms", "hashtag_terms")}
        return rows.withColumns(
            {**filled, "in_thread": F.col("kept").isNotNull(), "kept": F.coalesce("kept", F.lit(True))}
        )

    def _around(self, posts: DataFrame) -> "Surroundings":
        def rows_of(table: DataFrame | None, column: str, keys: Column) -> DataFrame | None:
            return None if table is None else having(table, column, posts.select(keys))

        return replace(
            self,
            thread_posts=rows_of(self.thread_posts, "id", F.col("id")),
            post_entities=rows_of(self.post_entities, "id", F.col("id")),
            url_terms=rows_of(self.url_terms, "url", F.explode("urls")),
            pages=rows_of(self.pages, "url", F.explode("urls")),
            looks_up=False,
        )

    def _hashtag_terms(self, posts: DataFrame, chatter: DataFrame) -> DataFrame:
        day = F.col("day") if self.time_sensitive else F.lit(None).cast("date")
        posts = posts.where(f"pmod(xxhash64(terms), {self.chatter_step}) = 0") if self.chatter_step > 1 else posts
        uses = posts.select("id", F.explode("hashtags").alias("tag"), day.alias("used_on"))
        same_slot = (F.col("tag") == F.col("hashtag")) & F.col("used_on").eqNullSafe(F.col("day"))
        joined = uses.join(chatter.select("hashtag", "day", "terms"), same_slot, "inner")
        return joined.groupBy("id").agg(_all_terms().alias("hashtag_terms"))


def _page_terms(posts: DataFrame, url_terms: DataFrame) -> DataFrame:
    links = posts.select("id", "created_at", "fingerprint", F.explode("urls").alias("url"))
    linked = links.join(packed_terms(url_terms, "url"), "url", "inner")
    # Equal terms mean one page under two addresses.
    with_terms = linked.groupBy("id", "created_at", "fingerprint").agg(_all_terms(distinct=True).alias("page_terms"))
    keyed = with_terms.withColumn("content", F.xxhash64("fingerprint", "page_terms"))
    marked = mark_repeats(keyed, first_copies(keyed, "content"), "content", "repeats_its_pages")
    return marked.select("id", "page_terms", "repeats_its_pages")


def _page_leads(posts: DataFrame, pages: DataFrame) -> DataFrame:
    """For a post with too few words of its own, the beginning of the first page that it links to."""
    links = posts.where(F.size("terms") < FEWEST_OWN_TERMS).select("id", F.posexplode("urls").alias("place", "url"))
    leads = pages.where("status = 'ok'").select(
        "url", F.concat_ws(". ", "title", F.left("text", F.lit(_LEAD))).alias("lead")
    )
    return links.join(leads, "url", "inner").groupBy("id").agg(F.min_by("lead", "place").alias("page_lead"))


def _all_terms(distinct: bool = False) -> Column:
    parts = F.collect_set("terms") if distinct else F.collect_list("terms")
    return F.split(F.array_join(F.sort_array(parts), " "), " ")
