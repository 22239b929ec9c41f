"""Where prepared models stay between runs."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "microtopics"


def place(kind: str, source: Path | str, version: int) -> Path:
    """The cache folder for a model, keyed by its name or its files' times, and by the exporter's `version`."""
    state = source
    if isinstance(source, Path):
        state = repr(sorted((str(file), file.stat().st_mtime_ns) for file in source.rglob("*") if file.is_file()))
    return cache_folder() / kind / hashlib.sha256(repr((state, version)).encode()).hexdigest()[:16]


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A temporary folder that is renamed to `target` on success, so that an interrupted export is never used."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as beside:
        draft = Path(beside, "draft")
        draft.mkdir()
        yield draft
        with suppress(OSError):  # another run was first
            draft.rename(target)


def read_json(file: Path) -> dict[str, Any]:
    """Empty if the file is missing or is no JSON object."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
