"""Enriched posts on their way into Python, a whole document at a time."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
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


def whole_documents(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Tables of about `rows` rows, from batches sorted by `document`, that split no document."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        if not len(batch):
            continue
        last = batch["document"][-1]
        complete = pc.index(batch["document"], last).as_py() if last.is_valid else len(batch)
        if complete and sum(map(len, waiting)) + complete >= rows:
            yield pa.Table.from_batches([*waiting, batch[:complete]])
            waiting, batch = [], batch[complete:]
        waiting.append(batch)
    if sum(map(len, waiting)):
        yield pa.Table.from_batches(waiting)
