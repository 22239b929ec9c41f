"""Settings of thread cleaning and of topic detection on threads."""

from typing import Literal

from pydantic import Field

from microtopics.settings import Settings


class ThreadSettings(Settings):
    clean: bool = True
    """Mark off-topic replies as not kept. When false, relevance is still scored and every post is kept."""
    reply_bonus: float = Field(0.5, ge=0, le=10)
    """How much a post gains from being tied to another by a reply."""
    author_bonus: float = Field(1.0, ge=0, le=10)
    """How much a post gains when its author wrote another in the thread within an hour."""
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
    max_centroids: int = Field(1_000, ge=2, le=10_000)
    """Agglomerative clustering first reduces more threads than this to as many k-means centroids."""
