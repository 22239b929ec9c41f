"""Times the stages of a run, and turns their progress into that of the whole."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from microtopics.progress import Progress, silent
from microtopics.tables.graph import GRAPH

_SHOWN = list(
    dict.fromkeys(["read", *(table.stage for table in GRAPH.values() if table.activity), "report", "publish"])
)


class Stopwatch:
    def __init__(self, progress: Progress) -> None:
        self._progress, self._started, self._reached = progress, time.perf_counter(), 0.0
        self._spans: list[tuple[str, float]] = []

    @contextmanager
    def stage(self, name: str | None, activity: str | None = None) -> Iterator[Progress]:
        """Gives the progress of this stage alone. One without an `activity` shows none."""

        def progress(doing: str, done: float) -> None:
            self._reached = max(self._reached, (_SHOWN.index(name) + done) / len(_SHOWN))  # stages overlap
            self._progress(doing, self._reached)

        started = time.perf_counter()
        if activity:
            progress(activity, 0.0)
        yield progress if activity else silent
        if name:
            self._spans.append((name, time.perf_counter() - started))

    def seconds(self) -> dict[str, float]:
        totals = {name: sum(span for other, span in self._spans if other == name) for name, _ in self._spans}
        return {
            name: round(span, 2) for name, span in (totals | {"total": time.perf_counter() - self._started}).items()
        }
