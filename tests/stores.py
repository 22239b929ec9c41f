"""Reading a folder store as an outside program would: with deltalake, at the latest versions."""

from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable


def table(store, name):
    found = DeltaTable(Path(store, "tables", name).as_uri())
    return found.to_pyarrow_table(engine="datafusion").cast(pa.schema(found.schema().to_arrow()))


def rows(store, name, *without):
    """The rows in a fixed order, with fractions rounded past what the order of a sum can change."""
    found = table(store, name).drop_columns(list(without)).to_pylist()
    return sorted(({key: _rounded(value) for key, value in row.items()} for row in found), key=repr)


def versions(store):
    return {path.name: DeltaTable(path.as_uri()).version() for path in Path(store, "tables").iterdir()}


def _rounded(value):
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value
