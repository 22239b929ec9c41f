import json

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


@pytest.fixture
def read(save):
    """The records of a file with this content, without Spark."""

    def read(content, **options):
        settings = InputSettings(**options)
        (source,) = list_sources([save(content)], settings)
        return list(records_in(source, settings))

    return read
