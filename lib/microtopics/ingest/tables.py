"""Tables in the plain form whose columns have the right types. They never leave the JVM.

This is the fast twin of plain.py and checking.py, and a test holds the two to the same result.
"""

from collections.abc import Mapping

from pyspark.sql import DataFrame

from microtopics.ingest import ids, records
from microtopics.ingest.plain import ENTITY_COLUMNS
from microtopics.ingest.settings import InputSettings, Role
from microtopics.ingest.times import FIRST_YEAR, LAST_YEAR

_ID_COLUMNS: dict[Role, str] = {
    "id": "id",
    "author": "author",
    "parent_id": "parent_id",
    "thread_id": "conversation_id",
    "repost_of": "repost_of",
}
_TIMES = ("timestamp", "timestamp_ntz", "date")
_TYPES: dict[Role, tuple[str, ...]] = {
    **dict.fromkeys(_ID_COLUMNS, ("string", "int", "bigint")),
    **dict.fromkeys(ENTITY_COLUMNS, ("array<string>",)),
    "urls": ("array<string>",),
    "vector": ("array<float>", "array<double>", "array<int>", "array<bigint>"),
    "created_at": _TIMES,
    "edited_at": _TIMES,
}
_EMPTY_TYPES = ("void", "array<void>")
# Spark sorts NaN above infinity, and `array_contains` is null where an item is. `exists` would not be compiled.
_IS_BAD_VECTOR = (
    "size(vector) > 0 AND (array_max(vector) >= float('inf') OR array_contains(vector, float('-inf')) IS NOT false)"
)


def usable(types: Mapping[Role, str]) -> dict[Role, str]:
    """Without the optional columns that hold nothing but nulls."""
    return {role: kind for role, kind in types.items() if kind not in _EMPTY_TYPES or role in ("id", "text")}


def is_typed(types: Mapping[Role, str]) -> bool:
    return all(kind in _TYPES.get(role, ("string",)) for role, kind in types.items())


def typed_records(rows: DataFrame, types: Mapping[Role, str], settings: InputSettings, quote_text: bool) -> DataFrame:
    """`rows` has a column named after each role in `types`, and `source`, `modified` and `position`."""
    id_roles = [role for role in _ID_COLUMNS if role in types]
    quoted = [role for role in types if quote_text or role not in records.OWN_WORDS]
    cleaned = rows.selectExpr(
        "source",
        "modified",
        "position",
        "text",
        *(f"{_id(role, types[role])} AS {_ID_COLUMNS[role]}" for role in id_roles),
        *_times(types, settings.timezone),
        *_lists(types),
        *["CAST(vector AS array<float>) AS vector"] * ("vector" in types),
        f"nullif({_trimmed('language') if 'language' in types else 'NULL'}, '') AS language",
        f"{_is_private(types, settings)} AS is_private",
        f"{_rounded([role for role in id_roles if types[role] == 'string'])} AS rounded",
        f"to_json(struct({', '.join(quoted) or 'source'})) AS row",
    )
    fault = (
        f"CASE WHEN {'id IS NULL' if 'id' in types else 'false'} THEN '{records.NO_ID}' "
        f"WHEN text IS NULL AND size(urls) = 0 THEN '{records.NO_TEXT}' "
        f"WHEN octet_length(text) > {settings.max_text_length} AND length(text) > {settings.max_text_length} "
        f"THEN '{records.LONG_TEXT}' "
        f"WHEN {_IS_BAD_VECTOR if 'vector' in types else 'false'} THEN '{records.BAD_VECTOR}' END"
    )
    before, after = map(literal, ids.ROUNDED_ID.split("{}"))
    return cleaned.selectExpr(
        "* EXCEPT (text, written_time)",
        "coalesce(text, '') AS text",
        f"CASE WHEN is_private THEN '{records.PRIVATE}' WHEN rounded IS NOT NULL THEN '{records.REFUSAL}' "
        f"WHEN {fault} IS NOT NULL THEN '{records.REJECT}' ELSE '{records.POST}' END AS kind",
        f"coalesce(concat({before}, rounded, {after}), {fault}, written_time) AS reason",
        f"CASE WHEN {fault} IS NOT NULL THEN concat('a row: ', left(row, {records.EXCERPT_LENGTH})) END AS record",
    )


