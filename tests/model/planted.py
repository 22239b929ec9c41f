"""Synthetic enriched posts with known topics, and the engine run on them without Spark."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
from sklearn.metrics import normalized_mutual_info_score

from microtopics.meaning.space import unit
from microtopics.model.corpus import HeldCorpus
from microtopics.model.documents import pack
from microtopics.model.labels import Labeller
from microtopics.model.settings import ModelSettings
from microtopics.model.training import train
from microtopics.model.update import update

FIRST_DAY = date(2024, 1, 1)
ENTITY_TYPES = ("person", "organization", "location")
WIDTH = 32
_ZIPF = 1 / np.arange(2, 32) / (1 / np.arange(2, 32)).sum()
_STRINGS = pa.list_(pa.string())
_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "author": pa.string(),
        "day": pa.date32(),
        "document": pa.string(),
        **dict.fromkeys(["in_thread", "is_reply", "kept", "repeats_words", "repeats_pages"], pa.bool_()),
        **dict.fromkeys(["terms", "hashtag_terms", "page_terms"], _STRINGS),
        "entities": pa.list_(pa.struct({"type": pa.string(), "entity": pa.string()})),
    }
)


def post(name, terms=(), **columns):
    flags = dict.fromkeys(["in_thread", "repeats_words", "repeats_pages"], False)
    lists = {"terms": list(terms), "hashtag_terms": [], "page_terms": [], "entities": []}
    return {"id": name, "thread_id": name, "kept": True, **flags, **lists, **columns}


def thread(name, head, *replies):
    """A head and its replies, each given by its terms."""
    rows = [post(name, head, in_thread=True)]
    return rows + [
        post(f"{name}.{number}", terms, in_thread=True, thread_id=name, parent_id=name)
        for number, terms in enumerate(replies)
    ]


def peak(theme):
    return FIRST_DAY + timedelta(days=10 + 10 * theme)


def planted(themes, each=100, switch=None, seed=0):
    """Theme 3 has the words `t3w0...`. With `switch`, a function of the theme, it has every other facet too."""
    random, rows = np.random.default_rng(seed), []

    def words(prefix, count):
        return [f"{prefix}{number}" for number in random.choice(len(_ZIPF), count, p=_ZIPF)]

    for theme in themes:
        for number in range(each):
            borrowed = random.binomial(8, switch(theme)) if switch else 0
            terms = words(f"t{theme}w", 8 - borrowed) + words(f"t{theme}page", borrowed)
            row = post(f"{theme}-{seed}-{number}", terms + words("common", 0 if switch else 3), theme=theme)
            if switch:
                row["author"] = f"author{random.integers(20)}"
                row["day"] = peak(theme) + timedelta(days=round(random.normal(0, 1.5)))
                row["page_terms"] = words(f"t{theme}page", 10 * (number % 2))
                row["entities"] = [{"type": kind, "entity": words(f"t{theme}{kind}", 1)[0]} for kind in ENTITY_TYPES]
            rows.append(row)
    return rows


def with_meaning(rows, noise=0.15, seed=0):
    """Each theme has a direction of its own."""
    vectors = np.random.default_rng(seed).normal(0, noise, (len(rows), WIDTH))
    vectors[np.arange(len(rows)), [row["theme"] for row in rows]] += 1
    return [{**row, "meaning": vector} for row, vector in zip(rows, unit(vectors), strict=True)]


def table(rows):
    def derived(row):
        return {"document": row["thread_id"] if row["in_thread"] else None, "is_reply": "parent_id" in row}

    schema = (
        _SCHEMA.append(pa.field("meaning", pa.list_(pa.float32(), WIDTH))) if rows and "meaning" in rows[0] else _SCHEMA
    )
    return pa.Table.from_pylist([{**row, **derived(row)} for row in rows], schema)


def fit(rows, **options):
    settings = ModelSettings(**options)
    batches = 1 if settings.batches == "auto" else settings.batches
    return train(HeldCorpus(pack(table(rows), settings), batches), settings)


def arriving(rows):
    posts = table(rows)
    posts = posts.append_column("thread", posts["document"]).append_column("place", posts["id"])
    return posts.append_column("is_new", pa.repeat(True, len(rows)))


def refresh(model, rows, run=2, **options):
    return update(replace(model, settings=model.settings.model_copy(update=options)), arriving(rows), None, run).model


def label(model, rows):
    return Labeller.of(model).label(table(rows).drop_columns("hashtag_terms"), vectors=True).to_pylist()


def agreement(model, rows):
    return normalized_mutual_info_score([row["theme"] for row in rows], [row["topic"] for row in label(model, rows)])


def leaders(model, facet="social", count=1):
    """Each topic's heaviest terms, by topic id."""
    found = {}
    for row in model.top_terms(count).to_pylist():
        if row["facet"] == facet and row["rank"] <= count:
            found.setdefault(row["topic"], []).append(row["term"])
    return found


def topic_of(model, theme):
    return label(model, [post("probe", [f"t{theme}w0", f"t{theme}w1", f"t{theme}w2"])])[0]["topic"]
