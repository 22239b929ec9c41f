"""Settings of thread cleaning and of topic detection on threads."""

from typing import Annotated, Literal

from pydantic import Field

from microtopics.settings import Settings


class ThreadSettings(Settings):
    clean: bool = True
    """Mark off-topic replies as not kept. When false, relevance is still scored and every post is kept."""
    similarity: Literal["likelihood", "cosine"] = "likelihood"
    """`likelihood` weighs a reply's words and meaning in its thread against the corpus. `cosine` is the paper's."""
    reply_bonus: float = Field(2.0, ge=0, le=100)
    """What a post's relevance gains from a reply that is on topic."""
    author_bonus: float = Field(3.0, ge=0, le=100)
    """What it gains when its author wrote another post on topic in the thread; half after more than an hour."""
    hour_bonus: float = Field(0.75, ge=0, le=100)
    """What it loses when the rest of the thread was silent for an hour before and after it."""
    least_relevance: Annotated[float, Field(le=0)] | Literal["auto"] = "auto"
    """Under `likelihood`, a reply with less is not kept. `auto` is from -2.5 in clean threads to -1 in noisy ones."""
    features: Literal["tfidf", "lda"] = "tfidf"
    """How `microtopics threads` describes a thread's text."""
    clusterer: Literal["kmeans", "agglomerative"] = "kmeans"
    """How `microtopics threads` groups the threads."""
    author_weight: float = Field(0.1, ge=0, le=10)
    """The weight of shared authors in the similarity of two threads. Their texts weigh 1."""
    time_weight: float = Field(0.3, ge=0, le=10)
    """The weight of nearness in time in the similarity of two threads. Their texts weigh 1."""
    sample_threads: int = Field(30_000, ge=10, le=1_000_000)
    """The most threads that the driver holds, to start the clustering. Spark's rounds see them all."""
    max_centroids: int = Field(1_000, ge=2, le=5_000)
    """Agglomerative clustering first reduces more threads than this to as many k-means centroids."""
