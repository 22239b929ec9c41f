"""A row of the table `pages`, outside Spark."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

OK = "ok"


class Page(NamedTuple):
    url: str
    final_url: str
    status: str
    title: str | None
    text: str | None
    origin: str
    fetched_at: datetime | None = None
    retry_at: datetime | None = None


_COLUMNS = pa.schema(
    (name, pa.timestamp("us", "UTC") if name.endswith("_at") else pa.string()) for name in Page._fields
)


def page_batch(pages: Iterable[Page]) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([page._asdict() for page in pages], _COLUMNS)
