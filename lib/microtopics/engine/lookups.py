"""Finding a few keys in a large table, without reading most of it."""

import operator
from collections.abc import Collection
from datetime import date
from functools import reduce
from itertools import pairwise
from os.path import commonprefix
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

_FEW_KEYS = 100_000  # a few megabytes, which the driver sends to every task
_RANGES = 8  # each costs a comparison in every row that is read
_MOST_SPANS = 16  # of days in one condition; the last takes in all later days


def having(rows: DataFrame, column: str, keys: DataFrame) -> DataFrame:
    """The rows whose `column` is among the values of `keys`: in its column of that name, or else in its first.

    It computes `keys` at once, so give it a frame that is held or cheap.
    """
    keys = keys.select(F.col(column if column in keys.columns else keys.columns[0]).alias(column)).dropna()
    found = keys.limit(_FEW_KEYS + 1).toArrow()
    if len(found) > _FEW_KEYS:
        return rows.join(keys, column, "left_semi").select(*rows.columns)
    return among(rows, column, found[column].unique())


def among(rows: DataFrame, column: str, values: pa.Array | Collection[Any]) -> DataFrame:
    """`having`, for an Arrow array or a collection of values. `isin` would cost a round trip to the JVM for each."""
    if not len(values):
        return rows.where(F.lit(False))
    wanted = pa.table({column: values if isinstance(values, pa.Array) else list(values)}).sort_by(column)
    # Delta and Parquet know the least and greatest value of each file and page, and skip by literal bounds.
    bounds = reduce(operator.or_, (F.col(column).between(*ends) for ends in _ranges(wanted[column].to_pylist())))
    keys = F.broadcast(rows.sparkSession.createDataFrame(wanted, from_arrow_schema(wanted.schema)))
    return rows.where(bounds).join(keys, column, "left_semi").select(*rows.columns)


def around_days(days: Collection[date | None], reach: int, column: str = "stored.day") -> str:
    """An SQL condition that holds within `reach` of these days. Its literal bounds let Delta skip files."""
    spans: list[list[int]] = []
    for day in sorted(day.toordinal() for day in days if day):
        if not spans or (day - reach > spans[-1][1] + 1 and len(spans) < _MOST_SPANS):
            spans.append([day - reach, day])
        spans[-1][1] = day + reach
    ends = ([date.fromordinal(min(max(end, 1), date.max.toordinal())) for end in span] for span in spans)
    tests = [f"{column} BETWEEN DATE '{first}' AND DATE '{last}'" for first, last in ends]
    return f"({' OR '.join(tests + [f'{column} IS NULL'] * (None in days))})"


def _ranges(ordered: list[Any]) -> list[tuple[Any, Any]]:
    """A few ranges that cover the values, and leave out the widest gaps between them."""

    def nearness(place: int) -> Any:
        low, high = ordered[place - 1], ordered[place]
        return len(commonprefix([low, high])) if isinstance(low, str) else low - high  # noqa: RUF071

    cuts = sorted(sorted(range(1, len(ordered)), key=nearness)[: _RANGES - 1])
    return [(ordered[start], ordered[end - 1]) for start, end in pairwise([0, *cuts, len(ordered)])]
