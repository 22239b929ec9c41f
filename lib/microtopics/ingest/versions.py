"""Decides which version of a post is kept when its id occurs more than once, or is deleted.

Each occurrence of an id is a claim: a narrow row, with a hash in place of the text. Its `role` is post (just read),
stored, deletion (just read), tombstone (a stored deletion) or lifted (a tombstone that lets its post return).
An ending is the reason why an id has no post any more.
"""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from microtopics import schemas
from microtopics.engine.frames import Hold
from microtopics.schemas import BOOLEAN, INT, LONG, STRING, TIME

# The endings. Of several, the first in the alphabet counts, so those that a post can return from come last.
DELETED = "deleted"
ERASED = "erased"  # with its author
PRIVATE = "private"
REPLACED = "replaced"
RESTRICTED = "restricted"  # private until the same source says otherwise
CUT = "unfinished"  # a row that was or may be cut short, which leaves no tombstone
VANISHED = "vanished"  # from every table that held it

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
    is_edit=BOOLEAN,  # It takes the stored post's place: its table's row has changed, or its file's row is whole now.
    is_cut=BOOLEAN,  # It is only the start of another claim.
    modified=LONG,
    position=LONG,
)
_VERSION = "struct(role, source, author, created_at, edited_at, global_id, digest, text_hash, is_edit)"
_PER_ID = "OVER (PARTITION BY id)"


def post_claims(posts: DataFrame, role: str) -> DataFrame:
    # The null adds nothing to the hash. Without it, Sail can fail on a file whose texts are all the same.
    narrow = posts.selectExpr(
        "*", f"'{role}' AS role", "xxhash64(text, nullif(id, id)) AS text_hash", "length(text) AS length"
    )
    return schemas.conform(narrow, CLAIMS)


def ending_claims(endings: DataFrame, role: str) -> DataFrame:
    """From rows of schemas.DELETIONS. `role` is an SQL expression."""
    return schemas.conform(endings.selectExpr("id", "source", "reason", f"{role} AS role"), CLAIMS)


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
            "max(role IN ('tombstone', 'lifted') AND reason = ending.reason) AS is_buried",
            "max(role = 'lifted') AS was_buried",
            "collect_set(text_hash) AS texts",
            f"min(IF(is_current AND NOT {_is_same_post(timezone)}, source, NULL)) AS rival",
        )
    )
    is_unchanged = "winner.digest <=> stored.digest"
    is_written = f"coalesce(ending IS NULL AND winner.role = 'post' AND NOT ({is_unchanged}), false)"
    earlier = "array_remove(array_union(texts, coalesce(stored.earlier_texts, array())), winner.text_hash)"
    # The id of a Bluesky post spells out its author, whose own tombstone keeps the post out.
    names_author = f"ending.reason = '{ERASED}' AND startswith(id, 'at://')"
    needs_none = f"coalesce(is_buried, false) AND stored IS NULL OR ending.reason = '{CUT}' OR {names_author}"
    return summed.selectExpr(
        "id",
        "winner.source AS source",
        "winner.digest AS digest",
        f"{is_written} AS is_written",
        f"IF(size({earlier}) > 0, array_sort({earlier}), NULL) AS earlier_texts",
        f"stored IS NOT NULL AND (ending IS NOT NULL OR {is_written}) AS is_removed",
        f"IF({needs_none}, NULL, ending) AS tombstone",
        "IF(ending IS NULL, rival, NULL) AS rival",
        "stored IS NOT NULL AS was_stored",
        "was_buried",
        f"IF(ending IS NULL, equal_copies - int({is_written}), 0) AS duplicates",
        f"CASE WHEN ending IS NULL THEN copies - equal_copies WHEN ending.reason = '{REPLACED}' THEN copies "
        "ELSE 0 END AS edits",
        f"IF(ending.reason != '{REPLACED}', copies, 0) AS deleted",
    )


def judge_many(claims: DataFrame, timezone: str, hold: Hold) -> DataFrame:
    """`judge`, for a large source that is read again. A count shows the rows that only repeat a stored post."""
    claims = hold(claims)
    is_repeat = "count(*) = 2 AND count_if(role = 'post') = 1 AND count_if(role = 'stored') = 1"
    counted = hold(
        claims.groupBy("id").agg(
            F.expr(f"{is_repeat} AND min(digest) <=> max(digest) AND count(digest) = 2 AS repeats")
        )
    )
    judged = judge(claims.join(counted.where("NOT repeats"), "id", "left_semi"), timezone)
    facts = ["false AS is_written", "false AS is_removed", "true AS was_stored", "false AS was_buried"]
    repeats = counted.where("repeats").selectExpr("id", *facts, "1L AS duplicates", "0L AS edits", "0L AS deleted")
    return judged.unionByName(repeats, allowMissingColumns=True)


def columns(*expressions: str) -> list[Column]:
    return [F.expr(expression) for expression in expressions]


def _with_history(claims: DataFrame) -> DataFrame:
    """Add to each claim its id's stored post and ending, and drop the ids that need no decision."""
    stored = "struct(digest, text_hash, earlier_texts)"
    return claims.selectExpr(
        "*",
        f"count(*) {_PER_ID} AS claims",
        f"max(IF(role = 'stored', {stored}, NULL)) {_PER_ID} AS stored",
        f"min(IF(role IN ('deletion', 'tombstone'), struct(reason, source), NULL)) {_PER_ID} AS ending",
        f"max(is_edit <=> true AND is_cut IS NULL) {_PER_ID} AS has_edit",
    ).where("claims > 1 OR role = 'deletion'")


def _with_winner(claims: DataFrame) -> DataFrame:
    """Add each id's winning version: the latest edit, then a platform's longest text, then the one read last.

    `novelty` ranks, from low to high: a text that the store has replaced, a copy of the stored text, the stored post,
    a new text, and a claim that `is_edit`.
    """
    is_outdated = "role = 'post' AND is_edit IS NULL AND array_contains(stored.earlier_texts, text_hash) <=> true"
    is_overtaken = "has_edit AND is_edit IS NULL AND text_hash <=> stored.text_hash"
    is_version = f"role IN ('post', 'stored') AND is_cut IS NULL AND NOT ({is_overtaken})"
    marked = claims.selectExpr(
        "*",
        f"{is_version} AS is_version",
        f"({is_version}) AND NOT ({is_outdated}) AS is_current",
        f"CASE WHEN {is_outdated} THEN 0 WHEN is_edit THEN 4 WHEN role = 'stored' THEN 2 "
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
    same_row = "digest = winner.digest"  # A user may have redacted the stored post since it was read.
    both_edits = "is_edit AND winner.is_edit AND source != winner.source"
    return (
        f"(coalesce(global_id AND winner.global_id OR {both_edits} OR {same_row}, false) "
        f"OR {same_text} AND {same_moment} OR {same_author} AND ({same_text} OR {same_moment} OR {dated_edit}))"
    )
