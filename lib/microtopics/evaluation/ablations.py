"""The configured model, with one thing changed at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.enrichment.settings import EnrichmentSettings
from microtopics.model.settings import EntityType, ModelSettings

_PRESENCE = {
    "pages": "size(page_terms) > 0",
    "hashtags": "size(hashtag_terms) > 0",
    "time": "day IS NOT NULL",
    "author": "author IS NOT NULL",
    "threads": "in_thread",
    "cleaning": "NOT kept",
    **{kind: f"array_contains(entities.type, '{kind}')" for kind in get_args(EntityType)},
}
_UNTHREADED = {"in_thread": "false", "kept": "true", "thread_id": "id"}


class Ablation(NamedTuple):
    name: str
    model: Mapping[str, Any] = {}
    enrichment: Mapping[str, Any] = {}
    columns: Mapping[str, str] = {}  # of the enriched posts, as SQL


def facets_in(enriched: DataFrame) -> set[str]:
    """What these posts have that an ablation could take away."""
    found = enriched.agg(*(F.bool_or(F.expr(test)).alias(name) for name, test in _PRESENCE.items()))
    return {name for name, present in found.collect()[0].asDict().items() if present}


def ablations(
    present: set[str], model: ModelSettings, enrichment: EnrichmentSettings, counts: Sequence[int]
) -> Iterator[Ablation]:
    yield Ablation("as configured")
    if "meaning" in present:
        yield Ablation("no meaning", {"encoder": "none"})
    if model.earn_weights:
        yield Ablation("facets at fixed weights", {"earn_weights": False})
    if model.weigh_terms:
        yield Ablation("terms weighed alike", {"weigh_terms": False})
    if model.start != "random":
        yield Ablation("random start", {"start": "random"})
    if "pages" in present and model.auxiliary:
        yield Ablation("no page terms", {"auxiliary": False})
        for count in (count for count in counts if count != enrichment.page_terms):
            yield Ablation(f"{count} page terms", enrichment={"page_terms": count})
    if "hashtags" in present:
        yield from _hashtag_ablations("time" in present, model, enrichment, counts)
    for kind in (kind for kind in model.entity_types if kind in present):
        others = tuple(other for other in model.entity_types if other != kind)
        yield Ablation(f"no {kind} entities", {"entity_types": others})
    if "author" in present and model.author:
        yield Ablation("no author", {"author": False})
    if "time" in present and model.time != "none":
        yield Ablation("no time facet", {"time": "none"})
        if model.time != "beta":
            yield Ablation("time as a Beta", {"time": "beta"})
    if "cleaning" in present:
        yield Ablation("threads not cleaned", columns={"kept": "true"})
    if "threads" in present:
        yield Ablation("no threads", columns=_UNTHREADED)


def _hashtag_ablations(
    timed: bool, model: ModelSettings, enrichment: EnrichmentSettings, counts: Sequence[int]
) -> Iterator[Ablation]:
    used = {"hashtag_weight": model.hashtag_weight or "auto"}
    if model.hashtag_weight:
        yield Ablation("no hashtag terms", {"hashtag_weight": 0})
    else:
        yield Ablation(f"{enrichment.hashtag_terms} hashtag terms", used)
    for count in (count for count in counts if count != enrichment.hashtag_terms):
        yield Ablation(f"{count} hashtag terms", used, {"hashtag_terms": count})
    if timed:
        name = "time-blind" if enrichment.time_sensitive else "time-sensitive"
        yield Ablation(f"{name} hashtag terms", used, {"time_sensitive": not enrichment.time_sensitive})
