"""The fields of the plain form in a JSON object, which may have other keys than the file's first ones."""

from collections.abc import Callable
from functools import lru_cache

from microtopics.ingest import kept
from microtopics.ingest.columns import find_columns
from microtopics.ingest.nesting import Path, value_at
from microtopics.ingest.records import Json
from microtopics.ingest.settings import InputSettings, Role
from microtopics.ingest.source import Source


def field_reader(source: Source, settings: InputSettings) -> Callable[[Json, Json | None], Json]:
    """It takes an object, and the post among whose replies that is."""
    reading = source.reading

    @lru_cache(maxsize=1024)  # Objects mostly have the same keys. The bound is for a file whose keys are data.
    def paths_for(keys: tuple[str, ...]) -> tuple[list[tuple[Role, str]], list[tuple[Role, Path]]]:
        """Where the reading has no key of this object for a role, a usual name stands in, unless it was passed over."""
        paths: dict[Role, Path] = {role: (keys[at],) for role, at in find_columns(keys, settings.columns).items()}
        if not reading.is_by_name:
            paths = {role: p for role, p in paths.items() if role in reading.columns or p[0] not in reading.header}
        for role, path in reading.columns.items():
            if path[0] in keys and (len(path) > 1 or not reading.is_by_name):
                paths[role] = path
        flat = [(role, path[0]) for role, path in paths.items() if len(path) == 1]
        return flat, [(role, path) for role, path in paths.items() if len(path) > 1]

    def read(item: Json, parent: Json | None) -> Json:
        flat, nested = paths_for(tuple(item))
        fields: Json = {role: item[key] for role, key in flat}
        for role, path in nested:
            # An author may be an object in one record and a name in the next.
            is_name = (
                role == "author" and len(path) == 2 and isinstance(item[path[0]], str) and "{" not in item[path[0]]
            )
            fields[role] = item[path[0]] if is_name else value_at(item, path)
        if parent and fields.get("parent_id") is None and settings.columns.get("parent_id") != "":
            fields["parent_id"] = read(parent, None).get("id")
        return fields

    return read


def kept_fields(item: Json, source: Source, settings: InputSettings) -> Json:
    """A key may first occur after the records from which `source.kept` was found."""
    names = item if kept.EVERY_COLUMN in settings.keep else settings.keep
    found = {
        name: item[name] if name in item else value_at(item, source.kept.get(name) or name.split(".")) for name in names
    }
    return {kept.PREFIX + name: value for name, value in found.items() if name and value is not None}
