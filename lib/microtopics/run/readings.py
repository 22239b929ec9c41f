"""How each source of a run was read: for the run's record, and in words for the user."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from microtopics.errors import UserError
from microtopics.ingest.columns import find_path, listed
from microtopics.ingest.kept import EVERY_COLUMN
from microtopics.ingest.source import Source
from microtopics.store.runs import Run


def check_kept(names: Iterable[str], previous: Run | None, sources: Sequence[Source]) -> None:
    """Only a column that is kept for the first time must be there, since a later export may well lack one."""
    asked = [name for name in names if not (previous and name in previous.settings["input"].get("keep", ()))]
    folders = [(name,) for source in sources for name in source.folders]
    for name in asked if sources else ():
        if name != EVERY_COLUMN and not any(name in source.kept for source in sources) and not find_path(folders, name):
            there = dict.fromkeys(name for source in sources for name in (*source.reading.header, *source.folders))
            raise UserError(f"The input has no column {name!r} to keep. It has {listed(there, 60)}.")


def reading_notes(sources: Sequence[Source]) -> list[dict[str, Any]]:
    """A note for each set of sources that were read alike."""
    notes: list[dict[str, Any]] = []
    for source in sources:
        used = {path[0] for path in (*source.reading.columns.values(), *source.kept.values())}
        unused = [name for name in source.reading.header if name and name not in used]
        notes.append({"unused": unused if source.reading.columns else []})
    return notes


def column_lines(notes: Sequence[Mapping[str, Any]]) -> list[str]:
    unused = dict.fromkeys(name for note in notes for name in note["unused"])
    return [f"Columns left out: {listed(unused)}. --keep stores them."] if unused else []
