"""Many cases share each call of `settle`, since a call costs seconds. Each case has an id of its own."""

import os
import re

import deltalake
import pyarrow as pa
import pytest

from microtopics import schemas
from microtopics.engine.frames import hold_in_memory
from microtopics.errors import UserError
from microtopics.ingest import claims
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.reader import frame_records, read_records
from microtopics.ingest.reconciliation import settle
from readings import SETTINGS, Store

TIME = "2024-01-01T12:00:07Z"


def row(id, text, **more):
    return {"id": id, "text": text, "author": "ana", "created_at": TIME, **more}


def tweet(id, text, *earlier, **more):
    return {"id": id, "text": text, "edit_history_tweet_ids": [*earlier, id], **more}


def retweet(id, original):
    return tweet(id, "RT @ana: regret", referenced_tweets=[{"type": "retweeted", "id": original}])


def deletion(id):
    return {"data": {"delete": {"tweet": {"id": id}}}}


@pytest.mark.parametrize("few", [claims.BROADCAST_IDS, 0])
def test_edits_and_deletions_are_followed_and_old_exports_undo_neither(spark, save, monkeypatch, few):
    monkeypatch.setattr(claims, "BROADCAST_IDS", few)
    old_rows = [
        row("copy", "same"),
        row("copy", "same"),
        row("dated", "second", edited_at="2024-01-02"),
        row("dated", "first"),
        row("undated", "first"),
        row("appended", "a first try"),
        row("appended", "second"),
        {"id": "broken"},
    ]
    old_tweets = [
        tweet("1", "typo"),
        tweet("3", "regret"),
        retweet("4", "3"),
        tweet("5", "cut…"),
        deletion("6"),
    ]
    new_rows = [row("dated", "third", edited_at="2024-01-03"), row("undated", "second"), row("copy", "same")]
    new_tweets = [tweet("2", "mended", "1"), deletion("3"), tweet("5", "cut no more"), tweet("6", "too late")]
    old = save(old_rows, "old rows"), save(old_tweets, "old tweets")
    new = save(new_rows, "new rows"), save(new_tweets, "new tweets")
    for path in old:
        os.utime(path, (1, 1))
    latest = {"copy": "same", "dated": "third", "undated": "second", "appended": "second"}
    latest |= {"2": "mended", "5": "cut no more"}

    store = Store(spark)
    assert store.read(*old) == {
        "posts": 8,
        "duplicates": 1,
        "edits": 2,
        "rejects": 1,
        "deletions": 1,
        "tombstones": 1,
    }
    assert store.read(*new) == {
        **{"posts": 4, "duplicates": 1, "deleted": 1, "deletions": 1},
        **{"updated": 3, "removed": 6, "tombstones": 3},
    }
    again = store.read(*old, save([retweet("7", "3")], "late retweet"))
    assert again == {"duplicates": 3, "edits": 6, "deleted": 3, "deletions": 1, "rejects": 1, "tombstones": 1}
    assert store.texts() == latest

    at_once = Store(spark)
    at_once.read(*old, *new)
    first, second = (each.posts.drop("source").sort("id").collect() for each in (at_once, store))
    assert first == second


def test_an_erased_author_is_known_by_handle_and_by_account(spark, save):
    def by(id, handle, account, text="words", **more):
        return tweet(id, text, author={"id": account, "username": handle}, **more)

    store = Store(spark)
    tweets = [by("1", "Ana", "71"), by("2", "bob", "72"), by("3", "cyd", "73"), by("9", "dee", "74")]
    tweets += [by("4", "dee", "74", referenced_tweets=[{"type": "retweeted", "id": "2"}])]
    tweets += [by("5", "dee", "74", referenced_tweets=[{"type": "retweeted", "id": "80", "author_id": "72"}])]
    rows = [row("6", "words", author="@BOB"), row("7", "RT @ana: never stored", author="dee")]
    store.read(save(tweets, "tweets"), save(rows, "rows"))
    assert store.forget("@aNa", ids=spark.sql("SELECT 3 AS id"))["removed"] == 3
    assert store.read(save([{"data": {"user_delete": {"user": {"id": "72"}}}}], "events"))["removed"] == 4
    assert list(store.texts()) == ["9"]

    later = [tweet("10", "words", author_id="71"), by("11", "renamed", "72"), by("12", "bob", "75"), *tweets]
    store.read(save(later, "later"), save([row("13", "words", author="bob"), *rows], "later rows"))
    assert sorted(store.texts()) == ["12", "9"]  # Another account has taken the handle.
    assert not re.search("ana|bob", str(store.deleted.drop("source").collect()), re.IGNORECASE)
    assert store.forget("ana") == {"deletions": 1}


