"""When the additions to a large table of sums are merged into it.

New posts' words and links lie all over such a table, and Delta can change a row only by writing its file again. So
they wait in a small table beside it, and the two together are always exact.
"""

from typing import NamedTuple

from pyspark.sql import DataFrame

from microtopics.tables.table import Change

MERGED_AT_ONCE = 1_000_000  # rows; a table up to this size is written again within a second
MOST_WAITING = 0.1  # of the table's rows, so that each added row pays for writing about ten


class Additions(NamedTuple):
    merged: DataFrame | None = None
    """All rows of the large table, if it is written in this run. Nothing waits then."""
    waiting: DataFrame | None = None
    """Otherwise, the rows that join those that wait."""

    def to_large(self) -> Change | None:
        return None if self.merged is None else Change(self.merged, whole=True)

    def to_small(self, stored: DataFrame | None) -> Change | None:
        if self.waiting is not None:
            return Change(self.waiting)
        return None if stored is None or self.merged is None else Change(stored.limit(0), whole=True)


def may_wait(large: DataFrame, waiting: DataFrame) -> bool:
    size = large.count()
    return size > MERGED_AT_ONCE and waiting.count() < MOST_WAITING * size


def joined(first: DataFrame, *others: DataFrame | None) -> DataFrame:
    for other in others:
        first = first if other is None else first.unionByName(other)
    return first
