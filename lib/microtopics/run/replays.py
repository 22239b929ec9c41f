"""A stream may hand over a batch again, or an empty one. Neither makes a run."""

from pyspark.sql import DataFrame

from microtopics.ingest.records import PRIVATE
from microtopics.run.plan import Plan
from microtopics.tables.batch import Batch


def is_empty_start(plan: Plan, records: DataFrame | None) -> bool:
    """Whether there is no store yet, and nothing to build one from."""
    is_first = plan.previous is None and plan.request.command == "refresh" and plan.inputs.has_frames
    return is_first and records is not None and records.where(f"kind != '{PRIVATE}'").isEmpty()


def is_replay(plan: Plan, batch: Batch, rejects: DataFrame | None) -> bool:
    """Whether the input is DataFrames that change nothing. `rejects` are the stored ones.

    A file or a table makes a run even so, which notes that it has been read.
    """
    has_changes = batch or batch.deletions is not None or batch.revalued is not None
    if has_changes or plan.is_asked_for or not plan.inputs.has_only_frames:
        return False
    return batch.rejects is None or (rejects is not None and batch.rejects.exceptAll(rejects).isEmpty())
