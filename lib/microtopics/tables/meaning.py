"""The stage that gives posts their meaning."""

from dataclasses import replace

from microtopics.distributed.meaning import learn_meaning, read_meaning, space_under
from microtopics.enrichment.surroundings import Surroundings
from microtopics.run.work import Work
from microtopics.threads.detection import meaning_weight


def embed(work: Work) -> None:
    """Embed the posts that this run cleans, trains on, labels or clusters in threads."""
    config, draft = work.config, work.draft
    if work.meaning.space is not None:  # the caller has brought it
        return
    pages = Surroundings(url_terms=draft.read("url_terms"), pages=draft.read("pages"))
    pages = pages if "pages" in work.holds else Surroundings()
    if work.model is None or "train" in work.redo:
        work.meaning = learn_meaning(pages.enrich(draft.read("posts")), config.model, config.text, work.hold)
        return
    space = space_under(work.model.space, config.model.encoder)
    if work.redo & {"label", "clean-threads"} or (thread_topics_are_due(work) and meaning_weight(work.model)):
        posts = draft.read("posts")
    elif work.posts_changed:
        posts = work.with_their_threads()
    else:
        return
    # Only a store may change its rule: elsewhere a post's topic would depend on the size of its batch.
    budget = None if draft.is_first else (config.model.embedded_posts, config.text)
    work.meaning = read_meaning(space, pages.enrich(posts), work.hold, budget)
    work.model = replace(work.model, space=work.meaning.space)


def thread_topics_are_due(work: Work) -> bool:
    return work.thread_topics is not None and ("thread-topics" in work.redo or work.posts_changed)
