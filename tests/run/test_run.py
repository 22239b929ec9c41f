import csv
import json
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import microtopics as mt
from microtopics.cli import main
from microtopics.metrics.clustering import nmi
from microtopics.run.plan import Request
from microtopics.tables.graph import SCHEMAS, STAGES
from stores import rows, table, versions


def test_every_post_has_one_row_and_the_planted_topics_are_found(built, corpus):
    topics = {row["id"]: row["topic"] for row in rows(built.lake.folder, "post_topics")}
    labels = list(csv.DictReader((corpus / "labels.csv").read_text().splitlines()))
    assert len(table(built.lake.folder, "post_topics")) == len(topics) == len(labels)
    assert nmi([row["label"] for row in labels], [topics[row["id"]] for row in labels]) > 0.85


def test_the_tables_agree_with_each_other(built):
    folder = built.lake.folder
    labelled = [row for row in rows(folder, "post_topics") if row["fits"]]
    assert {row["topic"]: row["posts"] for row in rows(folder, "topics")} == Counter(r["topic"] for r in labelled)
    days = {(row["topic"], row["day"]): row["posts"] for row in rows(folder, "topic_days")}
    assert days == Counter((row["topic"], row["day"]) for row in labelled)
    prints = {row["id"]: row["fingerprint"] or row["id"] for row in rows(folder, "posts")}
    distinct = Counter(topic for topic, _ in {(row["topic"], prints[row["id"]]) for row in labelled})
    assert {row["topic"]: row["distinct_posts"] for row in rows(folder, "topics")} == distinct
    by_days = Counter(row["topic"] for row in rows(folder, "topic_days") for _ in range(row["distinct_posts"]))
    assert by_days == distinct
    assert built.last_run().versions == dict.fromkeys(SCHEMAS, 0)


def test_topics_have_every_facet_in_real_words(built):
    terms = rows(built.lake.folder, "topic_terms")
    assert {row["facet"] for row in terms} == {"social", "auxiliary", "person", "organization", "location"}
    spellings = {row["term"]: row["word"] for row in terms}
    assert (spellings["batteri"], spellings["ferment"]) == ("battery", "fermentation")


def test_an_existing_store_is_not_overwritten(built, corpus):
    with pytest.raises(mt.UserError, match="refresh"):
        built.run(corpus / "posts.parquet")


def test_a_folder_with_other_tables_is_left_alone(spark, corpus, tmp_path):
    spark.range(3).write.format("delta").save(str(tmp_path / "tables" / "posts"))
    with pytest.raises(mt.UserError, match="already has a table named posts"):
        mt.Store(spark, tmp_path).run(corpus / "posts.parquet")
    assert len(table(tmp_path, "posts")) == 3


def test_bare_messy_input_loses_nothing(spark, tmp_path, capsys):
    texts = [
        "river flood rain",
        "flood rain boats",
        "goal match fans",
        "match fans stadium",
        "",
        "http://a.example/x",
    ]
    lines = [json.dumps({"id": 2**53 + number, "text": text}) for number, text in enumerate(texts)]
    (tmp_path / "posts.jsonl").write_text("\n".join([*lines, lines[0], '{"id": 1, "te']))
    main(["run", str(tmp_path / "posts.jsonl"), "--out", str(tmp_path / "store"), "--topics", "2"])
    assert "Read 8 records: 6 new posts, 1 duplicates, 1 rejected." in capsys.readouterr().out
    labels = rows(tmp_path / "store", "post_topics")
    assert [row["id"] for row in labels] == [str(2**53 + number) for number in range(6)]
    assert labels[0]["topic"] == labels[1]["topic"] != labels[2]["topic"] == labels[3]["topic"]
    assert all(row["topic"] is None and row["reason"] for row in labels[4:])
    assert [row["record"] for row in rows(tmp_path / "store", "rejects")] == ["line 8"]


def test_every_stage_alone_gives_what_the_run_gave(spark, built, copy):
    store = mt.Store(spark, copy)
    store._update(Request("stage", stages=set(STAGES) - {"thread-topics"}))
    changed = {name for name, version in versions(copy).items() if version}
    assert {
        "url_terms",
        "url_variance",
        "hashtag_terms",
        "thread_posts",
        "post_entities",
        "post_topics",
    } < changed
    for name in changed - {"runs"}:
        assert rows(copy, name) == rows(built.lake.folder, name), name


def test_a_stage_changes_its_own_table_alone(spark, copy):
    main(["stage", "hashtag-tts", "--out", str(copy), "--set", "enrichment.hashtag_terms=3"])
    assert {name for name, version in versions(copy).items() if version} == {"hashtag_terms", "runs"}
    assert {row["rank"] for row in rows(copy, "hashtag_terms")} == {1, 2, 3}


def test_train_keeps_the_ids_and_names_of_topics_that_correspond(spark, built, copy):
    main(["name", "3", "My topic", "--out", str(copy)])
    main(["train", "--out", str(copy), "--seed", "5"])
    before, after = rows(built.lake.folder, "post_topics"), rows(copy, "post_topics")
    assert sum(old["topic"] == new["topic"] for old, new in zip(before, after, strict=True)) > 0.9 * len(before)
    assert {row["topic"]: row["name"] for row in rows(copy, "topics")}[3] == "My topic"


def test_threads_gives_every_thread_a_topic(spark, copy):
    main(["threads", "--out", str(copy), "--topics", "6"])
    found = rows(copy, "thread_topics")
    assert sorted(row["thread_id"] for row in found) == sorted({row["thread_id"] for row in rows(copy, "posts")})
    assert {row["topic"] for row in found} == set(range(6))
    assert len(rows(copy, "topics")) == 8


def test_infer_gives_stored_posts_their_stored_labels_and_changes_nothing(built, corpus, tmp_path):
    folder = Path(built.lake.folder)
    before = sorted(folder.rglob("*"))
    main(
        [
            "infer",
            str(corpus / "posts.parquet"),
            "--out",
            str(folder),
            "--to",
            f"{tmp_path}/l.parquet",
            "--vectors",
        ]
    )
    inferred = pq.read_table(tmp_path / "l.parquet").sort_by("id")
    stored = table(folder, "post_topics").sort_by("id")
    assert inferred["topic"].equals(stored["topic"])
    assert len(inferred["vector"][0]) == 8
    assert sorted(folder.rglob("*")) == before
    assert [path.name for path in tmp_path.iterdir()] == ["l.parquet"]


def test_inferred_csv_holds_no_formula(built, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n=1+1,sourdough bread recipe\n")
    main(["infer", str(tmp_path / "in.csv"), "--out", built.lake.folder, "--to", str(tmp_path / "out.csv")])
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert row["id"] == "'=1+1"
    assert "sourdough" in row["name"] or "bread" in row["name"]
