"""What a run did, in a few plain lines."""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from microtopics.ingest.survey import UNKNOWN_VISIBILITY
from microtopics.model import facets
from microtopics.model.catalogue import FACETS
from microtopics.model.topic_model import TopicModel
from microtopics.store.runs import Run

_FATES = {
    "posts": "new posts",
    "duplicates": "duplicates",
    "edits": "earlier versions of edited posts",
    "deleted": "deleted posts",
    "deletions": "deletions",
    "private": "private posts left out",
    "other_events": "other events",
    "rejects": "rejected",
}
_ENGINES = {"embedded": "the embedded engine", "spark": "Apache Spark"}


def reading_lines(counts: Mapping[str, int], timezone: str) -> list[str]:
    counted = Counter(counts)
    if not counted["records"] and not counted["removed"]:
        return []
    fates = [f"{counted[key]:,} {name}" for key, name in _FATES.items() if counted[key] or key in ("posts", "rejects")]
    lines = [f"Read {counted['records']:,} records: {', '.join(fates)}."]
    if counted["removed"]:
        lines.append(f"{counted['removed']:,} stored posts were deleted or replaced by an edit.")
    if counted[UNKNOWN_VISIBILITY]:
        values = sorted(key.partition(":")[2] for key in counted if key.startswith(f"{UNKNOWN_VISIBILITY}:"))
        examples = f", such as {', '.join(map(repr, values))}" if values else ""
        lines.append(f"{counted[UNKNOWN_VISIBILITY]:,} posts count as private for an unknown visibility{examples}.")
    if counted["zoneless_times"]:
        lines.append(f"{counted['zoneless_times']:,} times named no zone and were read as {timezone} (--timezone).")
    if counted["unreadable_times"]:
        lines.append(f"{counted['unreadable_times']:,} posts had an unreadable time and were kept without one.")
    return lines


def summary(run: Run) -> list[str]:
    counts, notes = Counter(run.counts), run.state["notes"]
    lines = reading_lines(counts, run.settings["input"]["timezone"])
    if "deleted_outside" in counts:
        deleted, changed = counts["deleted_outside"], counts["changed_outside"]
        lines = [f"The tables follow outside changes: {deleted:,} posts deleted, and {changed:,} changed or added."]
    if counts["rejects"]:
        lines.append("The table rejects has each rejected record and the reason.")
    lines += [f"The input {name} is gone; its posts stay in the store." for name in notes.get("missing", [])]
    if counts["pages"]:
        lines.append(f"Linked pages: {counts['pages']:,} taken in, {counts['failed_pages']:,} of them without text.")
    lines.append(_entities(run))
    lines += _facets(**notes["facets"]) if notes.get("facets") else []
    new_topics = f" ({counts['new_topics']} new)" if counts["new_topics"] else ""
    lines.append(
        f"The store has {counts['stored_posts']:,} posts in {counts['topics']} topics{new_topics}; "
        f"{counts['unassigned']:,} posts have no topic, and {counts['misfits']:,} fit no topic well."
    )
    slow = ", ".join(
        f"{stage} {seconds:.1f}" for stage, seconds in run.seconds.items() if seconds >= 0.5 and stage != "total"
    )
    lines.append(f"Run {run.run} took {run.seconds['total']:.1f} s on {_ENGINES[notes['engine']]}.")
    return [*lines, f"Seconds per stage, some side by side: {slow}."] if slow else lines


def describe_facets(model: TopicModel) -> dict[str, Any]:
    """Each facet's weight, with the mean of time's scales; and where meaning comes from."""
    by_name: dict[str, list[float]] = {}
    used = model.weights.keys() & {*facets.spans(model.vocabulary), facets.CHATTER}
    for letter, facet in FACETS.items():
        if letter in used:
            by_name.setdefault(facet.name, []).append(model.weights[letter])
    weights = {name: round(fmean(values), 2) for name, values in by_name.items()}
    return {"weights": weights, "encoder": model.space and model.space.encoder}


def _facets(weights: Mapping[str, float], encoder: str | None) -> list[str]:
    source = "none" if encoder is None else encoder or "the input's own vectors"
    listed = ", ".join(f"{name} {weight:g}" for name, weight in weights.items())
    return [f"Encoder: {source}.", *[f"Facet weights: {listed}."] * bool(listed)]


def _entities(run: Run) -> str:
    if tagged := run.state["notes"].get("entities"):
        return f"Entities: {tagged}"
    if "post_entities" in run.state["filled"]:
        return "Entities: from the input's own columns and annotations."
    return "Entities: none, so those facets are empty. Add --ner, or columns persons, organizations, locations."
