"""The topics as text: for a terminal, or as CSV, JSON or Markdown."""

import csv
import io
import json
from typing import Any, Literal

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from microtopics.errors import UserError
from microtopics.report import inert
from microtopics.report.terms import FACETS, leading_terms

Format = Literal["csv", "json", "markdown"]

_TERMS_SHOWN, _TERMS_EXPORTED = 8, 10  # about a terminal's line, and the usual top ten
_SIZE_HEADINGS = ("Posts", "Distinct", "Share")
_COLUMNS = ["topic", "name", "posts", "share", "auxiliary_share", "first_run", "distinct_posts"]


def print_topics(topics: pa.Table, topic_terms: pa.Table, console: Console, limit: int | None = None) -> None:
    """The largest topics first, each with a line for every facet that it has."""
    records = _records(topics, topic_terms, _TERMS_SHOWN)
    table = Table(box=box.HORIZONTALS, show_lines=True, show_edge=False, pad_edge=False, border_style="dim")
    for heading in ("Topic", *_SIZE_HEADINGS):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("Name and facets", overflow="fold")
    for record in records[:limit]:
        table.add_row(str(record["topic"]), *_sizes(record), _lines(record))
    console.print(table)
    if hidden := len(records) - len(records[:limit]):
        console.print(Text(f"And {hidden:,} more: `microtopics topics` lists them all.", "dim"))


def format_topics(topics: pa.Table, topic_terms: pa.Table, format: Format) -> str:
    """A row per topic, largest first, with a column per facet."""
    writers = {"csv": _csv, "json": _json, "markdown": _markdown}
    if format not in writers:
        raise UserError(f"There is no format {format!r} for topics. Choose one of: {', '.join(writers)}.")
    return writers[format](_records(topics, topic_terms, _TERMS_EXPORTED))


def _records(topics: pa.Table, topic_terms: pa.Table, n: int) -> list[dict[str, Any]]:
    terms = leading_terms(topic_terms, n)
    records = sorted(topics.select(_COLUMNS).to_pylist(), key=lambda row: (-row["distinct_posts"], row["topic"]))
    for record in records:
        facets = terms.get(record["topic"], {})
        record["name"] = record["name"] or ""
        record.update({facet: [term.word for term in facets.get(facet, [])] for facet in FACETS})
    return records


def _sizes(record: dict[str, Any]) -> list[str]:
    return [f"{record['posts']:,}", f"{record['distinct_posts']:,}", f"{record['share']:.1%}"]


def _lines(record: dict[str, Any]) -> Text:
    # A Text is never read as markup.
    lines = [Text(inert.one_line(record["name"]), "bold")]
    for facet, heading in FACETS.items():
        if record[facet]:
            lines.append(Text.assemble((f"{heading}: ", "cyan"), inert.one_line(", ".join(record[facet]))))
    return Text("\n").join(lines)


def _csv(records: list[dict[str, Any]]) -> str:
    output = io.StringIO()
    writer = csv.DictWriter(output, [*_COLUMNS, *FACETS], lineterminator="\n")
    writer.writeheader()
    for record in records:
        texts = {"name": record["name"], **{facet: ", ".join(record[facet]) for facet in FACETS}}
        writer.writerow({**record, **{key: inert.spreadsheet_cell(text) for key, text in texts.items()}})
    return output.getvalue()


def _json(records: list[dict[str, Any]]) -> str:
    text = json.dumps(records, ensure_ascii=False, indent=2)
    return inert.json_for_terminal(text) + "\n"


def _markdown(records: list[dict[str, Any]]) -> str:
    facets = [facet for facet in FACETS if any(record[facet] for record in records)]
    rows = [
        ["Topic", "Name", *_SIZE_HEADINGS, *(FACETS[facet] for facet in facets)],
        ["--:", "---", *("--:" for _ in _SIZE_HEADINGS), *("---" for _ in facets)],
    ]
    for record in records:
        name, *words = map(inert.markdown_text, [record["name"], *(", ".join(record[key]) for key in facets)])
        rows.append([str(record["topic"]), name, *_sizes(record), *words])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
