"""A store's tables for reading, with the tallies that an older store lacks computed on the spot."""

from collections.abc import Callable

from pyspark.sql import DataFrame

from microtopics.run.execution import Execution
from microtopics.store.lake import Lake
from microtopics.store.runs import Run
from microtopics.tables.batch import compute_batch, read_batch
from microtopics.tables.graph import GRAPH, SCHEMAS, Scope
from microtopics.tables.table import Context, Revision


def completed_tables(lake: Lake, run: Run, context: Context) -> Callable[[str], DataFrame]:
    """Nothing is written."""
    tallies = frozenset(name for name, table in GRAPH.items() if table.stage == "count" and name not in run.versions)

    def read(name: str) -> DataFrame:
        return execution[name].rows if name in tallies else lake.scan(name, run)

    if any(GRAPH[name].schema for name in tallies):
        batch = compute_batch(read_batch(context, None), context.hold, kinds=frozenset(run.state["holds"]))
        needed = {name for tally in tallies for name in GRAPH[tally].reads} & SCHEMAS.keys() - tallies
        given = {name: Revision(read(name), None, True) for name in needed}
        inputs = {"batch": batch, "model": lake.model(run), "revalued": None}
        execution = Execution(context, given | inputs, scope=Scope(tallies, tallies))
    return read
