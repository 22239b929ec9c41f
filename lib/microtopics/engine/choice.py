"""Which engine does the work."""

from collections.abc import Mapping

from pyspark.sql import SparkSession

from microtopics.engine.spark import get_spark


def start_session(engine: str, options: Mapping[str, str], is_local: bool, size: int) -> SparkSession:
    """`engine` is the setting, and `options` are Spark's. The work reads about `size` bytes."""
    return get_spark({f"spark.{key.removeprefix('spark.')}": value for key, value in options.items()}, size < 4_000_000)


def engine_name(spark: SparkSession) -> str:
    return "spark"
