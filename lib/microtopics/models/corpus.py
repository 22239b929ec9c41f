"""Documents on Spark, packed once into sparse blocks that every round reads."""

from collections.abc import Iterable, Iterator
from functools import cache, reduce

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics.groups import whole_groups
from microtopics.inference import facets
from microtopics.inference.documents import Documents, pack
from microtopics.inference.local_step import LocalStep, Statistics
from microtopics.inference.settings import ModelSettings
from microtopics.inference.vocabulary import Survey
from microtopics.models.batches import DOCUMENT, OWN_COLUMNS, joined, side_by_side
from microtopics.models.shipping import ship
from microtopics.session import Hold, parallelism

Batches = Iterable[pa.RecordBatch]

_POSTS_PER_BLOCK = 50_000
_FAN_IN = 8  # the most statistics that the driver, or one task, adds up
_MOST_TIME_KEYS = 50_000  # they do not count against the bound on terms
_BLOCKS = "content binary, keys array<string>, frequencies array<bigint>"
# Counted beside the terms, so that one job surveys all. They sort before every facet's letter.
_DOCUMENTS, _ENTRIES = "#documents", "#entries"


class SparkCorpus:
    def __init__(self, enriched: DataFrame, settings: ModelSettings, hold: Hold, exchange: str | None) -> None:
        def packed(batches: Batches) -> Iterator[pa.RecordBatch]:
            for posts in whole_groups(batches, "document", _POSTS_PER_BLOCK):
                yield _block_row(pack(posts, settings))

        document = DOCUMENT[settings.pooling]
        posts = enriched.selectExpr(
            *OWN_COLUMNS,
            *([joined("hashtag_terms")] if settings.hashtag_weight else []),
            "in_thread",
            "repeats_words",
            "repeats_pages",
            f"{document} AS document",
            f"xxhash64(coalesce({document}, id)) AS spread",
        )
        self._blocks = hold(side_by_side(posts, "spread").mapInArrow(packed, _BLOCKS))
        self._exchange = exchange
        # A caller may fit several models on one corpus.
        self.survey, self._whole = cache(self._survey), cache(lambda: _collected(self._blocks))

    def _survey(self, most_keys: int) -> Survey:
        counted = (
            self._blocks.selectExpr("inline(arrays_zip(keys, frequencies))")
            .groupBy("keys")
            .agg(F.sum("frequencies").alias("frequency"))
            .orderBy(F.expr(f"keys RLIKE '^[#{facets.TIME}]'").desc(), F.desc("frequency"), "keys")
            .limit(most_keys + _MOST_TIME_KEYS)
            .toArrow()
        )
        keys, frequencies = counted["keys"].combine_chunks(), counted["frequency"].to_numpy()
        is_total = facets.within(keys, "#")
        totals = dict(zip(keys.filter(is_total).to_pylist(), frequencies[is_total].tolist(), strict=True))
        return Survey(
            totals.get(_DOCUMENTS, 0), totals.get(_ENTRIES, 0), keys.filter(~is_total), frequencies[~is_total]
        )

    def sample(self, share: float, seed: int) -> list[Documents]:
        def thinned(batches: Batches) -> Iterator[pa.RecordBatch]:
            for block in map(Documents.from_bytes, _contents(batches)):
                yield _row(block.sample(share, seed).to_bytes())

        if share >= 1:
            return self._whole()
        return _collected(self._blocks.select("content").mapInArrow(thinned, "content binary"))

    def run(self, step: LocalStep) -> tuple[Statistics, int, int]:
        parcel, bare = ship(step.table, self._exchange), step._replace(table=step.table[:0])

        def local(batches: Batches) -> Iterator[pa.RecordBatch]:
            blocks = map(Documents.from_bytes, _contents(batches))
            yield _row(bare._replace(table=parcel.open()).run(blocks).to_bytes())

        tasks = parallelism(self._blocks.sparkSession)
        parts = self._blocks.select("content").coalesce(tasks).mapInArrow(local, "content binary")
        while tasks > _FAN_IN:
            tasks = -(-tasks // _FAN_IN)
            parts = parts.repartition(tasks).mapInArrow(_summed, "content binary")
        try:
            received = parts.toArrow()
        finally:
            parcel.discard()
        total = reduce(Statistics.plus, map(Statistics.from_bytes, _contents(received.to_batches())))
        return total, step.table.nbytes + step.vocabulary.nbytes, received.nbytes


def _collected(blocks: DataFrame) -> list[Documents]:
    return list(map(Documents.from_bytes, _contents(blocks.select("content").toArrow().to_batches())))


def _summed(batches: Batches) -> Iterator[pa.RecordBatch]:
    parts = map(Statistics.from_bytes, _contents(batches))
    if first := next(parts, None):
        yield _row(reduce(Statistics.plus, parts, first).to_bytes())


def _contents(batches: Batches) -> Iterator[bytes]:
    return (content.as_py() for batch in batches for content in batch["content"])


def _row(content: bytes) -> pa.RecordBatch:
    return pa.record_batch({"content": pa.array([content], pa.binary())})


def _block_row(block: Documents) -> pa.RecordBatch:
    keys = pa.concat_arrays([pa.array([_DOCUMENTS, _ENTRIES]), block.keys])
    frequencies = np.bincount(block.counts.indices, minlength=len(block.keys))
    listed = [keys, pa.array(np.append([len(block.hashes), block.counts.nnz], frequencies))]
    keys, frequencies = (pa.ListArray.from_arrays([0, len(keys)], values) for values in listed)
    return _row(block.to_bytes()).append_column("keys", keys).append_column("frequencies", frequencies)
