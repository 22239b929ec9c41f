"""How the posts of a thread become one of the model's documents."""

import numpy as np

from microtopics.model import facets
from microtopics.model.documents import Documents, pool
from microtopics.model.settings import ModelSettings
from microtopics.threads.block import HEAD_WEIGHT

# Words, author and time. Meaning joins these facets where the posts bring it.
READING = ModelSettings(auxiliary=False, entity_types=(), hashtag_weight=0)
# The model's scales of time are 1, 5, 25 and 125 days. Given this as `day`, they run from an hour to five days.
HOUR = "CAST(floor(unix_seconds(created_at) / 3600) AS INT)"


def merge_posts(posts: Documents, owners: np.ndarray, is_reply: np.ndarray, settings: ModelSettings) -> Documents:
    """Unlike the model, keep every post's author and time: a news desk heads threads on any story.

    Mentions are left out, since they say who and not what.
    """
    posts = posts.with_keys(~facets.marked(posts.keys, "@"))
    voiced = posts._replace(counts=(posts.counts * np.where(is_reply, 1, HEAD_WEIGHT)[:, None]).tocsr())
    # Pooling for a mixture of topics is a plain sum, which still tells how large the thread is.
    return pool(voiced, owners, is_reply, settings.model_copy(update={"local_step": "collapsed"}))
