"""The options that the commands share, and the store that they describe."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from microtopics.progress import Progress

if TYPE_CHECKING:
    from microtopics.config import Config

Out = Annotated[str, typer.Option("--out", metavar="STORE", help="A folder, a URI, or catalog.schema.")]
Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders, globs or tables.")]


def _option(kind: Any, flag: str, metavar: str | None, text: str) -> Any:
    return Annotated[kind | None, typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Settings")]


_SHARED = {
    "topics": _option(str, "--topics", "N|auto", "How many topics to find."),
    "seed": _option(int, "--seed", "N", "One seed gives the same topics."),
    "encoder": _option(str, "--encoder", "NAME|FOLDER|none", "The sentence encoder, if not chosen by language."),
    "pages": _option(list[str], "--pages", "PATH", "A table or WARC files of linked pages."),
    "fetch": _option(bool, "--fetch", None, "Crawl the links that have no stored page."),
    "ner": _option(str, "--ner", "[MODEL]", "Find people, organisations and places with Spark NLP."),
    "format": _option(str, "--format", "NAME", "The input's format, if not told from its content."),
    "encoding": _option(str, "--encoding", "NAME", "The encoding of text files, if not UTF-8."),
    "timezone": _option(str, "--timezone", "ZONE", "The zone of days, and of times that name none."),
    "prefix_ids": _option(bool, "--prefix-ids", None, "Put each source's name before its ids."),
    "engine": _option(str, "--engine", "embedded|spark", "What runs the work, if not chosen by where the data is."),
    "conf": _option(str, "--conf", "FILE.toml", "A file of settings."),
    "assignments": _option(list[str], "--set", "KEY=VALUE", "One setting, such as model.decay=0.1."),
}


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, and hand it their result as `config`."""

    @wraps(command)
    def configured(**arguments: Any) -> None:
        from microtopics.config import load_config, parse_assignments

        options = {name: arguments.pop(name) for name in _SHARED}
        file, assignments = options.pop("conf"), parse_assignments(options.pop("assignments") or [])
        config: Config = load_config(
            file, assignments | {name: value for name, value in options.items() if value is not None}
        )
        command(config=config, **arguments)

    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "config"]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _SHARED.items()
    ]
    configured.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    configured.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
    return configured


def with_default_model(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare --ner gets its value here."""
    following = [*arguments[1:], "--"]
    return [
        "--ner=default" if argument == "--ner" and after.startswith("--") else argument
        for argument, after in zip(arguments, following, strict=False)
    ]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line for each activity."""
    from rich import progress as bars

    console = Console(stderr=True)
    columns = (
        bars.SpinnerColumn(),
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}"),
    )
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1.0)

        def show(activity: str, done: float) -> None:
            if not console.is_terminal and activity != bar.tasks[0].description:
                console.print(f"[{bar.tasks[0].elapsed or 0:5.0f} s] {activity}", markup=False, highlight=False)
            bar.update(task, description=activity, completed=done)

        yield show
