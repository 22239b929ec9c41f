"""Refreshes of the model alone, by the functions that a store calls, for trials with too many of them for an engine."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from microtopics.distributed.batches import with_meaning
from microtopics.meaning.download import prepare_encoder
from microtopics.meaning.encoder import Encoder
from microtopics.meaning.languages import choose_encoder
from microtopics.meaning.space import fit_space, packed
from microtopics.meaning.texts import plain
from microtopics.model.corpus import HeldCorpus
from microtopics.model.documents import pack
from microtopics.model.labels import Labeller
from microtopics.model.settings import ModelSettings
from microtopics.model.training import train
from microtopics.model.update import update
from microtopics.text.analyzer import analyzer_for
from microtopics.text.settings import TextSettings


def embeddings(texts):
    texts = plain(pa.array(texts, pa.string())).to_pylist()
    return Encoder(prepare_encoder(choose_encoder([text for text in texts[::20] if text]))).encode(texts)


class Nights:
    """It is given posts with `id`, `created_at`, `text` and `vector`, and holds their `labels`."""

    def __init__(self, posts, **options):
        settings, self.texts, self.recent, self.run = ModelSettings(**options), set(), None, 1
        space = fit_space("", "", np.unique(np.vstack(posts.vector), axis=0))
        rows = with_meaning(self.read(posts), space)
        self.model = replace(train(HeldCorpus(pack(rows, settings)), settings), space=space)
        self.labels = {}
        self.note(Labeller.of(self.model).label(rows))

    def add(self, posts):
        self.run += 1
        done = update(self.model, with_meaning(self.read(posts), self.model.space), self.recent, self.run)
        self.model, self.recent = done.model, done.recent
        if done.merged:
            self.labels = {id_: done.merged.get(topic, topic) for id_, topic in self.labels.items()}
        self.note(pa.concat_tables([done.labels, done.relabelled]))

    def note(self, labels):
        self.labels |= dict(zip(labels["id"].to_pylist(), labels["topic"].fill_null(-1).to_pylist(), strict=True))

    def read(self, posts):
        terms, repeats = analyzer_for(TextSettings()).analyze(pa.array(posts.text, pa.string())).terms, []
        for listed in terms.to_pylist():
            words = tuple(term for term in listed if term[0] != "@")
            repeats.append(bool(words) and words in self.texts)
            self.texts.add(words)
        ids, size = pa.array(posts.id, pa.string()), len(posts)
        columns = {"id": ids, "place": ids, "terms": terms, "embedding": packed(np.vstack(posts.vector))}
        columns |= {"day": pa.array(posts.created_at.dt.date), "hashtag_terms": pa.nulls(size, terms.type)}
        columns |= dict.fromkeys(["repeats_words", "repeats_pages"], repeats)
        columns |= dict.fromkeys(["author", "thread", "document"], pa.nulls(size, pa.string()))
        columns |= dict.fromkeys(["in_thread", "is_reply"], pa.repeat(False, size))
        return pa.table(columns | dict.fromkeys(["kept", "is_new"], pa.repeat(True, size)))
