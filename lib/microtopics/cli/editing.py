"""The commands that edit a store's topics."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from microtopics.cli.options import Out, opened, with_all_settings, with_settings
from microtopics.cli.printing import say
from microtopics.errors import UserError

if TYPE_CHECKING:
    from microtopics.api.store import Store
    from microtopics.config import Config
    from microtopics.store.runs import Run

app = typer.Typer()
Topics = Annotated[list[int], typer.Argument(metavar="TOPIC...")]


@app.command()
@with_settings()
def merge(
    keeper: int, others: Annotated[list[int], typer.Argument(metavar="OTHER...")], out: Out, config: "Config"
) -> None:
    """Merge topics into the first, for later posts too."""
    with opened(out, config) as store:
        finished = store.merge(keeper, *others)
    _tell(store, finished)


@app.command()
@with_settings()
def split(
    topic: int, out: Out, config: "Config", into: Annotated[int, typer.Option(metavar="N", help="Parts.")] = 2
) -> None:
    """Divide a topic's posts among new topics."""
    with opened(out, config) as store:
        finished = store.split(topic, into)
    _tell(store, finished)


@app.command()
@with_settings()
def drop(topics: Topics, out: Out, config: "Config") -> None:
    """Let a topic's posts, now and later, count in no topic."""
    with opened(out, config) as store:
        finished = store.drop(*topics)
    _tell(store, finished)


@app.command()
@with_settings()
def seed(
    name: str,
    words: Annotated[list[str], typer.Argument(metavar="WORD...", help="Or phrases or a sentence, in quotes.")],
    out: Out,
    config: "Config",
) -> None:
    """Make a topic of the posts that have these words, and of those like them."""
    with opened(out, config) as store:
        finished = store.seed(name, *words)
    _tell(store, finished)


@app.command()
@with_settings()
def move(
    topics: Topics,
    to: Annotated[str, typer.Option(metavar="THEME", help="Its number or name. A new name makes a theme.")],
    out: Out,
    config: "Config",
) -> None:
    """Move topics to another theme."""
    with opened(out, config) as store:
        finished = store.move(*topics, to=to)
    _tell(store, finished)


@app.command()
@with_all_settings("encoding")
def name(
    out: Out,
    config: "Config",
    topic: Annotated[int | None, typer.Argument()] = None,
    name: Annotated[str | None, typer.Argument(help='"" gives the automatic name back.')] = None,
    is_theme: Annotated[bool, typer.Option("--theme", help="The number is that of a theme.")] = False,
    file: Annotated[str | None, typer.Option(metavar="CSV", help="Many names, in the columns topic and name.")] = None,
) -> None:
    """Give topics or themes names that stay."""
    with opened(out, config) as store:
        before = store.last_run()
        if file and topic is None and not is_theme:
            finished = store.import_names(file)
        elif not file and topic is not None and name is not None:
            finished = (store.name_themes if is_theme else store.name_topics)({topic: name})
        else:
            raise UserError('Give either a number and a name, as in: microtopics name 12 "Rail strike", or --file.')
    if finished.run == before.run:
        say(["The file has no new name, and nothing was changed."])
    else:
        _tell(store, finished)


@app.command()
@with_settings()
def edits(
    out: Out, config: "Config", as_json: Annotated[bool, typer.Option("--json", help="With all details.")] = False
) -> None:
    """List the edits that hold."""
    from microtopics.report import answers

    with opened(out, config) as store:
        made = store.lake.collect("edits", store.last_run()).sort_by("edit")
    if as_json:
        sys.stdout.write(answers.as_json(made))
    else:
        say([f"Edit {row['edit']} {row['description']}" for row in made.to_pylist()] or ["There are no edits."])


@app.command()
@with_settings()
def undo(
    out: Out, config: "Config", edit: Annotated[int | None, typer.Argument(help="Default: the latest.")] = None
) -> None:
    """Take an edit back."""
    with opened(out, config) as store:
        made = store.lake.collect("edits", store.last_run()).sort_by("edit").to_pylist()
        store.undo(edit)
    say([f"Undid edit {row['edit']}, which {row['description']}" for row in made if edit in (None, row["edit"])][-1:])


def _tell(store: "Store", finished: "Run") -> None:
    (made,) = (row for row in store.lake.collect("edits", finished).to_pylist() if row["edit"] == finished.run)
    shown = made["new_topics"] or made["topics"][: made["kind"] == "merge"]
    topics = [
        row for row in store.lake.collect("topics", finished).sort_by("topic").to_pylist() if row["topic"] in shown
    ]
    sizes = [f"Topic {row['topic']} has {row['posts']:,} posts: {row['name']}" for row in topics]
    say([f"Edit {finished.run} {made['description']}", *sizes, f"microtopics undo {finished.run} takes it back."])
