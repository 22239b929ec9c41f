"""BERTopic with its default UMAP and HDBSCAN, on the embeddings of the encoder that microtopics chose."""

import numpy as np
import pandas as pd
import pyarrow as pa

from microtopics.meaning.download import prepare_encoder
from microtopics.meaning.encoder import Encoder
from microtopics.meaning.texts import plain


def bertopic_topics(posts, encoder, seed):
    """A topic for each thread, as one document. Outliers join their nearest topic."""
    from bertopic import BERTopic
    from umap import UMAP

    posts = posts.sort_values("id").assign(text=lambda rows: plain(pa.array(rows["text"], pa.string())).to_pylist())
    posts = posts[posts["text"] != ""]
    vectors = pd.DataFrame(Encoder(prepare_encoder(encoder)).encode(posts["text"].tolist()))
    embeddings = vectors.groupby(posts["thread_id"].to_numpy()).mean().to_numpy(np.float32)
    documents = posts.groupby("thread_id")["text"].agg(" ".join)
    # BERTopic's own settings for UMAP, and a seed.
    reducer = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
    model = BERTopic(umap_model=reducer, language="multilingual")
    topics, _ = model.fit_transform(documents.tolist(), embeddings)
    if -1 in topics:
        topics = model.reduce_outliers(documents.tolist(), topics, strategy="embeddings", embeddings=embeddings)
    return pd.Series(topics, documents.index)
