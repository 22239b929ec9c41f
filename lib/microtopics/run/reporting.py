"""The report of a run: its tables, and what its record says of how they were made."""

from collections import Counter
from pathlib import PureWindowsPath

from microtopics.description.examples import Read
from microtopics.description.report import gather_report
from microtopics.ingest.account import coverage_line, note_lines
from microtopics.model.topic_model import TopicModel
from microtopics.report.data import Method, ReportData
from microtopics.run.summary import describe_facets, reading_lines
from microtopics.store.runs import Run


def report_of(run: Run, read: Read, model: TopicModel) -> ReportData:
    timezone, facets = run.settings["input"]["timezone"], describe_facets(model)
    method = Method(timezone, _reading(run, timezone), tuple(facets["weights"].items()), facets["encoder"])
    return gather_report(read, model, run.run, run.finished_at, run.counts, method)


def _reading(run: Run, timezone: str) -> tuple[str, ...]:
    """A report is passed around, so it names files without their folders."""
    counts, lines = Counter(run.counts), reading_lines(run.counts, timezone)
    if counts["posts"] and (notes := run.state.get("notes", {}).get("readings")):
        # A Windows path is split at either kind of slash.
        lines += note_lines([note | {"source": PureWindowsPath(note["source"]).name} for note in notes])
        lines.append(coverage_line("the new posts", counts))
    return tuple(lines)
