"""How sources were read, as plain records and in words. The summary of a run and `inspect` both give it."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from microtopics.ingest.columns import SHOWN_COLUMNS, listed
from microtopics.ingest.nesting import dotted
from microtopics.ingest.settings import Role
from microtopics.ingest.source import Source

Note = dict[str, Any]
_REPAIRS = {
    "bytes": "printed bytes become text",
    "tokens": "lists of tokens become text",
    "html": "HTML becomes text",
    "serial_dates": "times are a spreadsheet's day numbers",
    "dmy": "dates have the day first",
    "mdy": "dates have the month first",
    "utc": "times without a zone are in UTC",
    "fullnames": "ids get Reddit's t1_ or t3_",
    "bare_parents": "parents lose Reddit's t1_ or t3_",
    "parents_in_ids": "a reply's parent is the start of its id",
}
_MOST_NOTES = 5  # More would bury the rest of a summary.


def notes_on(sources: Sequence[Source]) -> dict[int, Note]:
    """A note for each set of sources that are read alike, by the place of the first of them, which it names."""
    alike: dict[str, list[int]] = {}
    for at, source in enumerate(sources):
        alike.setdefault(repr(_note(source)), []).append(at)
    return {
        first: {"source": sources[first].name, "sources": 1 + len(others), **_note(sources[first])}
        for first, *others in alike.values()
    }


def _note(source: Source) -> Note:
    reading = source.reading
    used = {path[0] for path in source.fields.values()} if reading.columns else set(reading.header)
    form = [source.container, source.format if source.format != "plain" else ""]
    form += [*(f"sheet {sheet}" for sheet in source.sheets), "no header" * source.is_headless]
    return {
        "form": [*filter(None, form), *(f"posts in {dotted(path)}" for path in reading.lists)],
        "columns": {role: dotted(path) for role in get_args(Role) if (path := reading.columns.get(role))},
        "has_ids": source.has_ids,
        "kept": list(source.kept),
        "unused": [name for name in reading.header if name and name not in used],
        "repairs": list(reading.repairs),
    }


def note_lines(notes: Sequence[Note], most_columns: int = SHOWN_COLUMNS) -> list[str]:
    lines = []
    for note in notes[:_MOST_NOTES]:
        others = f" and {note['sources'] - 1:,} more" if note["sources"] > 1 else ""
        lines.append(f"{note['source']}{others}" + (f" ({', '.join(note['form'])})" if note["form"] else ""))
        roles = (role if role == name else f"{role} from {name!r}" for role, name in note["columns"].items())
        remarks = [_REPAIRS[repair] for repair in note["repairs"] if repair in _REPAIRS]
        parts = {
            "Columns": ", ".join(roles),
            "Changes": "; ".join(remarks + ["ids are made from the content"] * (not note["has_ids"])),
            "Kept": listed(note["kept"], most_columns),
            "Left out (--keep stores them)": listed(note["unused"], most_columns),
        }
        lines += [f"  {label}: {said}." for label, said in parts.items() if said]
    if rest := sum(note["sources"] for note in notes[_MOST_NOTES:]):
        lines.append(f"{rest:,} more sources were read in other ways, which microtopics inspect shows.")
    return lines


def coverage_line(posts: str, counts: Mapping[str, int]) -> str:
    """`posts` says which posts were counted."""
    parents = f"{counts['with_parent']:,} a parent"
    parents += f" ({counts['with_found_parent']:,} of those among the posts)" if counts["with_parent"] else ""
    return (
        f"Of {posts}, {counts['with_time']:,} have a time, {counts['with_author']:,} an author, {parents}, "
        f"and {counts['with_links']:,} links."
    )