def test_a_suspended_account_loses_its_posts_until_then_and_a_deleted_one_all(spark, save):
    def skeet(did, key, time=TIME):
        commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": key}
        return {"did": did, "time_us": 1, "commit": commit | {"record": {"text": f"{did} {key}", "createdAt": time}}}

    def status(id, account, time=TIME):
        return {
            "id_str": id,
            "text": f"{account} {id}",
            "created_at": time,
            "user": {"id": account, "screen_name": "x"},
        }

    june, july = 1717200000, "2024-07-01T00:00:01Z"
    statuses = ("deleted", "takendown", "deactivated", "throttled")
    events = [{"did": name, "time_us": june * 10**6, "account": {"active": False, "status": name}} for name in statuses]
    names = {1: "user_delete", 2: "user_suspend", 3: "user_protect", 4: "user_unprotect"}
    notices = [{name: {"id": account, "timestamp_ms": f"{june}000"}} for account, name in names.items()]
    old = [skeet(name, "old") for name in statuses] + [status(f"1{account}", account) for account in names]
    new = [skeet(name, "new", july) for name in statuses] + [status(f"2{account}", account, july) for account in names]
    store = Store(spark)
    store.read(save(old, "old"))
    assert store.read(save(events, "events"), save(notices, "notices"))["removed"] == 6
    store.read(save(old + new, "new"))
    kept = {"takendown new", "deactivated new", "throttled old", "throttled new", "2 22", "3 23", "4 14", "4 24"}
    assert set(store.texts().values()) == kept
    assert "at://" not in str(store.deleted.collect())


def test_a_table_is_followed_and_a_file_is_only_added_to(spark, save, monkeypatch):
    monkeypatch.setattr("microtopics.run.inputs.source_version", lambda *_: None)  # A view has no history.

    def fill(*rows):
        spark.createDataFrame(list(rows), "id string, text string").createOrReplaceGlobalTempView("posts")

    store, table = Store(spark), "global_temp.posts"
    fill(("1", "stays"), ("2", "first"), ("3", "goes"), ("4", "goes and returns"))
    store.read(table, save("id,text\n8,dropped from the file\n"))
    fill(("1", "stays"), ("2", "second"))
    counts = store.read(table, save("id,text\n9,new\n"))
    assert counts == {"posts": 2, "duplicates": 1, "updated": 1, "removed": 3, "tombstones": 2}
    fill(("2", "second"), ("4", "goes and returns"))
    store.read(table, save("id,text\n2,first\n3,goes\n", "old export"))
    assert store.texts() == {"2": "second", "4": "goes and returns", "8": "dropped from the file", "9": "new"}
    fill()
    assert store.read(table) == {"removed": 2, "tombstones": 2}


def test_different_posts_under_one_id_are_refused(spark, save):
    first = [
        {"id": 1, "text": "rain"},
        row(2, "lol"),
        row(3, "rain", created_at="2024-01-01"),
        row(4, "rain"),
    ]
    second = [{"id": 1, "text": "sun"}, row(2, "lol", author="bo", created_at=None)]
    second += [row(3, "sun", created_at="2024-01-01"), row(4, "sun", created_at="2024-01-05T08:00:01Z")]
    store = Store(spark)
    with pytest.raises(UserError, match=r"'1' \(and 3 more\) in .*a\.jsonl and .*b\.jsonl.*--prefix-ids"):
        store.read(save(first, "a.jsonl"), save(second, "b.jsonl"))
    store.read(save(first, "a.jsonl"))
    with pytest.raises(UserError, match=r"\(and 3 more\) in .*the earlier .*a\.jsonl.*--prefix-ids"):
        store.read(save(second, "a.jsonl"))


def test_ambiguity_far_into_the_input_is_a_plain_error(spark, save):
    path = save("id,text,date\n" + "".join(f"{id},a,\n" for id in range(200)) + "200,a,01/02/2024\n")
    with pytest.raises(UserError, match=r"line 202.*date_order"):
        Store(spark).read(path)
    with pytest.raises(UserError, match="most times cannot be read, such as 'soon'"):
        Store(spark).read(save("id,text,date\n1,a,soon\n2,b,later\n3,c,2024-01-01\n"))
    rounded = frame_records(spark.sql("SELECT '1' AS id, 'a' AS text, '1.2316E+18' AS parent_id"), SETTINGS)
    with pytest.raises(UserError, match=r"1\.2316E\+18 was rounded"):
        settle(rounded, SETTINGS, hold_in_memory)


def test_a_large_delta_table_settles_without_broadcasts(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "BROADCAST_IDS", 0)
    rows = [("1", "rain"), ("1", "rain"), ("2", "wind"), (None, "may be deleted later")]
    deltalake.write_deltalake(tmp_path, pa.table(list(zip(*rows, strict=True)), ["id", "text"]))
    settled = settle(read_records(spark, list_sources([tmp_path], SETTINGS), SETTINGS), SETTINGS, hold_in_memory)
    assert settled.posts.schema.simpleString() == schemas.READ_POSTS.simpleString()
    assert sorted(map(tuple, settled.posts.select("id", "text").collect())) == [("1", "rain"), ("2", "wind")]
    assert [tuple(reject) for reject in settled.rejects.collect()] == [(str(tmp_path), "a row", "no id")]
