"""Work done early, beside reading, which leaves a core idle.

A session's first Python worker and its first Delta commit each take seconds to load their code.
"""

from collections.abc import Callable
from weakref import WeakSet

from pyspark.sql import SparkSession

_warm: WeakSet[SparkSession] = WeakSet()


def warm_ups(spark: SparkSession, scratch: str) -> list[Callable[[], bool]]:
    if spark in _warm or not (spark.conf.get("spark.master", None) or "").startswith("local"):
        return []
    _warm.add(spark)
    row = spark.range(0, 1, 1, 1)

    def load() -> bool:
        row.mapInArrow(lambda batches: batches, row.schema).write.format("delta").save(f"{scratch}/warm-up")
        return True

    return [load]
