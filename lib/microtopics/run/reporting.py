"""The report of a run: its tables, and what its record says of how they were made."""

from microtopics.description.examples import Read
from microtopics.description.report import gather_report
from microtopics.model.topic_model import TopicModel
from microtopics.report.data import Method, ReportData
from microtopics.run.summary import describe_facets, reading_lines
from microtopics.store.runs import Run


def report_of(run: Run, read: Read, model: TopicModel) -> ReportData:
    timezone, facets = run.settings["input"]["timezone"], describe_facets(model)
    method = Method(
        timezone, tuple(reading_lines(run.counts, timezone)), tuple(facets["weights"].items()), facets["encoder"]
    )
    return gather_report(read, model, run.run, run.finished_at, run.counts, method)
