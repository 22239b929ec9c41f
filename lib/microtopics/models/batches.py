"""Enriched posts on their way into Python, a whole document at a time."""

from pyspark.sql import DataFrame

from microtopics.inference.documents import SEPARATOR
from microtopics.session import parallelism

THREAD = "CASE WHEN in_thread THEN concat('t', thread_id) END"
DOCUMENT = {
    "post": "CAST(NULL AS STRING)",
    "thread": THREAD,
    "author_day": f"coalesce({THREAD}, concat('a', unix_date(day), ' ', author))",
}


def joined(column: str) -> str:
    return f"concat_ws(char({ord(SEPARATOR)}), {column}) AS {column}"


OWN_COLUMNS = (
    "author",
    "day",
    joined("terms"),
    joined("page_terms"),
    "coalesce(entities, array()) AS entities",
    "coalesce(kept, true) AS kept",
    # The earliest reply to a missing parent stands in as its thread's head, but is still a reply.
    "in_thread AND parent_id IS NOT NULL AS is_reply",
)


def side_by_side(posts: DataFrame, spread_by: str) -> DataFrame:
    """Bring the posts of each `document` together."""
    partitions = parallelism(posts.sparkSession)
    return posts.repartition(partitions, spread_by).sortWithinPartitions("document")
