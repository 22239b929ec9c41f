"""All settings in one record, from a TOML file and from options."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from microtopics.description.settings import NameSettings
from microtopics.enrichment.entities.settings import EntitySettings
from microtopics.enrichment.settings import EnrichmentSettings
from microtopics.errors import UserError
from microtopics.evaluation.settings import EvaluationSettings
from microtopics.ingest.settings import InputSettings
from microtopics.model.settings import ModelSettings
from microtopics.settings import Settings
from microtopics.text.settings import TextSettings
from microtopics.threads.settings import ThreadSettings
from microtopics.web.settings import FetchSettings

_SHORTCUTS = {
    "topics": "model.topics",
    "seed": "model.seed",
    "encoder": "model.encoder",
    "format": "input.format",
    "encoding": "input.encoding",
    "timezone": "input.timezone",
    "keep": "input.keep",
    "prefix_ids": "input.prefix_ids",
    "ner": "entities.model",
}


class StoreSettings(Settings):
    files: str | None = None
    """Where a `catalog.schema` store keeps its models and report. On Databricks: the volume `microtopics`."""


class Config(Settings):
    pages: tuple[str, ...] = ()
    """Tables or WARC files of linked pages."""
    themes: Annotated[int, Field(ge=1, le=200)] | Literal["auto"] = "auto"
    """How many themes group the topics."""
    seeds: dict[str, str | tuple[str, ...]] = {}  # noqa: RUF012
    """Topics to seed after a run, unless the store has them: the words for each name."""
    input: InputSettings = InputSettings()
    text: TextSettings = TextSettings()
    enrichment: EnrichmentSettings = EnrichmentSettings()
    fetch: FetchSettings = FetchSettings()
    entities: EntitySettings = EntitySettings()
    threads: ThreadSettings = ThreadSettings()
    model: ModelSettings = ModelSettings()
    names: NameSettings = NameSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    store: StoreSettings = StoreSettings()
    engine: Literal["auto", "embedded", "spark"] = "auto"
    """What runs the work when no session is given. `auto` is the embedded engine for a local store and local inputs."""
    spark: dict[str, str] = {}  # noqa: RUF012
    """Options of the local Spark session, without their prefix `spark.`"""

    def over(self, base: Mapping[str, Any]) -> "Config":
        """What was set here, and for everything else the values of `base`."""
        return _validated(_merged(base, self.model_dump(exclude_unset=True)))

    def lasting(self) -> dict[str, Any]:
        """What a store remembers. Fetching is asked for every time, and Spark's options may hold secrets."""
        passing = {"engine": True, "spark": True, "evaluation": True, "seeds": True, "fetch": {"enabled"}}
        return self.model_dump(mode="json", exclude=passing)  # type: ignore[arg-type]

    def only(self, keys: Sequence[str]) -> "Config":
        """These settings or sections as they are here, and the defaults of all others."""
        values: dict[str, Any] = {}
        for key in keys:
            values = _merged(values, _nested(key, attrgetter(key)(self)))
        return Config.model_validate(values)

    def differences(self, other: "Config") -> list[str]:
        mine, theirs = dict(_flat(self.lasting())), dict(_flat(other.lasting()))
        return [key for key in mine | theirs if mine.get(key) != theirs.get(key)]


ConfigSource = Config | str | os.PathLike[str] | None


def load_config(source: ConfigSource = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """Settings from a record or a TOML file, and then `overrides`.

    A key of `overrides` is a dotted name (`model.decay`), a table (`model`, with a dict), or one of the
    command's options (`topics`, `seed`, `pages`, `fetch`, `ner`, ...). A value of None is skipped.
    """
    values = source.model_dump(exclude_unset=True) if isinstance(source, Config) else _read(source)
    for key, value in (overrides or {}).items():
        if value is not None:
            values = _merged(values, _nested(*_in_full(key, value)))
    if isinstance(values.get("spark"), dict):
        values["spark"] = {key: _spark_value(value) for key, value in _flat(values["spark"])}
    return _validated(values)


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """`key=value` pairs. A value is TOML, or else a plain string."""
    parsed = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UserError(f"--set {assignment} has no value. Write it as --set model.decay=0.1")
        try:
            parsed[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            parsed[key] = value
    return parsed


def _read(file: str | os.PathLike[str] | None) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(file).read_text(encoding="utf-8-sig")) if file else {}
    except OSError as error:
        raise UserError(f"Cannot read the settings file {file}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"The settings file {file} is not valid TOML in UTF-8: {error}") from None


def _in_full(key: str, value: Any) -> tuple[str, Any]:
    if key == "fetch" and isinstance(value, bool):
        return "fetch.enabled", value
    if key == "ner" and isinstance(value, bool):
        value = "default" if value else None
    if key == "pages":
        value = [os.fspath(path) for path in ([value] if isinstance(value, str | os.PathLike) else value)]
    return _SHORTCUTS.get(key, key), value


def _spark_value(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _nested(key: str, value: Any) -> dict[str, Any]:
    first, _, rest = key.partition(".")
    return {first: _nested(rest, value) if rest else value}


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(prefix + key, value)]


def _validated(values: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        problems = error.errors()
    depth = 1 if problems[0]["loc"][0] == "themes" else 2  # deeper parts name the members of a union
    key = ".".join(map(str, problems[0]["loc"][:depth]))
    if problems[0]["type"] == "extra_forbidden":
        known = [name for name, _ in _flat(Config().model_dump())]
        close = [name for name in known if name.endswith("." + key.rpartition(".")[2])] or get_close_matches(key, known)
        remedy = f"Did you mean {close[0]}?" if close else "docs/settings.md lists them all."
        raise UserError(f"There is no setting {key}. {remedy}")
    same_key = [problem for problem in problems if problem["loc"][:depth] == problems[0]["loc"][:depth]]
    expected = ", or ".join(dict.fromkeys(problem["msg"].removeprefix("Value error, ") for problem in same_key))
    raise UserError(
        f"The setting {key} cannot be {problems[0]['input']!r}. {expected.replace('or Input should', 'or')}."
    )
