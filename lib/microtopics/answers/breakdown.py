"""The shares of topics or themes in groups of posts."""

from difflib import get_close_matches
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import AtomicType

from microtopics import schemas
from microtopics.answers.filters import Filter
from microtopics.answers.shares import Sums, compare
from microtopics.errors import UserError

Of = Literal["topics", "themes"]
Period = Literal["day", "week", "month", "quarter", "year"]

NO_VALUE, SMALLER_GROUPS = "(none)", "(others)"
_MOST_ROWS = 1_000_000  # as many as a spreadsheet holds
_HEAVIEST = 1e30  # so that a weight's cube is finite


class Question(NamedTuple):
    by: str
    of: Of = "topics"
    per: Period | None = None
    weight: str | None = None
    groups: int = 1_000
    """So many of the largest groups stay apart, and the rest become one."""

    def check(self) -> None:
        for option, given, choices in (("--of", self.of, Of), ("--per", self.per or "day", Period)):
            if given not in get_args(choices):
                raise UserError(f"{option} cannot be {given!r}. Choose one of: {', '.join(get_args(choices))}.")
        if not 0 < self.groups <= _MOST_ROWS:
            raise UserError(f"--groups cannot be {self.groups}. Give a number from 1 to {_MOST_ROWS:,}.")


def breakdown(posts: DataFrame, labels: DataFrame, names: dict[int, str], question: Question, only: Filter) -> pa.Table:
    """A row for each group, period and part. `labels` has `id` and `part`, a topic or theme that is among `names`."""
    columns = _columns(posts)
    group = _column(columns, question.by, "--by")
    written = _column(columns, question.weight, "--weight") if question.weight else F.lit("1")
    rows = only.applied(posts).select(
        "id",
        F.coalesce(group, F.lit(NO_VALUE)).alias("group"),
        (F.date_trunc(question.per, "day").cast("date") if question.per else F.lit(None).cast("date")).alias("period"),
        # To compare authors, each one's posts are the sample.
        (F.lit(None).cast("string") if group is columns["author"] else F.col("author")).alias("sampled"),
        written.alias("written"),
        (written.try_cast("double") if question.weight else F.lit(1.0)).alias("weight"),
    )
    if question.per:
        rows = rows.where("period IS NOT NULL")
    if question.weight:
        _check_weights(rows, question.weight)
    rows = _with_few_groups(rows, question, len(names))
    sums = _sums(rows.join(labels, "id", "inner")).toArrow().to_pandas()
    return _table(sums, names, question, is_by_author=group is columns["author"])


def _columns(posts: DataFrame) -> dict[str, Column]:
    """Every plain column and every kept one, as text. An empty cell is null."""
    plain = [field.name for field in posts.schema if isinstance(field.dataType, AtomicType)]
    columns = {name: F.col(f"`{name.replace('`', '``')}`").cast("string") for name in plain}
    if "kept" in posts.columns:
        keys = posts.select(F.explode(F.map_keys("kept")).alias("key")).where("key != 'author'").distinct().collect()
        columns |= {key: F.try_element_at("kept", F.lit(key)) for (key,) in keys}
    return {name: F.nullif(F.trim(value), F.lit("")) for name, value in columns.items()}


def _column(columns: dict[str, Column], name: str, option: str) -> Column:
    for known in sorted(columns, key=lambda known: known != name):
        if known.casefold() == name.strip().casefold():
            return columns[known]
    offered = ["author", "language", *sorted(columns.keys() - set(schemas.POSTS.names))]
    close = get_close_matches(name, offered, 1)
    remedy = f"Did you mean {close[0]}?" if close else "To store a column of the input, give --keep to run or refresh."
    raise UserError(f"{option} {name}: the posts have no such column. They have {', '.join(offered)}. {remedy}")


def _check_weights(rows: DataFrame, name: str) -> None:
    is_faulty = f"written IS NOT NULL AND lower(written) != 'nan' AND NOT coalesce(abs(weight) < {_HEAVIEST}, false)"
    faulty, usable = rows.selectExpr(
        f"min(IF({is_faulty}, left(written, 40), NULL))",
        "count_if(weight > 0 AND NOT isnan(weight)) > 0 OR count(*) = 0",
    ).collect()[0]
    if faulty is not None:
        raise UserError(f"--weight {name} must hold plain numbers, such as 1200 or 0.5, and it has {faulty!r}.")
    if not usable:
        raise UserError(f"--weight {name} has no number above 0, so there is nothing to share.")


