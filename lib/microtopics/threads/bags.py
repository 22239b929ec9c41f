"""How the posts of a thread become one of the model's documents."""

import numpy as np

from microtopics.model import facets
from microtopics.model.documents import Documents, pool
from microtopics.model.settings import ModelSettings
from microtopics.threads.block import HEAD_WEIGHT

# Threads are clustered on words, author and time, and on meaning if the posts have vectors.
READING = ModelSettings(auxiliary=False, entity_types=(), hashtag_weight=0)
# The model's time bins are 1, 5, 25 and 125 days. With this as `day`, they are as many hours.
HOUR = "CAST(floor(unix_seconds(created_at) / 3600) AS INT)"


def merge_posts(posts: Documents, owners: np.ndarray, is_reply: np.ndarray, settings: ModelSettings) -> Documents:
    """Unlike `pool`, keeps every post's author and time, since a news account starts threads on any story.

    Mentions are left out, since they name people and not the subject.
    """
    posts = posts.with_keys(~facets.marked(posts.keys, "@"))
    weighted = posts._replace(counts=(posts.counts * np.where(is_reply, 1, HEAD_WEIGHT)[:, None]).tocsr())
    # For the collapsed step, `pool` takes a plain sum, which preserves the thread's size.
    return pool(weighted, owners, is_reply, settings.model_copy(update={"local_step": "collapsed"}))
