import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

import microtopics as mt
from microtopics.answers.query import best_candidates
from microtopics.cli import main
from stores import table, write_posts

FLOOD = "The river flooded the old bridge at Lowford last night"
OTHERS = [
    "Sandbags are holding along the river",
    "Volunteers filled sandbags all morning",
    "Our street is under water #sandbags",
    "My sourdough loaf rose well in the oven",
    "Rye bread needs a hot oven",
    "洪水淹没了村庄",
    "=SUM(A1) \x1b[2J [bold]bread",
]


@pytest.fixture(scope="module")
def wordy(spark, tmp_path_factory):
    """A store without an encoder, in which one post has many copies and variants."""
    folder = tmp_path_factory.mktemp("wordy")
    letters = "bcdfghjkl"
    texts = [FLOOD, *(f"RT @fan{n}: {FLOOD}" for n in range(40)), *OTHERS]
    texts += [f"{FLOOD} #x{first}{second}" for first in letters for second in letters]
    posts = [{"id": f"{n:03}", "text": text, "created_at": 1_700_000_000 + n} for n, text in enumerate(texts)]
    store = mt.Store(spark, folder / "store", topics=2, encoder="none")
    store.run(write_posts(folder / "posts.jsonl", posts))
    return store


def texts(hits):
    return [hit.text for hit in hits.collect()]


def test_a_query_finds_its_subject_without_sharing_a_word(built, corpus):
    labels = pd.read_csv(corpus / "labels.csv").set_index("id").label
    hits = built.search("space travel").toPandas()
    assert list(labels[hits.id]) == ["launch"] * 20
    assert hits.score.is_monotonic_decreasing
    topics = table(built.lake.folder, "post_topics").to_pandas().set_index("id").topic
    assert list(hits.topic) == list(topics[hits.id])


def test_filters_apply_before_the_best_are_chosen(built):
    posts = table(built.lake.folder, "posts").to_pandas()
    author = posts.author.mode()[0]
    by_author = built.search("rocket", 100, authors=f"@{author.upper()}").toPandas()
    assert set(by_author.author) == {author}
    assert len(by_author) == posts[posts.author == author].fingerprint.nunique(dropna=False)
    topic = built.search("sourdough", 1).first().topic
    hits = built.search("rocket", 5, topics=topic, since="2025-03-20", until=date(2025, 4, 10)).collect()
    assert [(hit.topic, date(2025, 3, 20) <= hit.day <= date(2025, 4, 10)) for hit in hits] == [(topic, True)] * 5


def test_a_word_of_a_linked_page_finds_the_post(spark, built):
    hits = texts(mt.Store(spark, built.lake.folder, encoder="none").search("hydrologists", 100))
    assert [text for text in hits if "hydrologists" not in text]
    assert all("hydrologists" in text or "news.example/flood" in text for text in hits)


def test_without_an_encoder_words_and_hashtags_match(wordy):
    assert sorted(texts(wordy.search("Sandbags"))) == sorted(OTHERS[:3])
    assert texts(wordy.search("洪水")) == [OTHERS[5]]
    assert texts(wordy.search("zeppelin'; DROP TABLE posts")) == []


def test_copies_come_once_and_variants_give_way(wordy):
    hits = texts(wordy.search("river", 200))
    assert [text for text in hits if text.endswith(FLOOD)] == [FLOOD]
    assert OTHERS[0] in hits[:5]


def test_candidates_do_not_depend_on_how_the_posts_are_split():
    chance = np.random.default_rng(1)
    rough = np.append(np.ones(3000), chance.random(6000).round(2) * 0.9)
    scored = pd.DataFrame({"id": range(9000), "time": 0, "fingerprint": chance.integers(0, 8000, 9000), "rough": rough})
    scored = scored.assign(rough=scored.groupby("fingerprint").rough.transform("first"))
    whole = best_candidates(scored, 20)
    assert list(best_candidates(pd.concat(best_candidates(scored[n::3], 20) for n in range(3)), 20).id) == list(
        whole.id
    )
    assert (whole.rough < 1).sum() == 900


def test_the_command_prints_json_and_inert_text(wordy, capsys):
    def printed(*options):
        main(["search", "bread", "--out", wordy.lake.folder, *options])
        return capsys.readouterr().out

    hits = json.loads(printed("--format", "json"))
    assert {hit["text"] for hit in hits} == {OTHERS[4], OTHERS[6]}
    assert hits[0].keys() >= {"id", "text", "topic", "score"}
    assert "=SUM(A1)  [2J [bold]bread" in printed()
    assert ",'=SUM" in printed("--format", "csv")


@pytest.mark.parametrize(
    ("query", "options", "cause"),
    [
        (" ", {}, "empty"),
        ("the of", {}, "only stop words"),
        ("caf\udce9", {}, "UTF-8"),
        ("a" * 2000, {}, "may have 1,000"),
        ("river", {"limit": 0}, "--limit"),
        ("river", {"topics": [9]}, "no topic 9"),
        ("river", {"since": "3/4/2024"}, "2024-03-31"),
        ("river", {"since": "2024-02-01", "until": "2024-01-01"}, "after"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_mistake_is_named(wordy, query, options, cause):
    with pytest.raises(mt.UserError, match=cause):
        wordy.search(query, **options)
