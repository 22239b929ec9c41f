"""Pages as the link cards of an export describe them."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.ingest.pages import best_per_url
from microtopics.text.links import canonical_url
from microtopics.web.content import given_text
from microtopics.web.page import OK, Page, page_batch


def card_pages(posts: DataFrame) -> DataFrame:
    """PAGES from the column `cards`. Of several cards for one link, the one with the longest text is kept."""

    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield page_batch(
                Page(url, url, *content, "card")
                for card in batch.to_pylist()
                if (url := canonical_url(card["url"] or ""))
                and (content := given_text(card["title"], card["description"])).status == OK
            )

    return best_per_url(posts.select(F.inline("cards")).mapInArrow(read, schemas.PAGES))
