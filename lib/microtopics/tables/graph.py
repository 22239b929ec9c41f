"""Every table and step, and what follows from their records."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from microtopics.errors import UserError
from microtopics.tables import (
    edits,
    entities,
    events,
    hashtags,
    learning,
    links,
    meaning,
    model,
    pages,
    peaks,
    posts,
    tallies,
    themes,
    threads,
    topics,
    words,
)
from microtopics.tables.table import STORED, Table, parameters


def _in_order(*declared: Table) -> dict[str, Table]:
    """Each table after those that it reads, and otherwise in the order given."""
    ordered: dict[str, Table] = {}

    def add(table: Table) -> None:
        for other in declared:
            if other.name in table.reads and other.name not in ordered:
                add(other)
        ordered[table.name] = table

    for table in declared:
        add(table)
    return ordered


def _recalls(table: Table, name: str) -> bool:
    return table.infer is not None and (table.name == name or STORED + name in parameters(table.infer))


_FAMILIES = (
    posts,
    pages,
    words,
    links,
    entities,
    meaning,
    hashtags,
    edits,
    learning,
    model,
    threads,
    tallies,
    peaks,
    topics,
    themes,
    events,
)
GRAPH = _in_order(*(value for family in _FAMILIES for value in vars(family).values() if isinstance(value, Table)))
SCHEMAS = {name: table.schema for name, table in GRAPH.items() if table.schema}
STAGES = tuple(dict.fromkeys(table.stage for table in GRAPH.values() if table.schema and table.stage))
"""What `microtopics stage` takes."""
TRAINING = frozenset(table.stage for table in GRAPH.values() if (table.is_learned or table.lags) and table.stage)
"""The stages of `microtopics train`."""
WAVES = tuple([name for name in SCHEMAS if bool(GRAPH[name].refers_to) == later] for later in (False, True))
"""The order of publishing."""
KNOWLEDGE = [name for name in SCHEMAS if any(_recalls(table, name) for table in GRAPH.values())]
"""The tables that labelling outside posts reads."""


class Scope(NamedTuple):
    """What a run must do even if no post arrives."""

    due: frozenset[str]
    """The tables and steps whose function must run."""
    rebuilt: frozenset[str]
    """Those of them that must be built anew."""


EVERYTHING = Scope(frozenset(GRAPH), frozenset(GRAPH))


def scope_of(
    stages: Collection[str], changed_settings: Collection[str], changed_outside: Collection[str] = ()
) -> Scope:
    """For a run on an existing store. A changed setting that the store cannot follow is refused."""
    asked = {name for name, table in GRAPH.items() if table.stage in stages}
    affected = {name for name, table in GRAPH.items() if _among(changed_settings, table.settings)}
    # A stage that is only computed again has the same inputs as before, and so outdates no other. Training does.
    outdated = {name for name in asked if GRAPH[name].is_learned}
    for name, table in GRAPH.items():
        if not table.is_learned and ((table.build and name in affected) or table.reads & {*outdated, *changed_outside}):
            outdated.add(name)
        for key in _among(changed_settings, table.fixed) if name not in outdated else ():
            if table.is_learned:
                cause, remedy = f"{name} was fitted", "fit a new model with microtopics train"
            else:
                cause, remedy = f"{name} were read", "build a new store with microtopics run"
            raise UserError(f"The stored {cause} with another {key}. Leave it as it was, or {remedy}.")
    return Scope(frozenset(asked | affected | outdated), frozenset(asked | outdated))


def check_stage(name: str) -> None:
    if name not in STAGES:
        raise UserError(f"There is no stage {name!r}. The stages are: {', '.join(STAGES)}.")


def _among(keys: Iterable[str], sections: Collection[str]) -> list[str]:
    return [key for key in keys if any(f"{key}.".startswith(f"{section}.") for section in sections)]
