import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from microtopics.run.summary import reading_lines
from readings import Store

HEADER = "id,text,visibility\n1,open,public\n"


@pytest.mark.parametrize("end", ["", ",", ",d", ",dir", ",pub", ",friends\n", ",direct"])
def test_a_row_that_is_not_known_to_be_public_is_private(read, end):
    found = read(f"{HEADER}2,secret{end}")
    assert [record.kind for record in found] == ["post", "private"]
    assert "secret" not in str(found)


@pytest.mark.parametrize("end", [",public", ",Unlisted", ",\n"])
def test_a_last_row_that_is_public_is_kept(read, end):
    assert [record.text for record in read(f"{HEADER}2,open too{end}")] == ["open", "open too"]


@pytest.mark.parametrize("value", [0, False, ["public"], {"to": "all"}, "NA"])
def test_a_visibility_of_another_type_is_private(read, value):
    assert [record.kind for record in read([{"id": 1, "text": "secret", "visibility": value}])] == ["private"]


def test_a_visibility_that_was_added_to_a_tweet_counts(read):
    tweet = {"id": "1", "text": "secret", "edit_history_tweet_ids": ["1"], "visibility": "direct"}
    assert [record.kind for record in read([tweet])] == ["private"]


def test_the_lines_of_a_text_that_is_cut_short_do_not_pass_for_rows(read):
    found = read(f'{HEADER}2,"dear\nsecret, secret,\nsecret, secret, secret\nsecret')
    assert [record.kind for record in found] == ["post", "reject", "private", "private", "reject"]
    assert "secret" not in str(found)


def test_no_reject_quotes_its_record(read):
    lines = [json.dumps({"id": id, "text": "open"}) for id in range(200)]
    lines += ['{"text": "secret", "visibility": "public"}', '{"id": 201, "text": "secret", "visibility": "dir']
    found = read("\n".join(lines))
    assert [record.record for record in found[200:]] == ["line 201", "line 202"]
    assert "secret" not in str(found)


def test_the_summary_names_a_few_unknown_values_and_no_text(spark, save):
    values = ["friends", "friends", "dir", "direct", "my secret", "x" * 21, "secret", *(f"z{n}" for n in range(9))]
    counts = Store(spark).read(save(HEADER + "".join(f"{n},secret,{value}\n" for n, value in enumerate(values, 2))))
    assert reading_lines(counts | {"records": 17}, "UTC")[1] == (
        "15 posts count as private for an unknown visibility, such as 'dir', 'friends', 'z0', 'z1', 'z2'."
    )


@pytest.mark.parametrize("ids", ["id", "ignored"])
def test_a_post_that_was_made_private_goes_and_no_old_export_brings_it_back(spark, save, ids):
    def export(name, *visibilities):
        return save(f"{ids},text,visibility\n" + "".join(f"{n},p{n},{v}\n" for n, v in enumerate(visibilities)), name)

    store = Store(spark)
    store.read(export("old", "public", "public", "public"))
    assert store.read(export("new", "public", "direct", "pubic", "private"))["removed"] == 2
    store.read(export("old", "public", "public", "public", "public"))
    assert list(store.texts().values()) == ["p0"]
    store.read(export("new", "public", "public", "public"))  # Mending a slip undoes it.
    assert sorted(store.texts().values()) == ["p0", "p2"]
    store.read(export("newest", "public", "direct"), include_private=True)
    assert sorted(store.texts().values()) == ["p0", "p1", "p2"]


@pytest.mark.parametrize("name", ["", "*/*/*.parquet", "visibility=direct", "visibility=direct/lang=en/part.parquet"])
def test_a_private_folder_is_private_however_it_is_named(spark, save, tmp_path, name):
    for id, visibility in enumerate(["direct", "public", "__HIVE_DEFAULT_PARTITION__"]):
        folder = tmp_path / "posts" / f"visibility={visibility}" / "lang=en"
        folder.mkdir(parents=True)
        pq.write_table(pa.table({"id": [id], "text": [visibility]}), folder / "part.parquet")
    store = Store(spark)
    assert store.read(tmp_path / "posts" / name)["private"] == 1
    assert sorted(store.texts()) == ([] if "direct" in name else ["1", "2"])


def test_folders_give_any_column_to_files_of_any_format(spark, save, tmp_path):
    folder = "posts/author=ana%2Fbo/created_at=2024-01-31 18%3A05%3A00/scope=public"
    save("id,text\n1,rain\n", f"{folder}/a.csv")
    save([{"id": 2, "text": "rain"}, {"id": 3, "text": "rain", "author": "cyd"}], f"{folder}/b.jsonl")
    save("text\nrain\n", f"{folder}/id=4/c.csv")
    save("id,text,scope\n5,secret,public\n", "posts/scope=direct/d.csv")
    save([{"id": "6", "text": "secret", "edit_history_tweet_ids": ["6"]}], "posts/scope=direct/e.jsonl")
    store = Store(spark)
    store.read(tmp_path / "posts", columns={"visibility": "scope"})
    found = store.posts.selectExpr("id", "author", "unix_seconds(created_at)").sort("id").collect()
    assert list(map(tuple, found)) == [(id, "cyd" if id == "3" else "ana/bo", 1706724300) for id in "1234"]
