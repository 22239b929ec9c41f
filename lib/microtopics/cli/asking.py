"""The commands that put a question to a store, and leave it as it is."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Console

from microtopics.cli.options import Out, opened, with_settings

if TYPE_CHECKING:
    import pyarrow as pa

    from microtopics.config import Config

app = typer.Typer()

_Form = Literal["table", "csv", "json"]
_Format = Annotated[_Form, typer.Option("--format")]
_Since = Annotated[str | None, typer.Option(metavar="DAY", help="The first day, as 2024-03-01.")]
_Until = Annotated[str | None, typer.Option(metavar="DAY", help="The last day.")]


@app.command()
@with_settings("encoder")
def search(
    query: Annotated[str, typer.Argument(help="Words or a sentence, in quotes.")],
    out: Out,
    config: "Config",
    limit: Annotated[int, typer.Option(metavar="N", help="How many posts to show.")] = 20,
    topics: Annotated[list[int] | None, typer.Option("--topic", metavar="N", help="May be repeated.")] = None,
    authors: Annotated[list[str] | None, typer.Option("--author", metavar="NAME", help="May be repeated.")] = None,
    since: _Since = None,
    until: _Until = None,
    form: _Format = "table",
) -> None:
    """Find posts by meaning and by words."""
    from microtopics.answers.filters import Filter
    from microtopics.api.asking import search_store
    from microtopics.report.answers import print_hits

    with opened(out, config) as store:
        hits = search_store(store.lake, config, query, limit, Filter.of(topics or (), authors or (), since, until))
    _show(hits, form, lambda: print_hits(hits, Console()))


@app.command()
@with_settings()
def breakdown(
    by: Annotated[str, typer.Option(metavar="COLUMN", help="author, language, or a kept column.")],
    out: Out,
    config: "Config",
    of: Annotated[Literal["topics", "themes"], typer.Option(help="What to give the shares of.")] = "topics",
    per: Annotated[Literal["day", "week", "month", "quarter", "year"] | None, typer.Option(help="Over time.")] = None,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help="A number for each post, such as likes.")] = None,
    groups: Annotated[int, typer.Option(metavar="N", help="Groups past the N largest become one.")] = 1000,
    since: _Since = None,
    until: _Until = None,
    form: _Format = "table",
) -> None:
    """Show the shares of topics or themes in groups of posts, and where the groups differ."""
    from microtopics.answers.breakdown import Question
    from microtopics.answers.filters import Filter
    from microtopics.api.asking import break_down_store
    from microtopics.report.answers import print_breakdown

    with opened(out, config) as store:
        rows = break_down_store(store.lake, Question(by, of, per, weight, groups), Filter.of(since=since, until=until))
    _show(rows, form, lambda: print_breakdown(rows, by, Console()))


def _show(rows: "pa.Table", form: _Form, print_table: Callable[[], None]) -> None:
    from microtopics.report.answers import as_csv, as_json

    if form == "table":
        print_table()
    else:
        sys.stdout.write(as_csv(rows) if form == "csv" else as_json(rows))
