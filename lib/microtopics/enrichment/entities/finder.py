"""The entities of posts and pages: by the model within its budget, and by the names it taught beyond that."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold
from microtopics.enrichment.entities.checks import check_ner_session
from microtopics.enrichment.entities.jvm import spark_nlp
from microtopics.enrichment.entities.models import DEFAULT_MODEL, prepare_model
from microtopics.enrichment.entities.settings import EntitySettings
from microtopics.enrichment.entities.tagger import Chunk, Tagger, read_chunks
from microtopics.progress import Progress, silent
from microtopics.text.matcher import bare
from microtopics.text.names import PERSON, Name, NameFinder, Tags, Tally, consistent_uses, learn_names, trimmed
from microtopics.text.passages import LONGEST_PASSAGE, passages
from microtopics.text.sample import choose_sample

MOST_NAMES = 300_000
_POOL_CHARACTERS = 30_000_000  # the sample is chosen from this much text, on the driver
_LOTS = 1 << 30
_TALLIES = "spelling string, type string, entity string, tagged long, seen long"


class Found(NamedTuple):
    post_entities: DataFrame
    """id, type, entity"""
    page_entities: DataFrame
    """PAGE_ENTITIES"""
    names: DataFrame
    """ENTITY_NAMES: those known before and those learned now."""
    summary: str


class _Knowledge(NamedTuple):
    tallies: Sequence[Tally]
    tags: Tags
    more_tags: DataFrame | None = None
    """TAGGED, for the passages outside `tags`."""


def find_entities(
    posts: DataFrame,
    pages: DataFrame,
    settings: EntitySettings,
    hold: Hold,
    known: DataFrame | None = None,
    progress: Progress = silent,
) -> Found:
    """The model has done its work when this returns; the frames are lazy, and only match."""
    post_texts = posts.select("id", "text")
    page_texts = pages.select("url", F.concat_ws("\n", "title", "text").alias("text"))
    knowledge, summary = _Knowledge(_tallies(known), {}), "from your list of names."
    if settings.model:
        check_ner_session(posts.sparkSession, settings)
        texts = post_texts.select("text").union(page_texts.select("text")).where("text != ''").distinct()
        knowledge, summary = _tag(texts, knowledge.tallies, settings.model, settings, hold, progress)
    rows = pa.table({name: [getattr(tally, name) for tally in knowledge.tallies] for name in Tally._fields})
    return Found(
        post_entities=_entities(post_texts, knowledge, settings),
        page_entities=_entities(page_texts, knowledge, settings),
        names=schemas.conform(posts.sparkSession.createDataFrame(rows, _TALLIES), schemas.ENTITY_NAMES),
        summary=summary,
    )


def _tallies(known: DataFrame | None) -> list[Tally]:
    return [] if known is None else [Tally(**row) for row in known.select(*Tally._fields).toArrow().to_pylist()]


def _tag(
    texts: DataFrame, known: Sequence[Tally], name: str, settings: EntitySettings, hold: Hold, progress: Progress
) -> tuple[_Knowledge, str]:
    progress("choosing texts to tag", 0)
    pool, is_whole = _pool(texts, settings.budget)
    sample = choose_sample(pool, settings.budget)
    is_everything = is_whole and len(sample) == len(pool)
    shown = DEFAULT_MODEL if name == "default" else name
    if not sample:
        return _Knowledge(known, {}), f"there was no new text for {shown} to tag."
    model, more_tags = prepare_model(name), None
    progress("starting Spark NLP", 0)
    with spark_nlp(texts.sparkSession, model) as jvm:
        tagger = Tagger(jvm, model, settings)
        tags = {
            p: names_in(p, chunks, settings) for p, chunks in zip(sample, tagger.tag(sample, progress), strict=True)
        }
        if settings.tag_everything and not is_everything:
            done = texts.sparkSession.createDataFrame(pa.table({"passage": sample}))
            rest = passage_rows(texts).select("passage").distinct().join(done, "passage", "left_anti")
            more_tags = tagger.tag_frame(hold(rest), hold, progress)
    knowledge = _Knowledge(learn_names(tags, known)[:MOST_NAMES], tags, more_tags)
    if is_everything or settings.tag_everything:
        return knowledge, f"{shown} tagged every new text."
    learned = set(map(bare, consistent_uses(knowledge.tallies, settings.consistency)))
    return knowledge, (
        f"{shown} tagged a sample of {len(sample):,} passages, and its {len(learned):,} consistent names were "
        "matched in the rest (entities.tag_everything tags all)."
    )


def _pool(texts: DataFrame, budget: int) -> tuple[list[str], bool]:
    """The distinct passages of a bounded random part of the texts, and whether that part is the whole."""
    [(characters,)] = texts.select(F.sum(F.length("text"))).collect()
    share = max(_POOL_CHARACTERS, 2 * budget * LONGEST_PASSAGE) / (characters or 1)
    drawn = texts if share >= 1 else texts.where(F.pmod(F.xxhash64("text"), F.lit(_LOTS)) < share * _LOTS)
    return sorted(set(passage_rows(drawn).toArrow()["passage"].to_pylist())), share >= 1


def passage_rows(texts: DataFrame) -> DataFrame:
    """A row for each passage: the other columns, with `passage` in place of `text`."""

    def split(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            lists = pa.array([passages(text or "") for text in batch["text"].to_pylist()], pa.list_(pa.string()))
            yield batch.drop_columns("text").append_column("passages", lists)

    others = texts.drop("text")
    listed = texts.mapInArrow(split, schemas.struct(others.schema, passages=schemas.STRINGS))
    return listed.select(*others.columns, F.explode("passages").alias("passage"))


def _entities(texts: DataFrame, knowledge: _Knowledge, settings: EntitySettings) -> DataFrame:
    """From (key, text) to (key, type, entity)."""
    key, (tallies, tags, more_tags) = texts.columns[0], knowledge

    def find(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        finder = NameFinder(tallies, settings.names, settings.consistency)
        pair = pa.struct({"type": pa.string(), "entity": pa.string()})
        for batch in batches:
            more = batch["tagged"].flatten().to_pylist() if "tagged" in batch.schema.names else []
            read = {
                row["passage"]: names_in(row["passage"], read_chunks(row["chunks"]), settings) for row in more
            } | dict(tags)
            written = batch["text"].fill_null("").dictionary_encode()
            found = [finder.entities(text, read) for text in written.dictionary.to_pylist()]
            yield pa.record_batch({key: batch[key], "found": pa.array(found, pa.list_(pair)).take(written.indices)})

    if more_tags is not None:
        tagged = F.collect_list(F.struct("passage", "chunks")).alias("tagged")
        texts = texts.join(passage_rows(texts).join(more_tags, "passage").groupBy(key).agg(tagged), key, "left")
        texts = texts.withColumn("tagged", F.coalesce("tagged", F.array()))  # Spark is slow to send null lists
    schema = schemas.struct(texts.select(key).schema, found=schemas.ENTITIES)
    return texts.mapInArrow(find, schema).select(key, F.inline("found"))


def names_in(passage: str, chunks: Iterable[Chunk], settings: EntitySettings) -> list[Name]:
    names: list[Name] = []
    for chunk in chunks:
        kind, spelling = settings.type_of(chunk.label), trimmed(chunk.words)
        if not kind or not spelling or chunk.confidence < settings.confidence:
            continue
        # Models end a person at a hyphen.
        if names and kind == names[-1].type == PERSON and f"{names[-1].spelling}-{spelling}" in passage:
            spelling = f"{names.pop().spelling}-{spelling}"
        names.append(Name(kind, spelling))
    return names
