"""The hashtag-labelled protocol: labels for any corpus whose posts use hashtags."""

import pandas as pd
import regex
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from microtopics.engine.frames import hold_in_memory
from microtopics.enrichment.analysis import analyse_posts
from microtopics.errors import UserError
from microtopics.text.settings import TextSettings

HASHTAGS, HASHTAGS_PER_BATCH = 100, 10
MOST_PER_HASHTAG, FEWEST_PER_HASHTAG = 80, 5
_FEWEST_WORDS = 3
_WORDS = "filter(terms, term -> NOT rlike(term, '^[#@]'))"
# Weibo's #话题#, which may hold spaces and punctuation, and then the usual kind. "&#39;" is neither.
_HASHTAG = regex.compile(
    r"[#＃](?![\s#＃])(?=[^#＃\n]*\p{IsHan})[^#＃\n]{1,40}(?<!\s)[#＃]"
    r"|(?:(?<!&)[#＃]|&#35;)[\p{L}\p{M}\p{N}_]+"
)


def hashtag_labels(posts: DataFrame) -> pd.DataFrame:
    """From POSTS: up to half of the posts of each of the commonest hashtags, labelled with it.

    A post with two of those hashtags has no one label, and is not chosen. Nor is a second copy of any words.
    """
    counted = hold_in_memory(
        posts.selectExpr("id", "hashtags", f"size({_WORDS}) AS words", f"xxhash64({_WORDS}) AS draw")
    )
    tagged = counted.where("size(hashtags) > 0")
    uses = tagged.select(F.explode("hashtags").alias("label"), "draw").distinct().groupBy("label").count()
    commonest = [row.label for row in uses.orderBy(F.desc("count"), "label").limit(HASHTAGS).collect()]
    own = F.array_intersect("hashtags", F.lit(commonest).cast("array<string>"))
    candidates = tagged.where((F.size(own) == 1) & (F.col("words") >= _FEWEST_WORDS))
    distinct = candidates.groupBy("draw").agg(F.min(F.struct("id", own[0].alias("label"))).alias("post"))
    drawn = (
        distinct.select("post.*", "draw")
        .withColumn("place", F.row_number().over(Window.partitionBy("label").orderBy("draw")))
        .where(F.col("place") <= 2 * MOST_PER_HASHTAG)
        .toArrow()
        .to_pandas()
    )
    half = drawn.groupby("label")["id"].transform("size") // 2
    chosen = drawn[(drawn["place"] <= half) & (half >= FEWEST_PER_HASHTAG)]
    usable = [hashtag for hashtag in commonest if hashtag in set(chosen["label"])]
    if len(usable) < 2:
        raise UserError(
            f"Labels cannot be made from hashtags: that needs two hashtags with {2 * FEWEST_PER_HASHTAG} "
            f"different posts each, of {_FEWEST_WORDS} or more words. Give --labels."
        )
    batches = max(1, len(usable) // HASHTAGS_PER_BATCH)
    batch_of = {hashtag: str(rank % batches) for rank, hashtag in enumerate(usable)}
    return chosen[["id", "label"]].assign(batch=chosen["label"].map(batch_of)).reset_index(drop=True)


def hide_hashtags(posts: DataFrame, ids: DataFrame, settings: TextSettings, timezone: str) -> DataFrame:
    """POSTS in which nothing ties the posts with these ids to their hashtags.

    Their copies and reposts, which would teach the model the answer, are left out. They also leave their
    threads, whose other posts tend to use the same hashtag.
    """
    keyed = hold_in_memory(posts.withColumn("draw", F.expr(f"xxhash64({_WORDS})")))
    held_out = keyed.join(F.broadcast(ids), "id", "left_semi")
    others = keyed.join(F.broadcast(held_out.select("draw")), "draw", "left_anti").drop("draw")
    for pointer in ("parent_id", "conversation_id"):
        # Replies stay together, under a parent that does not exist.
        moved = ids.selectExpr(f"id AS {pointer}", "concat(id, '#held-out') AS moved")
        others = others.join(F.broadcast(moved), pointer, "left")
        others = others.withColumn(pointer, F.coalesce("moved", pointer)).drop("moved")
    # In Python, since the embedded engine's patterns cannot look ahead or behind.
    without_hashtags = F.udf(lambda text: text and _HASHTAG.sub(" ", text), StringType(), useArrow=False)
    bare = held_out.drop("parent_id", "conversation_id", "repost_of").withColumn("text", without_hashtags("text"))
    # An escaped or unusual sign gets past the pattern, but not past the analyzer.
    hidden = analyse_posts(bare, settings, timezone).withColumns(
        {
            "terms": F.expr("filter(terms, term -> NOT startswith(term, '#'))"),
            "hashtags": F.array().cast("array<string>"),
        }
    )
    return hidden.unionByName(others.select(*hidden.columns))
