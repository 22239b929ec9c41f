"""Adding new documents to a fitted model."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from microtopics.inference import facets
from microtopics.inference.local_step import LocalStep
from microtopics.inference.model import TopicModel
from microtopics.inference.settings import ModelSettings
from microtopics.inference.training import Corpus
from microtopics.progress import Progress, silent


def update(
    model: TopicModel, corpus: Corpus, settings: ModelSettings, run: int, progress: Progress = silent
) -> TopicModel:
    survey = corpus.survey(settings.max_terms)
    if not survey.documents:
        return model
    frequent = survey.keys.filter(survey.frequencies >= settings.min_documents)
    vocabulary = pa.concat_arrays([model.vocabulary, frequent]).unique().sort()
    counts = np.zeros((len(vocabulary), model.topic_count), np.float32)
    counts[facets.rows_of(model.vocabulary, vocabulary)] = model.counts
    model = replace(model, vocabulary=vocabulary, counts=counts)
    statistics, _, _ = corpus.run(LocalStep.of(model))
    return replace(model, counts=counts + statistics.counts, sizes=model.sizes + statistics.sizes)
