"""Posts from the open end of a file: a last row without a newline is either finished, or still being written.

Nothing in the file tells which. So the post is stored, with the file's size as its `open_end`, and gives way when
the rest of it arrives.
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

IS_OPEN = "open_end IS NOT NULL"


def outgrown(stored: DataFrame, growths: DataFrame) -> DataFrame:
    """`id` and `source`: the stored posts at whose end the file has gone on. `growths` are the records of that."""
    ends = growths.select("source", "open_end")
    return stored.where(IS_OPEN).join(ends, ["source", "open_end"], "left_semi").select("id", "source")


def completing(posts: DataFrame, stored: DataFrame) -> DataFrame:
    """`id` and `source`: the posts that complete a stored one."""
    return _pairs(stored, posts).select("id", "source")


def cut_short(posts: DataFrame, stored: DataFrame | None) -> DataFrame:
    """`id`, `source` and `position`: the posts that are only the start of one that is read or stored."""
    columns = ("id", "source", "text", "created_at", "edited_at", "open_end")
    others = posts.select(*columns) if stored is None else posts.select(*columns).union(stored.select(*columns))
    pairs = _pairs(posts, others, "position").where("open_end IS NULL OR text != cut_text")
    # The start of one id is often another post's id. Without a time that ties the two, it is taken for that.
    doubtful = posts.where("ends_in_id AND edited_at IS NULL")
    doubtful = doubtful.selectExpr("id", "source AS cut_source", "position AS cut_position", "created_at AS cut_time")
    strangers = others.where("open_end IS NULL").join(F.broadcast(doubtful), "id", "inner")
    strangers = strangers.where("NOT coalesce(created_at = cut_time, false)")
    place = ("id", "cut_source AS source", "cut_position AS position")
    return pairs.selectExpr(*place).union(strangers.selectExpr(*place))


def _pairs(starts: DataFrame, others: DataFrame, *columns: str) -> DataFrame:
    """The rows of `others` that go on where an open-ended row of `starts` stops, beside that row."""
    named = (f"{name} AS cut_{name}" for name in ("source", "text", "edited_at", *columns))
    cuts = F.broadcast(starts.where(IS_OPEN).selectExpr("id", *named))
    # With the same text, the cut may be in another cell. Only the same file can show that.
    goes_on = "startswith(text, cut_text) AND (text != cut_text OR source = cut_source)"
    is_no_edit = "cut_edited_at IS NULL OR cut_edited_at <= edited_at"
    return others.join(cuts, "id", "inner").where(goes_on).where(is_no_edit)
