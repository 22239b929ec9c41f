"""Taking a store for writing, and tidying it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from microtopics import files
from microtopics.engine.frames import at_once
from microtopics.errors import UserError
from microtopics.progress import Progress
from microtopics.store.commit import publish_journal, record
from microtopics.store.journal import clear_journal
from microtopics.store.lake import Lake
from microtopics.store.lease import Lease
from microtopics.store.runs import Run
from microtopics.tables.graph import SCHEMAS


@contextmanager
def writing(lake: Lake) -> Iterator[tuple[Lease, Run | None]]:
    """The right to write, and the last finished run. One that was killed while it published is completed first."""
    with _naming_a_full_disk(lake):
        lake.claim([*SCHEMAS, "runs"])
        with Lease(lake.locks) as lease:
            files.remove(lake.scratch)
            previous = lake.last_run()
            if previous and previous.pending is not None:
                record(lake.tables, previous := publish_journal(lake, previous))
            clear_journal(lake.journal)
            for folder in (lake.folder, f"{lake.folder}/models"):
                files.remove_drafts(folder)
            try:
                yield lease, previous and _without_dropped_tables(lake, previous)
            except Exception:
                lease.check()  # the run that took over has removed this one's scratch files
                raise
            finally:
                if lease.is_held():
                    files.remove(lake.scratch)


def _without_dropped_tables(lake: Lake, run: Run) -> Run:
    """The next run then makes them anew, as for a store of an older format."""
    present = dict(zip(run.versions, at_once(partial(lake.tables.exists, name) for name in run.versions), strict=True))
    if not present["posts"]:
        raise UserError(f"The table posts of {lake.tables.location} is gone. Restore it, or build a new store.")
    return replace(run, versions={name: version for name, version in run.versions.items() if present[name]})


@contextmanager
def _naming_a_full_disk(lake: Lake) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Python, the JVM and Rust each have their own exception for it, but all quote the system's words.
        if not any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
            raise
        raise UserError(
            f"The disk of {lake.folder}, or that for temporary files, is full. The store is whole: free some space, "
            "and run the command again."
        ) from error


def prune(lake: Lake, previous: Run, progress: Progress) -> None:
    names = [*previous.versions, "runs"]
    clear_journal(lake.journal)
    progress("Compacting tables", 0.0)
    at_once(partial(lake.tables.compact, name, previous.mark) for name in names)
    progress("Removing old versions", 0.5)
    lake.tables.erase_history(names)
    for name in files.names_in(f"{lake.folder}/models"):
        if f"models/{name}" != previous.state["model"]:
            files.remove(f"{lake.folder}/models/{name}")
