"""Files that are read while they are being written."""

import pytest

from readings import Store

# Each is read up to each mark, and then whole.
FILES = {
    "text last": "id,text\n1,rain\n2,rain| a|ll day\n3,snow\n",
    "no ids": "author,text\nana,rain\nana,rain| a|ll day\nana,snow\n",
    "author last": "text,author\nrain,ana\nwind,a|n|a\n",
    "time last": "id,text,created_at\n1,rain,2024-01-30T10:00:01Z\n2,wind,2024-0|1-31|T10:00:01Z\n",
    "id last": "text,id\nrain,1\nwind,1|2|3\nsnow,12\n",
    "visibility last": "id,text,visibility\n1,rain,public\n2,wind,|pub|lic\n3,secret,direct\n",
    "quoted lines": 'id,text\n1,rain\n2,"wind\nand, then\n|more, and| more"\n',
    "too many cells": "id,text\n1,rain\n2,wi|nd|, snow\n",
    "json": '{"id": 1, "text": "rain"}\n{"id": 2, "text": "wi|nd"}|\n',
}


def posts(store):
    return store.posts.select("id", "text", "digest").sort("id").collect()


def test_a_file_gives_the_right_posts_once_it_is_complete(spark, save):
    store, at_once = Store(spark), Store(spark)
    for marks in (1, 2, 3):
        paths = [save("".join(content.split("|")[:marks]), name) for name, content in FILES.items()]
        store.read(*paths, prefix_ids=True)
    at_once.read(*paths, prefix_ids=True)
    assert posts(store) == posts(at_once)


def test_plain_lines_too(spark, save):
    store = Store(spark)
    store.read(save("rain\nrain"), format="lines")
    store.read(save("rain\nrain all day\nsnow"), format="lines")
    assert sorted(store.texts().values()) == ["rain", "rain all day", "snow"]


def test_a_file_that_is_written_again_cuts_no_stored_post(spark, save):
    store, whole = Store(spark), "id,text,author,created_at\n1,rain all day,ana,2024-01-30T10:00:01Z\n"
    other = "id,text\n2,wind all night\n"
    store.read(save(whole), save(other, "other"))
    assert "removed" not in store.read(save(whole[:-5]), save(other[:-5], "other"))


def test_the_start_of_a_cell_bars_no_post_for_good(spark, save):
    files = {
        "authors": "id,text,author\n21,rain,ana|bel\n",
        "reposts": "id,text,repost_of\n22,wind,1|23\n",
        "private": "text,visibility,id\nsnow,public,2\nsecret,direct,2|4\n",
    }
    store = Store(spark)
    store.forget("ana", ids=spark.sql("SELECT 1 AS id"))
    for marks in (1, 2):
        store.read(*(save("".join(content.split("|")[:marks]), name) for name, content in files.items()))
    assert store.texts() == {"2": "snow", "21": "rain", "22": "wind"}


def test_a_whole_copy_completes_a_cut_one(spark, save):
    store = Store(spark)
    store.read(save("id,text\n1,rain a", "cut"))
    store.read(save("id,text\n1,rain all day\n", "whole"))
    assert store.texts() == {"1": "rain all day"}


@pytest.mark.parametrize("header", ["id,text", "number,text"])
def test_a_finished_file_without_a_last_newline_keeps_its_last_row(spark, save, header):
    store = Store(spark)
    store.read(save(f"{header}\n1,rain"))
    assert "removed" not in store.read(save(f"{header}\n1,rain\n2,wind"))
    store.read(save(f"{header}\n3,snow\n4,wind all night"))  # The next day's export has the same name.
    assert sorted(store.texts().values()) == ["rain", "snow", "wind", "wind all night"]
