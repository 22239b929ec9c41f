"""The edits, applied to labels on Spark."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from microtopics import schemas
from microtopics.model.edited_labels import Editor
from microtopics.model.edits import Edit, seeds
from microtopics.model.topic_model import TopicModel


def with_edits(labels: DataFrame, posts: DataFrame, model: TopicModel) -> DataFrame:
    """POST_TOPICS as the model's columns give them, to those that the user sees. `posts` has `terms` and `text`."""
    if (found := seeds(model.edits)) and "text" in posts.columns:
        seeded = F.concat(*(F.when(has_word_of(seed), id_list(ids)).otherwise(id_list([])) for seed, ids in found))
        marked = posts.select("id", seeded.alias("seeded")).where("sign(size(seeded)) > 0")
        labels = labels.join(marked, "id", "left").withColumn("seeded", F.coalesce("seeded", id_list([])))
    elif model.is_shown.all():
        return labels
    return redirected(labels, model)


def redirected(labels: DataFrame, model: TopicModel) -> DataFrame:
    """The labels with no topics but those that the model shows."""
    return _mapped(labels, Editor.of(model).edited, with_vectors="vector" in labels.columns)


def held_among(labels: DataFrame, model: TopicModel) -> DataFrame:
    """Gives each post the best of the columns that its `among` lists, by its unedited `vector`."""
    editor = Editor.of(model)
    return _mapped(labels, lambda rows: editor.edited(editor.held(rows)), with_vectors=False)


def has_word_of(seed: Edit) -> Column:
    """Whether a post has one of the seed's words or phrases as it is written, or as a hashtag."""
    tests, tags = [], ["#" + "".join(word.lower().split()) for word in seed.words]
    for word, terms in zip(seed.words, seed.terms, strict=True):
        tests += [has_all("terms", terms) & F.contains(F.lower("text"), F.lit(word.lower().removesuffix("s")))]
    # One test of the terms comes first, so that few texts are read.
    may_have = has_all("terms", [[*tags, *(term for terms in seed.terms for term in terms[0])]])
    return F.coalesce(F.when(may_have, reduce(operator.or_, tests, has_all("terms", [tags]))), F.lit(False))


def has_all(column: str, words: Sequence[Sequence[str]]) -> Column:
    """Whether the list of terms has one of each word's."""
    return reduce(operator.and_, (F.arrays_overlap(column, F.array(*map(F.lit, terms))) for terms in words))


def id_list(ids: Iterable[int]) -> Column:
    return F.array(*map(F.lit, ids)).cast(ArrayType(schemas.INT))


def _mapped(labels: DataFrame, change: Callable[[pa.Table], pa.Table], with_vectors: bool) -> DataFrame:
    schema = schemas.struct(schemas.POST_TOPICS, **{"vector": ArrayType(schemas.DOUBLE)} if with_vectors else {})

    def changed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            yield from change(pa.table(batch)).select(schema.names).to_batches()

    return labels.mapInArrow(changed, schema)
