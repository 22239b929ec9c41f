"""Loading code early, beside work that leaves a core idle.

The stages' libraries, a session's first Python worker and its first Delta commit each take seconds to load.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from weakref import WeakSet

from pyspark.sql import SparkSession

from microtopics.engine.spark import get_spark

_warm: WeakSet[SparkSession] = WeakSet()


def spark_and_stages(options: Mapping[str, str], brief: bool) -> SparkSession:
    with ThreadPoolExecutor() as pool:
        pool.submit(import_module, "microtopics.run.update")
        return get_spark(options, brief)


@contextmanager
def warming_up(spark: SparkSession, scratch: str | None = None) -> Iterator[None]:
    """`scratch` is a folder for a trial commit, where commits will follow."""
    with ThreadPoolExecutor() as pool:
        if spark not in _warm and (spark.conf.get("spark.master", None) or "").startswith("local"):
            _warm.add(spark)
            row = spark.range(0, 1, 1, 1)
            pool.submit(lambda: row.mapInArrow(lambda batches: batches, row.schema).collect())
            if scratch:
                pool.submit(row.write.format("delta").save, f"{scratch}/warm-up")
        yield
