"""Local paths in the form that each engine takes literally."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructField, StructType

from microtopics import files
from microtopics.engine.choice import is_embedded


def is_plain(path: str) -> bool:
    """Whether the path is the same as a URL and as a pattern."""
    return bool(re.fullmatch(r"[A-Za-z0-9/._-]+", path))


def address(spark: SparkSession, folder: str) -> str:
    """The name by which the engine reaches a folder, to write there or to read a Delta table.

    Sail escapes a space twice, and then uses another folder without a word. It gets a link with a plain name.
    """
    if not is_embedded(spark) or is_plain(folder):
        return folder
    target = Path(files.locate(folder)[1])
    target.mkdir(parents=True, exist_ok=True)  # Sail cannot write through a link that leads nowhere
    link = Path(spark.embedded_folder, hashlib.sha256(bytes(target)).hexdigest()[:32])  # type: ignore[attr-defined]
    with suppress(FileExistsError):
        link.symlink_to(target)
    return str(link)


def read_parquet(spark: SparkSession, schema: StructType, folder: str, names: Sequence[str]) -> DataFrame:
    """The files or folders with these names in `folder`."""
    folder = address(spark, folder)
    # Sail refuses a schema that has metadata.
    schema = StructType([StructField(field.name, field.dataType) for field in schema.toNullable()])
    if not names:
        return spark.createDataFrame([], schema)
    return spark.read.schema(schema).parquet(*(files.literal(f"{folder}/{name}") for name in names))
