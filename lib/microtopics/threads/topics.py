"""Topics of threads: initialisation on a sample, then rounds of k-means over all threads."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from microtopics.errors import UserError
from microtopics.meaning.space import unit
from microtopics.model.corpus import Corpus
from microtopics.model.documents import Documents, gather
from microtopics.model.local_step import Statistics
from microtopics.model.vocabulary import Survey, choose_vocabulary
from microtopics.progress import Progress, silent
from microtopics.threads import kmeans
from microtopics.threads.agglomerative import agglomerate
from microtopics.threads.bags import READING
from microtopics.threads.settings import ThreadSettings
from microtopics.threads.space import ThreadSpace, fit_space

MOST_TOPICS = 5_000  # merging holds a product for every pair of clusters
_MOST_CELLS = 25_000_000  # of keys by clusters: 100 MB, of which a task holds a few
_SURVEYED_KEYS = 500_000  # a survey lists time bins first, and those of twenty years take almost half of this
_MOST_ROUNDS, _LEAST_GAIN = 5, 0.002  # a round reads all threads, so a slight gain is not worth another


class Centroids(NamedTuple):
    """The step of k-means that a corpus runs."""

    space: ThreadSpace
    table: np.ndarray  # dimensions x clusters, with columns of length 1

    @property
    def vocabulary(self) -> pa.Array:
        return self.space.vocabulary

    def place(self, threads: Documents) -> np.ndarray:
        """Each thread's cluster, or -1 if it shares nothing with any."""
        return kmeans.nearest(self.space.vectors(threads.over(self.vocabulary))[0], self.table)

    def run(self, blocks: Iterable[Documents]) -> Statistics:
        sums, count = np.zeros_like(self.table), self.table.shape[1]
        sizes = np.zeros(count)
        for block in blocks:
            vectors, weights = self.space.vectors(block.over(self.vocabulary))
            clusters = kmeans.nearest(vectors, self.table)
            sums += kmeans.cluster_sums(vectors, weights, clusters, count)
            sizes += np.bincount(clusters[clusters >= 0], minlength=count)
        return Statistics(sums, sizes)


def find_topics(
    corpus: Corpus, topics: int, seed: int, settings: ThreadSettings, meaning: float = 0, progress: Progress = silent
) -> tuple[Centroids, np.ndarray]:
    """Clusters, and the topic of each. `meaning` is the weight that this facet has earned in the model."""
    if not 1 <= topics <= MOST_TOPICS:
        raise UserError(f"Threads can have from 1 to {MOST_TOPICS} topics, not {topics}. Change --topics.")
    survey = corpus.survey(_SURVEYED_KEYS)
    if not survey.documents:
        raise UserError("No post has a usable word. Check the text column and the stop words.")

    progress("Finding the first topics", 0.3)
    size = min(survey.documents, settings.sample_threads)
    topics = min(topics, size)
    # About twice as many clusters as topics at first, so that every topic gets a seed.
    many = max(topics, min(2 * topics + 10, topics + 500, size // 2))
    leaves = min(size, max(topics, settings.max_centroids)) if settings.clusterer == "agglomerative" else 0
    is_all = size == survey.documents
    # Larger threads are likelier to be drawn. Five standard deviations more are drawn, and the smallest dropped.
    chance = 1 if is_all else (size + 5 * size**0.5) / survey.entries
    vocabulary = _commonest(survey, _MOST_CELLS // max(many, leaves))
    sample = gather(corpus.sample(chance, seed, by_size=True), vocabulary)
    sample = sample.take(np.sort(np.argsort(-np.diff(sample.counts.indptr), kind="stable")[:size]))
    space = fit_space(sample, many, seed, settings, meaning)._replace(least_words=1 / chance)
    space, sums = _start(sample, space, topics, many, leaves, np.random.default_rng(seed))
    space = space._replace(least_words=0)

    quality = 0.0
    for done in range(0 if is_all else _MOST_ROUNDS):
        progress("Clustering all threads", 0.5 + 0.4 * done / _MOST_ROUNDS)
        sums = corpus.run(Centroids(space, unit(sums.T).T))[0].counts
        before, quality = quality, np.linalg.norm(sums, axis=0).sum()
        if quality <= before * (1 + _LEAST_GAIN):
            break
    return Centroids(space, unit(sums.T).T), agglomerate(sums, topics)


def _commonest(survey: Survey, most: int) -> pa.Array:
    """The vocabulary of the commonest keys. The limit applies to time bins too, since hours are so many."""
    common = np.argsort(-survey.frequencies, kind="stable")[:most]
    survey = survey._replace(keys=survey.keys.take(common), frequencies=survey.frequencies[common])
    return choose_vocabulary(survey, READING)


def _start(
    sample: Documents, space: ThreadSpace, topics: int, many: int, leaves: int, rng: np.random.Generator
) -> tuple[ThreadSpace, np.ndarray]:
    """The space with learned word strengths, and the clusters' sums: `leaves` of them if given, else `topics`."""

    def reweight(space: ThreadSpace, clusters: np.ndarray, count: int) -> tuple[ThreadSpace, np.ndarray]:
        space = space.reweighted(sample, clusters)
        return space, kmeans.refine(*space.vectors(sample), clusters, count, rng)

    space, clusters = reweight(space, kmeans.cluster(*space.vectors(sample), many, rng), many)
    if not leaves:
        merged = agglomerate(kmeans.cluster_sums(*space.vectors(sample), clusters, many), topics)
        space, clusters = reweight(space, np.append(merged, -1)[clusters], topics)
    elif leaves < len(clusters):
        clusters = kmeans.cluster(*space.vectors(sample), leaves, rng)
    else:
        clusters = np.arange(len(clusters))
    return space, kmeans.cluster_sums(*space.vectors(sample), clusters, leaves or topics)
