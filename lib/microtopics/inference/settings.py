"""Settings of the topic model."""

from typing import Annotated, Literal

from pydantic import Field

from microtopics.settings import Settings

MOST_AUTO_TOPICS = 200
EntityType = Literal["person", "organization", "location"]


class ModelSettings(Settings):
    topics: Annotated[int, Field(ge=1, le=2000)] | Literal["auto"] = "auto"
    """How many topics to find; `auto` lets the posts decide."""
    seed: int = Field(0, ge=0, lt=2**63)
    """One seed gives the same topics, however the posts are ordered and partitioned."""
    pooling: Literal["thread", "author_day", "post"] = "thread"
    """What a document is. `author_day` pools threads, and each author's other posts of one day."""
    local_step: Literal["single", "collapsed", "mean_field"] = "single"
    """`single` gives a document one topic. The others give it a mixture, as LDA does."""
    start: Literal["merged", "random"] = "merged"
    """`merged` finds more clusters than topics and merges the most alike."""

    weigh_terms: bool = True
    """Let a term count for as much as it tells about the topic, and hashtags for more."""
    hashtag_weight: float = Field(0.0, ge=0, le=10)
    """What a term brought by a hashtag counts for, against one that was written."""
    auxiliary: bool = True
    """Use the terms of linked pages."""
    entity_types: tuple[EntityType, ...] = ("person", "organization", "location")
    """The kinds of entity that get a facet."""
    author: bool = True
    """Use who wrote a post."""
    time: Literal["histogram", "beta", "none"] = "histogram"
    """The form of a topic's distribution over time."""

    min_documents: int = Field(2, ge=1)
    """A term is learned if this many documents have it. Small corpora that would keep too little keep all."""
    max_terms: int = Field(100_000, ge=10, le=10_000_000)
    """The most terms, entities and authors in a model; the commonest stay. Times `topics`, at most 100 million."""

    alpha: Annotated[float, Field(ge=1e-4, le=100)] | Literal["1/K"] = 0.02
    """The prior of a document's mixture of topics. The `single` step does not use it, nor the next three."""
    eta: Annotated[float, Field(ge=1e-4, le=100)] | Literal["1/K"] = 0.02
    """The prior of a topic's terms."""
    rate_delay: float = Field(4.0, ge=1)
    """Small step n, counted from 0, moves the model by rho = (n + rate_delay) ^ -rate_power."""
    rate_power: float = Field(0.3, ge=0, le=1)
    """See `rate_delay`."""
    sample_size: int = Field(150_000, ge=100, le=5_000_000)
    """The most documents that the driver holds for the start."""
    rounds: int = Field(3, ge=1, le=1000)
    """The most rounds over all documents. Training stops sooner when held-out words gain no more."""

    decay: float = Field(0.0, ge=0, lt=1)
    """The share of its counts that a topic forgets on each refresh that gives it new posts."""
