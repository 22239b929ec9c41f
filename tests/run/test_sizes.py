from collections import Counter
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import microtopics as mt
from made_up import frame
from microtopics import schemas
from microtopics.description.sizes import Census, Size, count_days, take_census, topic_days
from microtopics.enrichment.repeats import first_copies
from microtopics.run.summary import summary
from stores import rows

COPIES = 5_000


def test_copies_count_once_in_a_topic_and_misfits_not_at_all(spark):
    first, second, third = (date(2024, 1, day) for day in (1, 2, 3))
    posts = [
        *[(0, True, 7, day) for day in (None, second, first, first, third)],  # one text
        *[(0, True, None, second)] * 2,  # no words, so no copies
        (0, False, 8, first),
        (1, True, 7, second),  # the same text, placed elsewhere by its page
        (1, True, 9, None),
        (None, False, None, first),
    ]
    names = ("id", "topic", "fits", "fingerprint", "day")
    posts = [dict(zip(names, (str(number), *post), strict=True)) for number, post in enumerate(posts)]
    labels, stored = (frame(spark, schema, posts) for schema in (schemas.POST_TOPICS, schemas.POSTS))
    days = count_days(labels, stored, first_copies(stored))
    assert take_census(days) == Census({0: Size(7, 3), 1: Size(2, 2)}, misfits=1, unassigned=1)
    assert sorted(map(tuple, schemas.conform(topic_days(days), schemas.TOPIC_DAYS).collect())) == [
        (0, first, 2, 1.0, 1),
        (0, second, 3, 2 / 3, 2),
        (0, third, 1, 0.0, 0),
        (1, second, 1, 1 / 3, 1),
    ]


def shares_by_post(folder):
    """The share of each post's topic. Two runs number their topics differently."""
    shares = {row["topic"]: row["share"] for row in rows(folder, "topics")}
    return {row["id"]: shares[row["topic"]] for row in rows(folder, "post_topics") if row["fits"]}


@pytest.mark.parametrize("text", ["win a free casino bonus tonight", "free sourdough bread recipe, flour and oven"])
@pytest.mark.parametrize("arrives_by", ["run", "refresh"])
def test_a_flood_of_copies_leaves_the_shares_as_they_were(spark, built, corpus, copy, tmp_path, arrives_by, text):
    spam = tmp_path / "spam.parquet"
    pq.write_table(pa.table({"id": [f"spam{n}" for n in range(COPIES)], "text": [text] * COPIES}), spam)
    if arrives_by == "run":
        store = mt.Store(spark, tmp_path / "store", topics=8, pages=corpus / "pages.parquet")
        run = store.run(corpus / "posts.parquet", spam)
    else:
        store = mt.Store(spark, copy)
        run = store.refresh(spam)

    before, after = shares_by_post(built.lake.folder), shares_by_post(store.lake.folder)
    moved = Counter(abs(share - after.get(post, 0)) > 0.02 for post, share in before.items())
    assert moved[True] < 0.05 * len(before)
    topics = store.topics().collect()
    assert [row.share for row in topics] == sorted((row.share for row in topics), reverse=True)
    assert [topic.topic for topic in store.report_data().topics] == [row.topic for row in topics]
    counted = sum(row.posts for row in topics) + run.counts["misfits"] + run.counts["unassigned"]
    assert counted == run.counts["stored_posts"] == built.last_run().counts["stored_posts"] + COPIES


def test_the_summary_counts_misfits_even_when_the_topics_stay(spark, copy, tmp_path):
    (tmp_path / "odd.csv").write_text("id,text\nodd,flood zebra quartz violin marmalade walrus tundra\n")
    store = mt.Store(spark, copy)
    store.refresh(tmp_path / "odd.csv")
    misfits = [row["id"] for row in rows(copy, "post_topics") if row["topic"] is not None and not row["fits"]]
    assert "odd" in misfits
    assert f"{len(misfits)} fit no topic well" in "".join(summary(store.stage("url-variance")))
