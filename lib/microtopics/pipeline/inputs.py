"""Which inputs a run reads: those that are new or changed since the store last read them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from microtopics import files
from microtopics.config import Config
from microtopics.errors import MissingInput, UserError
from microtopics.lake.tables import source_version
from microtopics.session import Hold
from microtopics.sources.listing import Source, expand, list_sources
from microtopics.sources.pages import check_pages, read_pages
from microtopics.sources.reading import frame_records, read_records, united
from microtopics.sources.settings import InputSettings

Input = files.Location | DataFrame

# These describe one export, so another input does not inherit them.
_OWN_SETTINGS = {"format", "encoding"}


class Inputs:
    """Listing starts no JVM, so that a mistake is named at once and an idle refresh ends at once."""

    def __init__(self, inputs: Sequence[Input] | None, asked: Config, config: Config, state: dict[str, Any]) -> None:
        """`asked` is what the user set for this run, and `config` is that over the store's settings."""
        self._settings = config.input
        self._frames = [item for item in inputs or () if isinstance(item, DataFrame)]
        self._given: dict[str, dict[str, Any]] = dict(state.get("inputs", {}))
        self._versions: dict[str, str | None] = dict(state.get("sources", {}))
        self._page_inputs: list[str] = list(state.get("page_inputs", []))
        self._sources: list[tuple[InputSettings, list[Source]]] = []
        self._pages: list[Source] = []
        self.missing: list[str] = []
        own = asked.input.model_dump(include=_OWN_SETTINGS, exclude_unset=True)
        names = [_lasting_name(item) for item in inputs or () if not isinstance(item, DataFrame)]
        if inputs is not None:
            self._list_posts(names if inputs else self._still_there(list(self._given)), own)
        if inputs is not None or asked.pages:
            self._list_pages([_lasting_name(name) for name in asked.pages])

    @property
    def state(self) -> dict[str, Any]:
        return {"inputs": self._given, "sources": self._versions, "page_inputs": self._page_inputs}

    @property
    def size(self) -> int:
        """The bytes to read."""
        return sum(source.size for _, sources in self._sources for source in sources)

    @property
    def may_be_new(self) -> bool:
        return bool(self._frames or self._pages or any(sources for _, sources in self._sources))

    def records(self, spark: SparkSession) -> DataFrame | None:
        parts = [frame_records(frame, self._settings) for frame in self._frames]
        for settings, sources in self._sources:
            if changed := self._changed(spark, sources):
                parts.append(read_records(spark, changed, settings))
        return united(parts) if parts else None

    def pages(self, spark: SparkSession, hold: Hold) -> DataFrame | None:
        changed = self._changed(spark, self._pages)
        return read_pages(spark, [source.name for source in changed], hold) if changed else None

    def _list_posts(self, names: list[str], own: dict[str, Any]) -> None:
        alike: dict[tuple, list[str]] = {}
        for name in names:
            self._given[name] = self._given.get(name, {}) | own
            alike.setdefault(tuple(sorted(self._given[name].items())), []).append(name)
        usual = InputSettings().model_dump(include=_OWN_SETTINGS)
        for own_settings, group in alike.items():
            settings = self._settings.model_copy(update=usual | dict(own_settings))
            self._sources.append((settings, list_sources(group, settings, self._versions)))

    def _list_pages(self, names: list[str]) -> None:
        check_pages(names)
        earlier = self._still_there([name for name in self._page_inputs if name not in names])
        self._page_inputs = list(dict.fromkeys(self._page_inputs + names))
        found = [source for name in earlier + names for source in expand(name)]
        self._pages = [
            source for source in found if source.kind == "table" or self._versions.get(source.name) != source.version
        ]

    def _still_there(self, names: list[str]) -> list[str]:
        """Exports are often moved away once they are read. Their posts stay in the store."""
        there = []
        for name in names:
            with suppress(MissingInput):
                expand(name)
                there.append(name)
        self.missing += [name for name in names if name not in there]
        return there

    def _changed(self, spark: SparkSession, sources: list[Source]) -> list[Source]:
        changed = []
        for source in sources:
            version = source.version if source.kind == "file" else source_version(spark, source.name)
            if version is None or self._versions.get(source.name) != version:
                self._versions[source.name] = version
                changed.append(source)
        return changed


def _lasting_name(location: files.Location) -> str:
    """A name that means the same from any working directory."""
    name = os.fspath(location)
    if not name.strip():
        raise UserError("An input's name is empty. Give a file, a folder, a glob or a table.")
    is_elsewhere = "://" in name or name.startswith("file:/")
    if is_elsewhere or any(source.container == "catalog" for source in expand(name)):
        return name
    return str(Path(name).expanduser().absolute())
