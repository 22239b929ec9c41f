import json
from dataclasses import replace
from types import SimpleNamespace

import pyarrow as pa
import pytest

from microtopics.ingest.files.parser import records_in
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.settings import InputSettings


@pytest.fixture
def save(tmp_path):
    """Writes bytes, text, or a list as JSON Lines, and gives the path."""

    def save(content, name="posts"):
        if isinstance(content, list):
            content = "".join(json.dumps(item) + "\n" for item in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture(scope="session")
def records():
    """The records of a source or of one part of it, without Spark. Times are microseconds since 1970."""

    def records(source, settings, span=None):
        for batch in records_in(replace(source, modified=0), settings, span):
            columns = [column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column for column in batch]
            for row in pa.record_batch(columns, batch.schema.names).to_pylist():
                tuples = {name: [tuple(item.values()) for item in row[name]] for name in ("cards", "entities")}
                yield SimpleNamespace(**row | tuples)

    return records


@pytest.fixture
def read(save, records):
    """The records of a file with this content, without Spark."""

    def read(content, **options):
        settings = InputSettings(**options)
        (source,) = list_sources([save(content)], settings)
        return list(records(source, settings))

    return read
