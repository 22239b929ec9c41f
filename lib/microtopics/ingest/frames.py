"""Tables and DataFrames as sources: their first rows settle how they are read, as those of a file do."""

import re
from dataclasses import replace

from pyspark.sql import DataFrame, SparkSession

from microtopics.ingest.choice.sources import SAMPLE_RECORDS, with_table_reading
from microtopics.ingest.reading import Readings
from microtopics.ingest.scans import columns_at, open_table
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.ingest.vectors import looks_like_vector

DATAFRAME = Source("DataFrame", "table")
_BEYOND_ARROW = re.compile(r"\b(?:void|interval)\b(?!:)")


def describe_table(spark: SparkSession, source: Source, settings: InputSettings, earlier: Readings) -> Source:
    """A file stays as it is, since it was described when it was listed."""
    return describe_frame(open_table(spark, source), source, settings, earlier) if source.kind == "table" else source


def describe_frame(frame: DataFrame, source: Source, settings: InputSettings, earlier: Readings) -> Source:
    names = frame.columns
    cells = (
        f"CAST(c{at} AS string)" if _BEYOND_ARROW.search(kind) else f"c{at}"
        for at, (_, kind) in enumerate(frame.dtypes)
    )
    first_rows = frame.toDF(*(f"c{at}" for at in range(len(names)))).selectExpr(*cells).limit(SAMPLE_RECORDS).toArrow()
    source = with_table_reading(source, first_rows.rename_columns(names), settings, earlier)
    if (path := source.fields.get("vector")) and frame.dtypes[names.index(path[0])][1] == "string":
        vectors = columns_at(frame, {"vector": names.index(path[0])}).where("vector != ''").limit(SAMPLE_RECORDS)
        return replace(source, has_vectors=any(looks_like_vector(row.vector) for row in vectors.collect()))
    return source


def field_columns(frame: DataFrame, source: Source) -> DataFrame:
    """A column for each of `source.fields`."""
    return columns_at(frame, field_positions(frame, source))


def field_positions(frame: DataFrame, source: Source) -> dict[str, int]:
    names = frame.columns
    return {f"field{at}": names.index(path[0]) for at, path in enumerate(source.fields.values())}