def literal(text: str) -> str:
    """Any text as a SQL constant, whatever the session's rules for escapes."""
    return f"CAST(X'{text.encode().hex()}' AS STRING)"


def _trimmed(column: str) -> str:
    return f"btrim({column}, {literal(ids.PADDING)})"


def _id(column: str, kind: str) -> str:
    if kind != "string":
        return f"CAST(nullif({column}, -1) AS STRING)"
    nulls = ", ".join(map(literal, ids.NULLS))
    text = _trimmed(column)
    whole = f"regexp_replace({text}, {literal(ids.WHOLE_FLOAT)}, '$1')"
    return f"CASE WHEN {text} IN ({nulls}) THEN NULL WHEN contains({column}, '.0') THEN {whole} ELSE {text} END"


def _rounded(columns: list[Role]) -> str:
    # The cheap test first: few ids have any of these marks.
    tests = [
        f"WHEN ({' OR '.join(f'contains({column}, {mark!r})' for mark in '.,+')}) "
        f"AND {_trimmed(column)} RLIKE {literal(ids.ROUNDED)} THEN {_trimmed(column)}"
        for column in columns
    ]
    return f"CASE {' '.join(tests)} END" if tests else "CAST(NULL AS STRING)"


def _times(types: Mapping[Role, str], zone: str) -> list[str]:
    edited = [f"{_time('edited_at', types['edited_at'], zone)} AS edited_at"] if "edited_at" in types else []
    if "created_at" not in types:
        return [*edited, "CAST(NULL AS STRING) AS written_time"]
    time = _time("created_at", types["created_at"], zone)
    is_unreadable = f"created_at IS NOT NULL AND {time} IS NULL"
    is_zoneless = "false" if types["created_at"] == "timestamp" else "created_at IS NOT NULL"
    return [
        *edited,
        f"{time} AS created_at",
        f"CASE WHEN {is_unreadable} THEN CAST(created_at AS STRING) END AS written_time",
        f"CASE WHEN {is_unreadable} THEN '{records.UNREADABLE}' "
        f"WHEN {is_zoneless} THEN '{records.ZONELESS}' END AS time_note",
    ]


def _time(column: str, kind: str, zone: str) -> str:
    if kind == "timestamp":
        return (
            f"CASE WHEN {column} >= TIMESTAMP_LTZ'{FIRST_YEAR}-01-01 00:00:00Z' "
            f"AND {column} < TIMESTAMP_LTZ'{LAST_YEAR + 1}-01-01 00:00:00Z' THEN {column} END"
        )
    # By way of the epoch, since a cast would follow the session's time zone.
    in_utc = f"convert_timezone({literal(zone)}, 'UTC', CAST({column} AS TIMESTAMP_NTZ))"
    micros = f"timestampdiff(MICROSECOND, TIMESTAMP_NTZ'1970-01-01 00:00:00', {in_utc})"
    return f"CASE WHEN year({column}) BETWEEN {FIRST_YEAR} AND {LAST_YEAR} THEN timestamp_micros({micros}) END"


def _lists(types: Mapping[Role, str]) -> list[str]:
    def items(column: Role) -> str:
        trimmed = f"transform(coalesce({column}, array()), item -> {_trimmed('item')})"
        return f"array_distinct(filter({trimmed}, item -> item != ''))"

    entities = [
        f"transform({items(role)}, name -> named_struct('type', '{kind}', 'entity', name))"
        for role, kind in ENTITY_COLUMNS.items()
        if role in types
    ]
    return [
        f"{items('urls') if 'urls' in types else 'array()'} AS urls",
        f"concat({', '.join(entities) or 'array()'}) AS entities",
        *(f"array() AS {column}" for column in ("short_urls", "cards", "replaces")),
        "false AS global_id",
    ]


def _is_private(types: Mapping[Role, str], settings: InputSettings) -> str:
    if settings.include_private or "visibility" not in types:
        return "false"
    return f"coalesce(lower({_trimmed('visibility')}) IN {records.PRIVATE_VISIBILITIES}, false)"
