"""Search and breakdowns on a store's last finished run. A mistake is named before an engine starts, where it can be."""

import pyarrow as pa
from pyspark.sql import functions as F

from microtopics import schemas
from microtopics.answers.breakdown import Question, breakdown
from microtopics.answers.filters import Filter
from microtopics.answers.query import check_query, ranked, read_query
from microtopics.answers.search import HIT_COLUMNS, choose_candidates, with_texts
from microtopics.config import Config
from microtopics.description.sizes import FITS_ITS_TOPIC
from microtopics.distributed.meaning import same_encoder, space_under
from microtopics.engine.lookups import among
from microtopics.errors import UserError
from microtopics.meaning.encoder import Encoder
from microtopics.model.topic_model import TopicModel
from microtopics.store.lake import Lake
from microtopics.store.runs import Run
from microtopics.tables.merging import joined
from microtopics.text.analyzer import analyzer_for

_MOST_HITS = 100_000  # twice as many candidates are embedded, which takes minutes


def search_store(lake: Lake, asked: Config, text: str, limit: int, only: Filter) -> pa.Table:
    check_query(text)
    if not 0 < limit <= _MOST_HITS:
        raise UserError(f"--limit cannot be {limit}. Give a number from 1 to {_MOST_HITS:,}.")
    run = lake.finished_run()
    names = _names(lake, run, "topic")
    for topic in set(only.topics) - names.keys():
        raise UserError(f"There is no topic {topic}. microtopics topics lists them.")
    stored = lake.stored(run)
    model, analyzer = stored("model"), analyzer_for(Config().over(run.settings).text)
    encoder = _encoder(model, asked.over(run.settings).model.encoder)
    words = joined(lake.scan("words", run), stored("recent_words"))
    query = read_query(text, model.shown(), analyzer, lambda some: among(words, "word", some).toArrow(), encoder)
    posts = lake.scan("posts", run)
    labelled = posts.join(lake.scan("post_topics", run).select("id", "topic"), "id", "left")
    candidates = choose_candidates(only.applied(labelled), stored("url_terms"), query, limit)
    hits = ranked(with_texts(candidates, posts, stored("pages")), query, model, analyzer, encoder, limit)
    named = pa.array(map(names.get, hits["topic"].to_pylist()), pa.string())
    return hits.append_column("name", named).select(HIT_COLUMNS)


def break_down_store(lake: Lake, question: Question, only: Filter) -> pa.Table:
    question.check()
    run, part = lake.finished_run(), question.of.removesuffix("s")
    names = _names(lake, run, part)
    if not names:  # a store of format 1
        raise UserError(f"This store has no {question.of} yet. Run microtopics refresh, which adds them.")
    topics = lake.collect("topics", run)
    parts = pa.table({"topic": topics["topic"], "part": topics[part]}).drop_null()
    labels = lake.scan("post_topics", run).where(FITS_ITS_TOPIC)
    labels = labels.join(F.broadcast(schemas.from_arrow(labels.sparkSession, parts)), "topic", "inner")
    return breakdown(lake.read("posts", run), labels.select("id", "part"), names, question, only)


def _names(lake: Lake, run: Run, part: str) -> dict[int, str]:
    return {row[part]: row["name"] for row in lake.collect(f"{part}s", run).select([part, "name"]).to_pylist()}


def _encoder(model: TopicModel, setting: str) -> Encoder | None:
    """None for a search by words. A model of the input's own vectors has no encoder that could read a query."""
    if setting == "none" or not (model.space and model.space.encoder):
        return None
    space = space_under(model.space, setting)
    assert space
    return Encoder(same_encoder(space, space.encoder))
