"""What a store remembers of how each source was read."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

from microtopics.errors import UserError
from microtopics.ingest.choice.sources import require_kept
from microtopics.ingest.frames import DATAFRAME
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.reading import Reading, Readings
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source
from microtopics.store.runs import Run


def remembered(state: Mapping[str, Any]) -> dict[str, Reading]:
    """From a run's state. A store that has noted no readings has read all its sources by their columns' names."""
    if "readings" in state or not state:
        groups = [(Reading(**group["reading"]), group["sources"]) for group in state.get("readings", [])]
        return {name: reading for reading, names in groups for name in names}
    readings = dict.fromkeys([*state["sources"], DATAFRAME.name], Reading(is_by_name=True))
    for name, mark in state["sources"].items():
        with suppress(UserError):  # The header of a file that is still there shows which new files are like it.
            readings |= readings_of(
                s for s in list_sources([name], InputSettings(**mark["settings"]), {}, readings) if s.fields
            )
    return readings


def readings_of(sources: Iterable[Source]) -> dict[str, Reading]:
    return {_lasting_name(source): source.reading for source in sources}


def _lasting_name(source: Source) -> str:
    """A DataFrame is known again only by its columns."""
    columns = sha256(repr(source.reading.header).encode()).hexdigest()[:16]
    return f"{source.name} {columns}" if source.name == DATAFRAME.name else source.name


def as_state(readings: Readings) -> list[dict[str, Any]]:
    """Each reading once, since thousands of files may share it."""
    groups: dict[str, dict[str, Any]] = {}
    for name, reading in readings.items():
        fields = reading.model_dump(mode="json", exclude_defaults=True)
        groups.setdefault(repr(fields), {"reading": fields, "sources": []})["sources"].append(name)
    return list(groups.values())


def check_kept(names: Iterable[str], previous: Run | None, sources: Sequence[Source]) -> None:
    """Only a column that is kept for the first time must be there, since a later export may well lack one."""
    earlier = previous.settings["input"].get("keep", ()) if previous else ()
    require_kept([name for name in names if name not in earlier], sources)
