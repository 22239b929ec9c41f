"""Synthetic posts for the tests of several packages."""

from datetime import UTC, datetime, timedelta

from microtopics import schemas
from microtopics.engine.frames import hold_in_memory
from microtopics.enrichment.analysis import analyse_posts
from microtopics.text.settings import TextSettings

START = datetime(2024, 1, 1, tzinfo=UTC)


def at(days):
    return START + timedelta(days=days)


def frame(spark, schema, rows):
    """A DataFrame from dicts; what a dict lacks is null."""
    return spark.createDataFrame([[row.get(name) for name in schema.names] for row in rows], schema)


def analysed(spark, rows, timezone="UTC"):
    numbered = [{"id": f"{number:05}", **row} for number, row in enumerate(rows)]
    return hold_in_memory(analyse_posts(frame(spark, schemas.READ_POSTS, numbered), TextSettings(), timezone))
