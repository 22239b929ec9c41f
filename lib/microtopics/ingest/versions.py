"""Decides which version of a post is kept when its id occurs more than once, or is deleted.

Each occurrence of an id is a claim: a narrow row, with a hash in place of the text. Its `role` is post (just read),
stored, deletion (just read) or tombstone (a stored deletion). An ending is the reason why an id has no post any more.
"""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from microtopics import schemas
from microtopics.schemas import BOOLEAN, INT, LONG, STRING, TIME

DELETED, ERASED, REPLACED, VANISHED = "deleted", "erased", "replaced", "vanished"

CLAIMS = schemas.struct(
    id=STRING,
    role=STRING,
    source=STRING,
    reason=STRING,
    author=STRING,
    created_at=TIME,
    edited_at=TIME,
    global_id=BOOLEAN,
    digest=LONG,
    text_hash=LONG,
    length=INT,
    earlier_texts=ArrayType(LONG),
    from_table=BOOLEAN,  # For a stored post, this means that its table has been read again.
    modified=LONG,
    position=LONG,
)
_VERSION = "struct(role, source, author, created_at, edited_at, global_id, digest, text_hash)"
_PER_ID = "OVER (PARTITION BY id)"


def post_claims(posts: DataFrame, role: str) -> DataFrame:
    # The null adds nothing to the hash. Without it, Sail can fail on a file whose texts are all the same.
    narrow = posts.selectExpr(
        "*", f"'{role}' AS role", "xxhash64(text, nullif(id, id)) AS text_hash", "length(text) AS length"
    )
    return schemas.conform(narrow, CLAIMS)


def ending_claims(endings: DataFrame, role: str) -> DataFrame:
    """From rows of schemas.DELETIONS."""
    return schemas.conform(endings.selectExpr("id", "source", "reason", f"'{role}' AS role"), CLAIMS)


def judge(claims: DataFrame, timezone: str) -> DataFrame:
    """One row for each id that has several claims or an ending: what to write and remove, and how to count it."""
    versions = _with_winner(_with_history(claims))
    is_read = "role = 'post'"
    summed = versions.groupBy("id").agg(
        *columns(
            "first(winner) AS winner",
            "first(stored) AS stored",
            "first(ending) AS ending",
            f"count_if({is_read}) AS copies",
            f"count_if({is_read} AND text_hash = winner.text_hash) AS equal_copies",
            "max(role = 'tombstone' AND reason = ending.reason) AS is_buried",
            "collect_set(text_hash) AS texts",
            f"min(IF(is_current AND NOT {_is_same_post(timezone)}, source, NULL)) AS rival",
        )
    )
    is_unchanged = "winner.digest <=> stored.digest AND winner.source <=> stored.source"
    is_written = f"coalesce(ending IS NULL AND winner.role = 'post' AND NOT ({is_unchanged}), false)"
    earlier = "array_remove(array_union(texts, coalesce(stored.earlier_texts, array())), winner.text_hash)"
    # The id of a Bluesky post spells out its author, whose own tombstone keeps the post out.
    names_author = f"ending.reason = '{ERASED}' AND startswith(id, 'at://')"
    return summed.selectExpr(
        "id",
        "winner.source AS source",
        "winner.digest AS digest",
        f"{is_written} AS is_written",
        f"IF(size({earlier}) > 0, array_sort({earlier}), NULL) AS earlier_texts",
        f"stored IS NOT NULL AND (ending IS NOT NULL OR {is_written}) AS is_removed",
        f"IF(coalesce(is_buried, false) OR {names_author}, NULL, ending) AS tombstone",
        "IF(ending IS NULL, rival, NULL) AS rival",
        "stored IS NOT NULL AS was_stored",
        f"IF(ending IS NULL, equal_copies - int({is_written}), 0) AS duplicates",
        f"CASE WHEN ending IS NULL THEN copies - equal_copies WHEN ending.reason = '{REPLACED}' THEN copies "
        "ELSE 0 END AS edits",
        f"IF(ending.reason != '{REPLACED}', copies, 0) AS deleted",
    )


