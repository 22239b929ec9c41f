"""The columns in folder names such as `visibility=direct`, which a partitioned file does not hold itself."""

from collections.abc import Mapping
from urllib.parse import unquote

from microtopics.ingest import kept
from microtopics.ingest.arrays import Column
from microtopics.ingest.columns import find_columns, find_path
from microtopics.ingest.settings import InputSettings, Role
from microtopics.ingest.visibility import is_public

Folders = Mapping[str, str | None]

_NULL = "__HIVE_DEFAULT_PARTITION__"


def folders_of(path: str) -> dict[str, str | None]:
    """Every folder above the path counts, so that it does not matter which of them the user named."""
    pairs = (folder.partition("=") for folder in path.split("/")[:-1])
    return {unquote(key): None if value == _NULL else unquote(value) for key, mark, value in pairs if key and mark}


def is_hidden(folders: Folders) -> bool:
    return not is_public(folder_values(folders, InputSettings()).get("visibility"))


def folder_values(folders: Folders, settings: InputSettings) -> dict[Role, str | None]:
    values = list(folders.values())
    return {role: values[at] for role, at in find_columns(list(folders), settings.columns).items()}


def with_folders(
    columns: Mapping[str, Column], count: int, folders: Folders, settings: InputSettings, is_plain: bool
) -> dict[str, Column]:
    """A record's own value wins, unless the user named the folder's column, or the folder is not public."""
    filled = dict(columns)
    for role, value in folder_values(folders, settings).items():
        if role != "visibility" and not is_plain:
            continue
        own = columns.get(role)
        is_overruled = not is_public(value) if role == "visibility" else settings.columns.get(role) in folders
        if own is None or is_overruled:
            filled[role] = [value] * count
        elif isinstance(own, list):
            filled[role] = [value if cell is None else cell for cell in own]
    for name in folders if kept.EVERY_COLUMN in settings.keep else settings.keep:
        if path := find_path([(key,) for key in folders], name):
            filled.setdefault(kept.PREFIX + name, [folders[path[0]]] * count)
    return filled
