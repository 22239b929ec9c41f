"""Local topic detection: which replies belong to their thread."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.engine.frames import Hold
from microtopics.meaning.space import Space
from microtopics.threads.background import survey
from microtopics.threads.batches import READ_COLUMNS, map_threads, sample_posts
from microtopics.threads.block import read_block
from microtopics.threads.calibration import calibrate
from microtopics.threads.relevance import judge
from microtopics.threads.settings import ThreadSettings

SAMPLE_POSTS, SAMPLE_POSTS_PER_THREAD = 100_000, 1_000  # the driver counts their terms
TRIAL_POSTS, TRIAL_POSTS_PER_THREAD = 10_000, 200  # fewer, since calibration scores them many times
TRIAL_POSTS_TO_EMBED = 3_000  # a refresh must embed them again, and so takes fewer still

Embed = Callable[[DataFrame], DataFrame]


def clean_threads(
    members: DataFrame,
    settings: ThreadSettings,
    hold: Hold,
    corpus: DataFrame | None = None,
    space: Space | None = None,
    embed: Embed | None = None,
) -> DataFrame:
    """THREAD_POSTS for `members`, which are whole threads. Term statistics and weights come from a sample of `corpus`.

    Unless `space` predicts, `members` has the column `embedding`, and `corpus` has it too or gets it from `embed`.
    """
    space = space if settings.similarity == "likelihood" else None
    more = [] if space is None or space.predicts else ["embedding"]
    if corpus is None:
        members = corpus = hold(members.select(*READ_COLUMNS, *more))
    if members.isEmpty():
        return schemas.empty(members.sparkSession, schemas.THREAD_POSTS)
    sample = sample_posts(corpus, SAMPLE_POSTS, SAMPLE_POSTS_PER_THREAD)
    background = survey(read_block(sample))
    trial = sample.filter(pc.field("place") <= TRIAL_POSTS_PER_THREAD)[:TRIAL_POSTS]
    if more and "embedding" not in corpus.columns:
        trial = trial[:TRIAL_POSTS_TO_EMBED]
    subjects, scale = calibrate(_with_embeddings(trial, corpus, embed) if more else trial, background, space, settings)

    def clean(posts: pa.Table) -> pa.Table:
        return judge(read_block(posts, space), background, subjects, scale, settings)

    return map_threads(members, clean, schemas.THREAD_POSTS, more)


def _with_embeddings(trial: pa.Table, corpus: DataFrame, embed: Embed | None) -> pa.Table:
    posts = corpus.join(F.broadcast(schemas.from_arrow(corpus.sparkSession, trial.select(["id"]))), "id", "left_semi")
    if embed and "embedding" not in posts.columns:
        posts = embed(posts)
    found = posts.select("id", "embedding").toArrow()
    return trial.append_column("embedding", found["embedding"].take(pc.index_in(trial["id"], found["id"])))
