"""The stages in order, timed and shown as progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from microtopics.pipeline import arrivals, hashtags, linked_pages, modelling
from microtopics.pipeline.work import Work
from microtopics.progress import Progress

Stage = Callable[[Work], None]

ENRICHING: dict[str, tuple[str, Stage]] = {
    "link-threads": ("Finding threads", arrivals.link_posts),
    "pages": ("Gathering linked pages", linked_pages.gather_pages),
    "url-tfidf": ("Scoring linked pages", linked_pages.score_page_terms),
    "entities": ("Finding named entities", linked_pages.name_entities),
    "url-variance": ("Timing shared links", hashtags.measure_links),
    "hashtag-recency": ("Timing hashtags", hashtags.measure_recency),
    "hashtag-tts": ("Scoring hashtags' terms", hashtags.score_hashtag_terms),
    "clean-threads": ("Cleaning threads", arrivals.clean),
}
MODELLING: dict[str, tuple[str, Stage]] = {
    "words": ("Counting spellings", arrivals.count_spellings),
    "train": ("Learning topics", modelling.learn),
    "label": ("Labelling posts", modelling.label),
    "thread-topics": ("Finding threads' topics", modelling.find_thread_topics),
}
_STEPS = ["read", *ENRICHING, *MODELLING, "describe", "report", "publish"]


def run_stages(work: Work, stages: dict[str, tuple[str, Stage]]) -> None:
    for name, (activity, stage) in stages.items():
        with timed(work, name, activity):
            stage(work)


@contextmanager
def timed(work: Work, name: str, activity: str) -> Iterator[None]:
    """Within it, `work.progress` takes the finished share of this step and passes on that of the whole run."""
    whole: Progress = work.progress
    work.progress = lambda doing, done: whole(doing, (_STEPS.index(name) + done) / len(_STEPS))
    work.progress(activity, 0.0)
    started = time.perf_counter()
    try:
        yield
    finally:
        work.progress = whole
    work.seconds[name] = round(time.perf_counter() - started, 2)
