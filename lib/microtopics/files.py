"""Whole small files, on a local disk, a volume or an object store."""

import os
import re
import uuid
from contextlib import suppress
from pathlib import Path

from pyarrow import ArrowException, fs

from microtopics.errors import UserError

Location = str | os.PathLike[str]


def locate(location: Location) -> tuple[fs.FileSystem, str]:
    """The file system that holds a path or URI, and the path within it."""
    name = os.fspath(location)
    if "://" in name or name.startswith("file:/"):
        # Hadoop's name for S3 is not Arrow's.
        try:
            return fs.FileSystem.from_uri(name.replace("s3a://", "s3://", 1))
        except (ArrowException, OSError) as error:
            raise UserError(f"{name} cannot be opened: {error}") from None
    return fs.LocalFileSystem(), str(Path(name).expanduser().absolute())


def literal(path: str) -> str:
    """A path in the form that Spark does not read as a pattern."""
    return re.sub(r"[][{}*?\\]", lambda special: "\\" + special[0], path)


def exists(location: Location) -> bool:
    system, path = locate(location)
    return bool(system.get_file_info(path).type != fs.FileType.NotFound)


def read_bytes(location: Location) -> bytes:
    system, path = locate(location)
    with system.open_input_stream(path, compression=None) as stream:
        return bytes(stream.read())


def write_bytes(location: Location, content: bytes) -> None:
    """Write beside the target and rename, so that a reader never sees half a file."""
    system, path = locate(location)
    system.create_dir(path.rpartition("/")[0] or "/")
    draft = f"{path}.{uuid.uuid4().hex}.tmp"
    try:
        with system.open_output_stream(draft, compression=None) as stream:
            stream.write(content)
        system.move(draft, path)
    except BaseException:
        with suppress(OSError):
            system.delete_file(draft)
        raise


def remove_drafts(folder: str) -> None:
    """Remove what `write_bytes` had begun when its process was killed."""
    for name in names_in(folder):
        if re.search(r"\.[0-9a-f]{32}\.tmp$", name):
            remove(f"{folder}/{name}")


def names_in(folder: Location) -> list[str]:
    system, path = locate(folder)
    return sorted(info.base_name for info in system.get_file_info(fs.FileSelector(path, allow_not_found=True)))


def remove(location: Location) -> None:
    """Remove a file or a whole folder, if it is there."""
    system, path = locate(location)
    kind = system.get_file_info(path).type
    if kind == fs.FileType.Directory:
        system.delete_dir(path)
    elif kind == fs.FileType.File:
        system.delete_file(path)
