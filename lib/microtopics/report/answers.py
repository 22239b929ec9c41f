"""Hits and breakdowns as text: for a terminal, or as CSV or JSON."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from microtopics.report import inert

_SHARES_SHOWN, _FEWEST_PER_GROUP, _DIFFERENCES_SHOWN = 40, 3, 15  # about a terminal's height in all
_TEXT_WIDTH, _LABEL_WIDTH = 600, 40


def as_csv(rows: pa.Table) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(rows.column_names)
    for row in zip(*rows.to_pydict().values(), strict=True):
        writer.writerow(inert.spreadsheet_cell(value) if isinstance(value, str) else value for value in row)
    return output.getvalue()


def as_json(rows: pa.Table) -> str:
    return inert.json_for_terminal(json.dumps(rows.to_pylist(), ensure_ascii=False, indent=2, default=str)) + "\n"


def print_hits(hits: pa.Table, console: Console) -> None:
    if not len(hits):
        console.print("No post matches.")
    for hit in hits.to_pylist():
        topic = "no topic" if hit["topic"] is None else f"topic {hit['topic']}: {hit['name']}"
        about = "  ".join(str(part) for part in (hit["day"], hit["author"], topic, f"id {hit['id']}") if part)
        console.print(Text.assemble((f"{hit['score']:.2f}  ", "bold"), (inert.one_line(about), "cyan")))
        console.print(_text(hit["text"] or "", _TEXT_WIDTH), end="\n\n")


def print_breakdown(breakdown: pa.Table, by: str, console: Console) -> None:
    """The largest shares of the largest groups, and the differences that are surest to be large."""
    rows = breakdown.to_pandas()
    if rows.empty:
        console.print("No post with a topic is left to break down. A post without a time is in no period.")
        return
    part, keys = ("topic" if "topic" in rows else "theme"), ["group", "period"] if "period" in rows else ["group"]
    headings = [by, *keys[1:], part]

    def labels(row: Any) -> list[str]:
        return [*(str(getattr(row, key)) for key in keys), f"{getattr(row, part)} {row.name}"]

    groups = rows.groupby(keys, sort=False)
    shown = groups.head(max(_FEWEST_PER_GROUP, _SHARES_SHOWN // groups.ngroups)).head(_SHARES_SHOWN)
    shares = (
        [*labels(row), f"{row.posts:,}", f"{row.share:.1%}", f"{row.low:.1%} to {row.high:.1%}"]
        for row in shown.itertuples()
    )
    console.print(_table("The largest shares", headings, ["posts", "share", "95% interval"], shares))
    if len(shown) < len(rows):
        console.print(Text(f"These are {len(shown):,} of {len(rows):,} rows. --format csv has them all.", "dim"))
    differences = [
        [*labels(row), f"{row.share:.1%}", f"{row.others_share:.1%}", _points(row.difference_low, row.difference_high)]
        for row in _largest_differences(rows).itertuples()
    ]
    console.print()
    if differences:
        console.print(_table("Where groups differ most", headings, ["share", "others", "points apart"], differences))
    elif rows["group"].nunique() == 1:
        console.print(
            Text(f"All these posts have the same {inert.one_line(by)}, or none, so there is nothing to compare.")
        )
    else:
        console.print("No group differs clearly from the others: chance could explain every difference.")


def _largest_differences(rows: pd.DataFrame) -> pd.DataFrame:
    clear = rows[rows["is_clear"]]
    if rows["group"].nunique() == 2:  # each difference is there twice
        clear = clear[clear["difference"] > 0]
    surely = clear[["difference_low", "difference_high"]].abs().min(axis=1)
    return clear.loc[surely.sort_values(ascending=False, kind="stable").index[:_DIFFERENCES_SHOWN]]


def _points(low: float, high: float) -> str:
    return f"{100 * low:+.1f} to {100 * high:+.1f}"


def _table(title: str, labels: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    columns = [Column(_text(heading, _LABEL_WIDTH), overflow="fold") for heading in labels]
    columns += [Column(heading, justify="right", no_wrap=True) for heading in figures]
    table = Table(*columns, title=title, title_justify="left", title_style="bold", box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(_text(cell, _LABEL_WIDTH) for cell in row))
    return table


def _text(text: str, width: int) -> Text:
    """A Text is never read as markup."""
    return Text(inert.shortened(inert.one_line(text), width))