def _with_few_groups(rows: DataFrame, question: Question, parts: int) -> DataFrame:
    sizes = rows.groupBy("group").agg(F.count("*").alias("posts"))
    largest = sizes.orderBy(F.desc("posts"), "group").limit(question.groups + 1).toArrow()
    # The arrays have a place for every group in every period.
    size = len(largest) * parts * (rows.select("period").distinct().count() if question.per else 1)
    if size > _MOST_ROWS:
        remedy = "Give fewer --groups, a longer --per, --since and --until, or --of themes."
        raise UserError(f"This breakdown could have {size:,} rows, and may have {_MOST_ROWS:,}. {remedy}")
    if len(largest) <= question.groups:
        return rows
    apart = schemas.from_arrow(rows.sparkSession, largest[:-1].select(["group"])).withColumn("name", F.col("group"))
    joined = rows.join(F.broadcast(apart), "group", "left")
    return joined.withColumn("group", F.coalesce("name", F.lit(SMALLER_GROUPS))).drop("name")


def _sums(rows: DataFrame) -> DataFrame:
    """The columns of `Sums`, and `authors`, by `group`, `period` and `part`. A post without an author stands alone."""
    weighed = rows.withColumn("w", F.expr("IF(weight > 0 AND NOT isnan(weight), weight, 0.0D)"))
    powers = {"posts": "count(*)", "y": "sum(w)", "ww": "sum(w * w)", "www": "sum(w * w * w)"}
    cells = weighed.groupBy("group", "period", "sampled", "part").agg(*_named(powers))
    cells = cells.withColumn("n", F.sum("y").over(Window.partitionBy("group", "period", "sampled")))
    sums = {
        "posts": "sum(posts)",
        "authors": "count(sampled)",
        "y": "sum(y)",
        "yy": "sum(IF(sampled IS NULL, ww, y * y))",
        "yn": "sum(IF(sampled IS NULL, ww, y * n))",
        "ynn": "sum(IF(sampled IS NULL, www, y * n * n))",
    }
    return cells.groupBy("group", "period", "part").agg(*_named(sums))


def _named(expressions: dict[str, str]) -> list[Column]:
    return [F.expr(text).alias(name) for name, text in expressions.items()]


def _table(sums: pd.DataFrame, names: dict[int, str], question: Question, is_by_author: bool) -> pa.Table:
    """The largest group first, and in each group and period the largest share."""
    sizes = sums.groupby("group")["posts"].sum()
    groups = (
        sizes.where(~sizes.index.isin([NO_VALUE, SMALLER_GROUPS]), 0).sort_values(ascending=False, kind="stable").index
    )
    period, periods = pd.factorize(sums["period"], sort=True, use_na_sentinel=False)
    parts = pd.Index(sorted(names))
    place = groups.get_indexer(sums["group"]), period, parts.get_indexer(sums["part"])

    def dense(name: str) -> np.ndarray:
        values = np.zeros((len(groups), len(periods), len(parts)), sums[name].dtype)
        values[place] = sums[name]
        return values

    arrays = Sums(*map(dense, Sums._fields))
    found = compare(arrays)
    group, period, part = np.nonzero(np.isfinite(found.share))
    order = np.lexsort((part, -found.share[group, period, part].round(9), period, group))
    group, period, part = cells = group[order], period[order], part[order]
    table = pa.table(
        {
            "group": pa.array(groups, pa.string()).take(group),
            "period": pa.array(list(periods), pa.date32(), from_pandas=True).take(period),
            question.of.removesuffix("s"): pa.array(parts, pa.int32()).take(part),
            "name": pa.array([names[number] for number in parts], pa.string()).take(part),
            "posts": arrays.posts[cells],
            "authors": dense("authors")[cells],
            "weight": arrays.y[cells],
            **{
                name: pa.array(values[cells].round(6), from_pandas=True)
                for name, values in found._asdict().items()
                if name != "is_clear"
            },
            "is_clear": found.is_clear[cells],
        }
    )
    applies = {"period": question.per, "authors": not is_by_author, "weight": question.weight}
    return table.drop_columns([name for name, is_given in applies.items() if not is_given])