def columns(*expressions: str) -> list[Column]:
    return [F.expr(expression) for expression in expressions]


def _with_history(claims: DataFrame) -> DataFrame:
    """Add to each claim its id's stored post and ending, and drop the ids that need no decision."""
    stored = "struct(source, digest, text_hash, earlier_texts, from_table)"
    is_final = f"role = 'deletion' OR role = 'tombstone' AND reason != '{VANISHED}'"
    seen = claims.selectExpr(
        "*",
        f"count(*) {_PER_ID} AS claims",
        f"max(IF(role = 'stored', {stored}, NULL)) {_PER_ID} AS stored",
        f"min(IF({is_final}, struct(reason, source), NULL)) {_PER_ID} AS final",
        f"min(IF(reason = '{VANISHED}', struct(reason, source), NULL)) {_PER_ID} AS vanished",
        f"max(role = 'post' AND from_table <=> true) {_PER_ID} AS in_table",
    ).where("claims > 1 OR role = 'deletion' OR role = 'stored' AND from_table")
    # A post that vanished from its table returns if a table has it again, but not if an old export does.
    return seen.selectExpr(
        "*",
        "CASE WHEN final IS NOT NULL THEN final WHEN in_table THEN NULL "
        f"WHEN stored.from_table THEN named_struct('reason', '{VANISHED}', 'source', stored.source) "
        "WHEN stored IS NULL THEN vanished END AS ending",
    )


def _with_winner(claims: DataFrame) -> DataFrame:
    """Add each id's winning version: the latest edit, then a platform's longest text, then the one read last.

    `novelty` ranks, from low to high: a text that the store has replaced, a copy of the stored text, the stored post,
    a new text, and the current row of the table that the stored post came from.
    """
    owns_row = "role = 'post' AND from_table <=> true AND source <=> stored.source"
    is_outdated = f"role = 'post' AND NOT ({owns_row}) AND array_contains(stored.earlier_texts, text_hash) <=> true"
    is_version = "role = 'post' OR role = 'stored' AND NOT from_table"
    marked = claims.selectExpr(
        "*",
        f"{is_version} AS is_version",
        f"({is_version}) AND NOT ({is_outdated}) AS is_current",
        f"CASE WHEN {is_outdated} THEN 0 WHEN {owns_row} THEN 4 WHEN role = 'stored' THEN 2 "
        "WHEN text_hash <=> stored.text_hash THEN 1 ELSE 3 END AS novelty",
        "max(struct(modified, source, position)) OVER (PARTITION BY id, text_hash) AS last_seen",
    )
    order = (
        "is_version DESC, edited_at DESC NULLS LAST, novelty = 0, IF(global_id, length, 0) DESC, novelty DESC, "
        "last_seen DESC, length DESC, text_hash, author IS NULL, created_at IS NULL, source, digest"
    )
    return marked.selectExpr("*", f"first({_VERSION}) OVER (PARTITION BY id ORDER BY {order}) AS winner")


def _is_same_post(timezone: str) -> str:
    """Whether a claim and the winner are versions of one post, and not two posts that share a number."""
    same_text = "text_hash = winner.text_hash"
    same_author = "coalesce(author = winner.author, true)"
    # Many posts share a bare date, so only a time of day tells that two rows are one post.
    has_clock = f"pmod(unix_seconds(from_utc_timestamp(created_at, '{timezone}')), 86400) != 0"
    same_moment = f"coalesce(created_at = winner.created_at AND {has_clock}, false)"
    dated_edit = "NOT edited_at <=> winner.edited_at AND created_at <=> winner.created_at"
    return (
        f"(coalesce(global_id AND winner.global_id, false) OR {same_text} AND {same_moment} "
        f"OR {same_author} AND ({same_text} OR {same_moment} OR {dated_edit}))"
    )
