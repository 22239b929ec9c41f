"""How a source is read: which column plays which role."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from microtopics.ingest.nesting import Path
from microtopics.ingest.settings import Role


@dataclass(frozen=True)
class Reading:
    header: tuple[str, ...] = ()
    """The names of the source's columns."""
    columns: Mapping[Role, Path] = field(default_factory=dict, hash=False)
    """Empty for a platform's export, whose parser knows its fields."""
