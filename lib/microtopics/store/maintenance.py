"""Taking a store for writing, and tidying it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from microtopics import files
from microtopics.engine.frames import at_once
from microtopics.progress import Progress
from microtopics.store.commit import roll_back
from microtopics.store.lake import Lake
from microtopics.store.lease import Lease
from microtopics.store.runs import Run
from microtopics.tables.graph import SCHEMAS


@contextmanager
def writing(lake: Lake) -> Iterator[tuple[Lease, Run | None]]:
    """The right to write, and the last finished run, to which the tables are first returned."""
    lake.claim([*SCHEMAS, "runs"])
    with Lease(f"{lake.folder}/_locks") as lease:
        files.remove(lake.scratch)
        previous = lake.last_run()
        if previous:
            roll_back(lake.tables, previous)
        try:
            yield lease, previous
        finally:
            if lease.is_held():
                files.remove(lake.scratch)


def prune(lake: Lake, previous: Run, progress: Progress) -> None:
    names = [*previous.versions, "runs"]
    progress("Compacting tables", 0.0)
    at_once(partial(lake.tables.compact, name) for name in names)
    progress("Removing old versions", 0.5)
    lake.tables.erase_history(names)
    for name in files.names_in(f"{lake.folder}/models"):
        if f"models/{name}" != previous.state["model"]:
            files.remove(f"{lake.folder}/models/{name}")
