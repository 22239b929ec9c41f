"""Finds the posts of erased authors. An author's tombstone has a hash of a handle or an account's id as its `id`."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.engine.frames import Hold
from microtopics.ingest.reader import united

AUTHOR = "author"
"""The `reason` of an author's tombstone."""


def _key(name: str, mark: str = "") -> str:
    return f"concat('{AUTHOR}:', sha2(concat('{mark}', lower(regexp_replace(trim({name}), '^@', ''))), 256))"


def _bare_key(handle: str) -> str:
    """A handle can pass to another account, so one that was only inferred matches only posts without an account."""
    return _key(handle, "bare ")


def _keys(handle: str, account: str) -> str:
    return f"{_key(handle)}, IF({account} IS NULL, {_bare_key(handle)}, {_key(account)})"


def _part(column: str, pattern: str) -> str:
    return f"nullif(regexp_extract({column}, '{pattern}', 1), '')"


_DID = "at://([^/]+)/"  # The id of a Bluesky post names its account.
_NAMES = (
    "id",
    "source",
    "created_at",
    "author",
    "open_end",
    f"coalesce({_part('id', _DID)}, author_id) AS account",
    f"{_part('text', '^RT @([A-Za-z0-9_]+):')} AS original_author",
    f"coalesce({_part('repost_of', _DID)}, repost_author) AS original_account",
)
_OWN_KEYS, _ORIGINAL_KEYS = _keys("author", "account"), _keys("original_author", "original_account")


class Erasure(NamedTuple):
    posts: DataFrame
    """`id` and `source`: the posts by erased authors, and the reposts of their posts."""
    tombstones: DataFrame
    """The authors' tombstones that are new, or that reach further than the stored ones."""
    size: int
    """The number of those tombstones."""


def erase(
    events: DataFrame | None, read: DataFrame, stored: DataFrame | None, buried: DataFrame, hold: Hold
) -> Erasure:
    """`events` are the records that erase an author, and `buried` the stored tombstones of authors."""
    buried, posts = buried.select("id", "source", "until"), read.selectExpr(*_NAMES)
    with_stored = posts if stored is None else posts.union(stored.selectExpr(*_NAMES))
    if events is None:
        named = _other_names(posts, buried)
    else:
        named = events.selectExpr(f"{_key('author')} AS id", "source", "created_at AS until")
        named = named.union(_other_names(with_stored, named.union(buried)))
    fresh = hold(_not_covered(named, buried))
    size = fresh.count()
    found = _matches(with_stored if size else posts, f"{_OWN_KEYS}, {_ORIGINAL_KEYS}", united([buried, fresh]))
    erased = found.where("coalesce(created_at <= until, true)").select("id", "source")
    return Erasure(hold(erased), fresh.withColumn("reason", F.lit(AUTHOR)), size)


def _matches(posts: DataFrame, keys: str, tombstones: DataFrame) -> DataFrame:
    keyed = posts.drop("source").withColumn("key", F.explode(F.expr(f"array({keys})")))
    return keyed.join(tombstones.withColumnRenamed("id", "key"), "key", "inner")


def _other_names(posts: DataFrame, tombstones: DataFrame) -> DataFrame:
    """An event names an account and a user a handle, while an export may have either. Some posts have both."""
    found = _matches(posts.where("author != account AND open_end IS NULL"), _OWN_KEYS, tombstones)
    return found.selectExpr(f"explode(array({_key('account')}, {_bare_key('author')})) AS id", "source", "until")


def _not_covered(named: DataFrame, buried: DataFrame) -> DataFrame:
    until = F.expr("IF(count(until) = count(*), max(until), NULL) AS until")
    furthest = named.groupBy("id").agg(F.min("source").alias("source"), until)
    known = buried.selectExpr("id", "until AS known_until", "true AS is_known")
    reaches_further = "known_until IS NOT NULL AND coalesce(until > known_until, true)"
    return furthest.join(known, "id", "left").where(f"is_known IS NULL OR {reaches_further}").select(*named.columns)
