"""The record of a finished run. It is written last, after all its commits."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Self

from microtopics.errors import UserError

FORMAT_VERSION = 2
MARK = "microtopics_run_"


@dataclass(frozen=True)
class Run:
    run: int
    command: str
    finished_at: datetime
    settings: dict[str, Any]
    versions: dict[str, int]
    counts: dict[str, int]
    seconds: dict[str, float]
    state: dict[str, Any] = field(default_factory=dict)
    """What the next run goes on from: the inputs, the versions of the sources read, and the model's file."""
    format_version: int = FORMAT_VERSION
    pending: dict[str, dict[str, Any]] | None = None
    """The changes in the journal, for a run that is not in `runs` yet."""

    @property
    def mark(self) -> str:
        """What tells this run's commits from all others."""
        return f"{MARK}{self.run}"

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        check_format(row["format_version"])
        parsed = {name: json.loads(row[name]) for name in ("settings", "state")}
        maps = {name: dict(row[name]) for name in ("versions", "counts", "seconds")}
        own = {name: row[name] for name in cls.__annotations__ if name in row}  # a user may have added columns
        return cls(**{**own, **parsed, **maps})

    def as_row(self) -> dict[str, Any]:
        return {**asdict(self), "settings": json.dumps(self.settings), "state": json.dumps(self.state)}


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise UserError(
            f"This store has format version {version}, and this release of microtopics reads up to version "
            f"{FORMAT_VERSION}. Upgrade microtopics."
        )
