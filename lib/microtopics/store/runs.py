"""The record of a finished run. It is written last, so it alone says what the store holds."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Self

from microtopics.errors import UserError

FORMAT_VERSION = 2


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

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        check_format(row["format_version"])
        parsed = {name: json.loads(row[name]) for name in ("settings", "state")}
        maps = {name: dict(row[name]) for name in ("versions", "counts", "seconds")}
        return cls(**{**row, **parsed, **maps})

    def as_row(self) -> dict[str, Any]:
        return {**asdict(self), "settings": json.dumps(self.settings), "state": json.dumps(self.state)}


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise UserError(
            f"This store has format version {version}, and this release of microtopics reads up to version "
            f"{FORMAT_VERSION}. Upgrade microtopics."
        )
