"""The stages in order, timed and shown as progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from microtopics.engine.frames import at_once
from microtopics.run.work import Work
from microtopics.tables import entities, hashtags
from microtopics.tables import meaning as embedding
from microtopics.tables import model as modelling
from microtopics.tables import pages as linked_pages
from microtopics.tables import posts as arrivals

Stages = dict[str, Callable[[Work], None]]

_FIRST: Stages = {"link-threads": arrivals.link_posts, "pages": linked_pages.gather_pages}
_FACETS: Stages = {
    "url-tfidf": linked_pages.score_page_terms,
    "entities": entities.name_entities,
    "embed": embedding.embed,
    "clean-threads": arrivals.clean,
}
_HASHTAGS: Stages = {
    "url-variance": hashtags.measure_links,
    "hashtag-recency": hashtags.measure_recency,
    "hashtag-tts": hashtags.score_hashtag_terms,
}
_TOPICS: Stages = {"train": modelling.learn, "label": modelling.label, "thread-topics": modelling.find_thread_topics}

# The steps that progress follows. The others run beside them.
_SHOWN = {
    "read": "Reading posts",
    "link-threads": "Finding threads",
    "pages": "Gathering linked pages",
    "url-tfidf": "Scoring linked pages",
    "entities": "Finding named entities",
    "embed": "Embedding posts",
    "clean-threads": "Cleaning threads",
    "train": "Learning topics",
    "label": "Labelling posts",
    "describe": "Describing topics",
    "report": "Writing the report",
    "publish": "Publishing tables",
}


def enrich_posts(work: Work) -> None:
    _in_turn(work, _FIRST)
    _side_by_side(work, _FACETS, _HASHTAGS)


def enrich_and_model(work: Work) -> None:
    """Training starts on the driver, and so leaves the executors to what it does not need."""
    words: Stages = {"words": arrivals.count_spellings}
    if modelling.learns_from_hashtags(work):
        enrich_posts(work)
        _side_by_side(work, _TOPICS, words)
    else:
        _in_turn(work, _FIRST)
        _side_by_side(work, _FACETS | _TOPICS, _HASHTAGS | words)


@contextmanager
def timed(work: Work, name: str) -> Iterator[None]:
    """Within a shown step, `work.progress` takes the step's finished share and passes on the whole run's."""
    whole, started = work.progress, time.perf_counter()
    if name in _SHOWN:
        work.progress = lambda doing, done: whole(doing, (list(_SHOWN).index(name) + done) / len(_SHOWN))
        work.progress(_SHOWN[name], 0.0)
    try:
        yield
    finally:
        if name in _SHOWN:
            work.progress = whole
    work.seconds[name] = round(time.perf_counter() - started, 2)


def _in_turn(work: Work, stages: Stages) -> None:
    for name, stage in stages.items():
        with timed(work, name):
            stage(work)


def _side_by_side(work: Work, *lanes: Stages) -> None:
    at_once(partial(_in_turn, work, lane) for lane in lanes)
