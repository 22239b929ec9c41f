"""The record that declares a table, and the values that pass between tables."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from microtopics.config import Config
from microtopics.engine.frames import Hold, hold_in_memory
from microtopics.engine.lookups import having
from microtopics.progress import Progress, silent

Function = Callable[..., Any]
STORED = "stored_"


@dataclass(frozen=True)
class Table:
    """A table of the store or, without a schema, a step: a value that tables share, computed when one needs it.

    The parameters of its functions say what it reads. One named after a table gets its `Revision`, and one named
    after a step or an input of the run gets the value. `stored_NAME` gets what the last run left, or None.
    """

    name: str
    schema: StructType | None = None
    key: tuple[str, ...] = ()
    """The columns that tell its rows apart."""
    settings: tuple[str, ...] = ()
    """Dotted names or whole sections. Its functions see the defaults of all other settings."""
    build: Function | None = None
    """Gives all rows, or None for none. A table that records the input has no such function."""
    update: Function | None = None
    """Gives the `Change` that its inputs' changes cause, or None. Without it, the table is built again."""
    infer: Function | None = None
    """Stands in for the other two when outside posts are labelled, and adds to what the store knows."""
    when: Function | None = None
    """Whether it applies to this store at all. It spares the work for posts without hashtags, say."""
    stage: str | None = None
    """The name under which it is timed, and by which `microtopics stage` rebuilds it."""
    activity: str | None = None
    """What the progress bar says meanwhile."""
    is_exact: bool = True
    """Whether a refresh with new posts gives the rows that a new store of all the posts would have."""
    lags: bool = False
    """In a large store, refreshes let it fall a little behind. `train` builds it anew."""
    is_learned: bool = False
    """Only a command rebuilds it, never a changed setting, since topic ids and labels must last."""
    fixed: tuple[str, ...] = ()
    """Settings that a run may not change unless it rebuilds this."""
    refers_to: tuple[str, ...] = ()
    """The tables whose keys it holds. They are published first, so a dashboard never meets an unknown key."""
    users_cells: Mapping[str, str] = field(default_factory=dict)
    """The columns that users may write to, each with the SQL condition under which they have."""
    order: tuple[str, ...] = ()
    """It is written in this order, so that a query for the latest rows, or a change to them, skips most files."""
    file_megabytes: int = 32
    """A change to one row writes its whole file again, and a query opens each file that it cannot skip."""

    @property
    def reads(self) -> set[str]:
        """The tables, steps and inputs of this run from which it is made."""
        names = {name for function in (self.build, self.update) if function for name in parameters(function)}
        return {name for name in names if name != "context" and not name.startswith(STORED)}


def parameters(function: Function) -> list[str]:
    return list(inspect.signature(function).parameters)


@dataclass(frozen=True)
class Context:
    """What a table's function may use beside its inputs."""

    spark: SparkSession
    config: Config
    hold: Hold = hold_in_memory
    exchange: str | None = None
    """A folder that the driver and the tasks share."""
    run: int = 1
    progress: Progress = silent


@dataclass(frozen=True)
class Change:
    """`rows` take the place of the stored rows that equal a row of `stale` in all its columns, or of all if `whole`."""

    rows: DataFrame
    stale: DataFrame | None = None
    within: str | None = None
    """An SQL condition on `stored` that all stale rows meet. It spares Delta the other files."""
    whole: bool = False
    counts: Mapping[str, int] = field(default_factory=dict)
    """Figures for the run's summary."""


@dataclass(frozen=True)
class Revision:
    """A table before this run, and what this run does to it."""

    before: DataFrame
    change: Change | None
    is_filled: bool
    """False if it is known to have no rows."""

    @property
    def rows(self) -> DataFrame:
        change, kept = self.change, self.before
        if change is None:
            return kept
        if change.whole:
            return change.rows
        if change.stale is not None:
            stale = change.stale.toDF(*(f"stale_{key}" for key in change.stale.columns))
            matches = [F.col(key).eqNullSafe(F.col(f"stale_{key}")) for key in change.stale.columns]
            kept = kept.join(stale, matches, "left_anti")
        return kept.unionByName(change.rows)

    @property
    def rows_if_any(self) -> DataFrame | None:
        return self.rows if self.is_filled else None

    @property
    def added(self) -> DataFrame:
        return self.change.rows if self.change else self.before.limit(0)

    @property
    def removed(self) -> DataFrame:
        """The stored rows that go, for a table whose stale rows are named by one column."""
        stale = self.change.stale if self.change else None
        return self.before.limit(0) if stale is None else having(self.before, stale.columns[0], stale)

    def dropped(self, before: DataFrame) -> DataFrame:
        """The rows of `before`, which has this table's key, whose key went stale."""
        stale = self.change.stale if self.change else None
        return before.limit(0) if stale is None else before.join(stale, stale.columns, "left_semi")
