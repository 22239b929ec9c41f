"""One file or table, and what its first records showed of its format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from microtopics.ingest.files.csv_files import Layout


@dataclass(frozen=True)
class Source:
    name: str
    """An absolute path, a URI, or a table's name in the catalog."""
    kind: Literal["file", "table"]
    size: int = 0
    version: str | None = None
    """A file's size and time of change. None for a table."""
    modified: int = 0
    """A file's time of change, in microseconds since 1970."""
    container: str = ""
    """parquet, jsonl, json, csv, lines, delta or catalog."""
    format: str = "plain"
    """plain, or a platform's name."""
    has_ids: bool = True
    has_vectors: bool = False
    """One of its first records has a vector, so anything else in that column is a reject."""
    parts: int = 1
    """Into how many parts the file can be split."""
    columns: Mapping[Any, str] = field(default_factory=dict, repr=False, hash=False)
    """For Parquet, the file's name for each column that is read."""
    folders: Mapping[str, str | None] = field(default_factory=dict, repr=False, hash=False)
    """The columns in the names of the folders above it."""
    end_mark: str | None = None
    """For a text file, a hash of its last bytes."""
    layout: Layout | None = field(default=None, repr=False)

    @property
    def is_followed(self) -> bool:
        """Whether reading it again shows which rows were edited or deleted, as it does not for a DataFrame."""
        return self.container in ("delta", "catalog")
