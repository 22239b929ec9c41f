"""How a source is read: which column plays which role, and what its values need."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict

from microtopics.ingest.files.csv_files import Layout
from microtopics.ingest.nesting import Path
from microtopics.ingest.settings import DateOrder, Role

Repair = Literal[
    "bytes", "tokens", "html", "escapes", "line_breaks", "serial_dates", "dmy", "mdy", "utc",
    "quotes", "zero", "fullnames", "bare_parents", "parents_in_ids", "links",
]  # fmt: skip


class Reading(BaseModel):
    """A store remembers it for each source, so that no id changes when the source is read again."""

    model_config = ConfigDict(frozen=True)

    header: tuple[str, ...] = ()
    """The names of the source's columns. A file without a header has their numbers."""
    columns: dict[Role, Path] = {}
    """Empty for a platform's export, whose parser knows its fields."""
    named: dict[Role, str] = {}
    """`input.columns` at the time."""
    repairs: tuple[Repair, ...] = ()
    placeholders: dict[Role, list[str]] = {}
    """The source's own words for no parent or no title."""
    layout: Layout | None = None
    """For CSV."""
    lists: tuple[Path, ...] = ()
    """Where a JSON document has its posts, unless they are its outer objects."""
    is_by_name: bool = False
    """Format 1 knew only the usual names of columns, and repaired nothing."""

    @property
    def date_order(self) -> DateOrder | None:
        return "dmy" if "dmy" in self.repairs else "mdy" if "mdy" in self.repairs else None


Readings = Mapping[str, Reading]
"""By the name of the source."""
