"""The topics as text: for a terminal, or as CSV, JSON or Markdown."""

import csv
import io
import json
from itertools import groupby
from operator import itemgetter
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


def print_topics(topics: pa.Table, topic_terms: pa.Table, themes: pa.Table, console: Console) -> None:
    """By theme, the largest first. Each topic has a line for every facet that it has."""
    by_theme = {theme["theme"]: theme for theme in themes.to_pylist()}
    table = Table(box=box.HORIZONTALS, show_lines=True, show_edge=False, pad_edge=False, border_style="dim")
    for heading in ("Topic", *_SIZE_HEADINGS):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("Name and facets", overflow="fold")
    for number, records in groupby(_records(topics, topic_terms, themes, _TERMS_SHOWN), itemgetter("theme")):
        if theme := by_theme.get(number):  # a store of format 1 has none
            title = Text(f"Theme {number}: {inert.one_line(theme['name'] or '')}")
            table.add_row("", *_sizes(theme), title, style="bold magenta")
        for record in records:
            table.add_row(str(record["topic"]), *_sizes(record), _lines(record))
    console.print(table)


def format_topics(topics: pa.Table, topic_terms: pa.Table, themes: pa.Table, format: Format) -> str:
    """A row per topic, by theme and size, with a column per facet."""
    writers = {"csv": _csv, "json": _json, "markdown": _markdown}
    if format not in writers:
        raise UserError(f"There is no format {format!r} for topics. Choose one of: {', '.join(writers)}.")
    return writers[format](_records(topics, topic_terms, themes, _TERMS_EXPORTED))


def _records(topics: pa.Table, topic_terms: pa.Table, themes: pa.Table, n: int) -> list[dict[str, Any]]:
    terms = leading_terms(topic_terms, n)
    ranked = themes.sort_by([("distinct_posts", "descending"), ("theme", "ascending")]).to_pylist()
    places, names = (
        {row["theme"]: place for place, row in enumerate(ranked)},
        {row["theme"]: row["name"] for row in ranked},
    )
    records = topics.select([*_COLUMNS, "theme", "summary"]).to_pylist()
    records.sort(key=lambda row: (places.get(row["theme"], 0), -row["distinct_posts"], row["topic"]))
    for record in records:
        facets = terms.get(record["topic"], {})
        record["name"], record["summary"] = record["name"] or "", record["summary"] or ""
        record["theme_name"] = names.get(record["theme"]) or ""
        record.update({facet: [term.word for term in facets.get(facet, [])] for facet in FACETS})
    return records


def _sizes(record: dict[str, Any]) -> list[str]:
    return [f"{record['posts']:,}", f"{record['distinct_posts']:,}", f"{record['share']:.1%}"]


def _lines(record: dict[str, Any]) -> Text:
    # A Text is never read as markup.
    lines = [Text(inert.one_line(record["name"]), "bold")]
    if record["summary"]:
        lines.append(Text(inert.one_line(record["summary"])))
    for facet, heading in FACETS.items():
        if record[facet]:
            lines.append(Text.assemble((f"{heading}: ", "cyan"), inert.one_line(", ".join(record[facet]))))
    return Text("\n").join(lines)


def _csv(records: list[dict[str, Any]]) -> str:
    output = io.StringIO()
    writer = csv.DictWriter(output, [*_COLUMNS, *FACETS, "theme", "theme_name", "summary"], lineterminator="\n")
    writer.writeheader()
    for record in records:
        texts = {key: record[key] for key in ("name", "theme_name", "summary")}
        texts |= {key: ", ".join(record[key]) for key in FACETS}
        writer.writerow({**record, **{key: inert.spreadsheet_cell(text) for key, text in texts.items()}})
    return output.getvalue()


def _json(records: list[dict[str, Any]]) -> str:
    text = json.dumps(records, ensure_ascii=False, indent=2)
    return inert.json_for_terminal(text) + "\n"


def _markdown(records: list[dict[str, Any]]) -> str:
    facets = [facet for facet in FACETS if any(record[facet] for record in records)]
    rows = [
        ["Theme", "Topic", "Name", *_SIZE_HEADINGS, *(FACETS[facet] for facet in facets)],
        ["---", "--:", "---", *("--:" for _ in _SIZE_HEADINGS), *("---" for _ in facets)],
    ]
    for record in records:
        texts = [record["theme_name"], record["name"], *(", ".join(record[key]) for key in facets)]
        theme, name, *words = map(inert.markdown_text, texts)
        rows.append([theme, str(record["topic"]), name, *_sizes(record), *words])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
