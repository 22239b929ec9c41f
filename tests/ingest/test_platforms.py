"""Each platform's parser, on made-up records."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microtopics.errors import UserError
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.platforms import exports
from microtopics.ingest.settings import InputSettings
from microtopics.ingest.source import Source

NOON = 1_704_110_400_000_000  # 2024-01-01 12:00 UTC
ISO = "2024-01-01T12:00:00.000Z"
LINK = {"url": "https://t.co/a", "expanded_url": "https://example.org/story"}
V1 = {
    "id_str": "20",
    "created_at": "Mon Jan 01 12:00:00 +0000 2024",
    "text": "Rain &amp; wind…",
    "user": {"screen_name": "ana"},
    "in_reply_to_status_id_str": "10",
    "lang": "en",
    "entities": {"urls": [{"url": "https://t.co/s", "expanded_url": "https://twitter.com/i/web/status/20"}]},
    "extended_tweet": {
        "full_text": "Rain &amp; wind all day https://t.co/a https://t.co/m",
        "entities": {"urls": [LINK], "media": [{"url": "https://t.co/m"}]},
    },
}
V2 = {
    "id": "21",
    "author_id": "7",
    "created_at": ISO,
    "conversation_id": "10",
    "edit_history_tweet_ids": ["19", "21", "25"],
    "referenced_tweets": [{"type": "replied_to", "id": "11"}],
    "text": "Oslo is…",
    "note_tweet": {
        "text": "Oslo is under snow https://t.co/a",
        "entities": {"urls": [{**LINK, "title": "Snow"}]},
    },
    "entities": {
        "annotations": [
            {"type": "Place", "normalized_text": "Oslo"},
            {"type": "Product", "normalized_text": "Ski"},
        ]
    },
}
WEB = {
    "rest_id": "20",
    "core": {"user_results": {"result": {"rest_id": "7", "core": {"screen_name": "ana"}}}},
    "legacy": {"full_text": "Rain…", "created_at": V1["created_at"]},
    "note_tweet": {"note_tweet_results": {"result": {"text": "Rain all day", "entity_set": {"urls": [LINK]}}}},
}
SKEET = {
    "$type": "app.bsky.feed.post",
    "createdAt": ISO,
    "langs": ["fr"],
    "text": "été example.org/st...",
    "facets": [{"index": {"byteStart": 6, "byteEnd": 23}, "features": [{"uri": "https://example.org/story"}]}],
    "embed": {"external": {"uri": "https://example.org/story", "title": "Heat", "description": "A hot week"}},
    "reply": {
        "parent": {"uri": "at://did:b/app.bsky.feed.post/p"},
        "root": {"uri": "at://did:b/app.bsky.feed.post/r"},
    },
}
STATUS = {
    "id": "5",
    "created_at": ISO,
    "visibility": "unlisted",
    "account": {"acct": "ana@example.org"},
    "spoiler_text": "Storm",
    "content": '<p>Trees &amp; wires<br>down <a href="https://example.org/tags/wind">#<span>wind</span></a></p>'
    '<p><a href="https://example.org/s"><span class="invisible">https://</span>example.org/s</a></p>',
    "card": {"url": "https://example.org/story", "title": "Gale", "description": ""},
}
SUBMISSION = {
    "id": "abc",
    "title": "Q&amp;A",
    "selftext": "",
    "url": "https://example.org/story",
    "author": "ana",
    "created_utc": 1704110400,
}
COMMENT = {
    "id": "abc",
    "link_id": "t3_abc",
    "parent_id": "t3_abc",
    "body": "Yes",
    "created_utc": "1704110400",
}


def jetstream(operation, record=None, collection="app.bsky.feed.post"):
    commit = {"operation": operation, "collection": collection, "rkey": "k", "record": record}
    return {"did": "did:a", "time_us": NOON + 5, "kind": "commit", "commit": commit}


def frame(kind, **fields):
    payload = {"$type": f"network.bsky.jetstream.subscribeEvents#{kind}", "did": "did:a", **fields}
    return {"$type": "message", "payload": {**payload, "seq": 1, "time": "2024-01-01T12:00:00.000005Z"}}


def tap(operation, record, collection, rkey):
    commit = {"did": "did:a", "action": operation, "collection": collection, "rkey": rkey, "record": record}
    return {"id": 1, "type": "record", "record": {**commit, "rev": "3khw6jkto2722"}}


def test_an_extended_tweet_gives_its_full_text_and_only_its_expanded_links(read):
    (post,) = read([V1])
    assert post.text == "Rain & wind all day https://t.co/a https://t.co/m"
    assert (post.id, post.author, post.created_at, post.parent_id) == ("20", "ana", NOON, "10")
    assert post.urls == ["https://example.org/story"]
    assert set(post.short_urls) == {"https://t.co/a", "https://t.co/m"}


def test_a_link_to_the_tweet_itself_is_no_page(read):
    (post,) = read([{**V1, "extended_tweet": None}])
    assert (list(post.urls), post.short_urls) == ([], ["https://t.co/s"])


def test_a_retweet_takes_its_originals_text_and_links(read):
    (post,) = read([{"id_str": "30", "text": "RT @ana: Rain…", "user": {"screen_name": "bo"}, "retweeted_status": V1}])
    assert post.text.startswith("RT @ana: Rain & wind all day")
    assert (post.author, post.repost_of, post.urls) == ("bo", "20", ["https://example.org/story"])


def test_a_streams_notices_are_told_from_its_tweets(read):
    protected = {**V1, "user": {"screen_name": "ana", "protected": True}}
    found = read([{"limit": {"track": 3}}, V1, {"delete": {"status": {"id": 20, "id_str": "20"}}}, protected])
    assert [(record.kind, record.id) for record in found] == [
        ("other_event", None),
        ("post", "20"),
        ("deletion", "20"),
        ("private", "20"),
    ]


def test_a_page_a_stream_and_flattened_tweets_read_alike(read):
    user = {"id": "7", "username": "ana"}
    forms = [
        {"data": [V2], "includes": {"users": [user], "tweets": [{"id": "11", "text": "Only included"}]}},
        {"data": V2, "includes": {"users": [user]}, "matching_rules": []},
        {**V2, "author": user},
    ]
    (post,), *others = (read([form]) for form in forms)
    assert others == [[post], [post]]
    assert (post.text, post.author) == ("Oslo is under snow https://t.co/a", "ana")
    assert (post.parent_id, post.conversation_id, post.replaces) == ("11", "10", ["19"])
    assert post.entities == [("location", "Oslo")]
    assert post.cards == [("https://example.org/story", "Snow", None)]


def test_a_retweet_in_a_page_finds_its_original_among_the_includes(read):
    retweet = {"id": "40", "text": "RT @ana: Oslo…", "referenced_tweets": [{"type": "retweeted", "id": "21"}]}
    found = read([{"data": [retweet], "includes": {"tweets": [V2]}}, {"meta": {"result_count": 0}}])
    assert [record.kind for record in found] == ["post", "other_event"]
    assert (found[0].text, found[0].repost_of) == ("RT @ana: Oslo is under snow https://t.co/a", "21")


def test_the_names_with_post_read_as_those_with_tweet(read):
    retweet = {"id": "40", "text": "RT @ana: Oslo…", "referenced_tweets": [{"type": "retweeted", "id": "21"}]}
    page = json.dumps({"data": [V2, retweet], "includes": {"tweets": [V2]}})
    renamed = page.replace("_tweet", "_post").replace('"tweets"', '"posts"')
    assert read(renamed) == read(page)
    assert read(json.dumps(V2).replace("_tweet", "_post")) == read([V2])


def test_a_scrubbed_place_deletes_nothing(read):
    results = [{"id": "1", "action": "delete", "reason": reason} for reason in ("scrub_geo", "deleted")]
    stream = {"data": {"scrub_geo": {"user": {"id": "7"}, "up_to_tweet_id": "9"}}}
    assert [record.kind for record in read([*results, stream])] == ["other_event", "deletion", "other_event"]
    assert [record.kind for record in read(results[:1])] == ["other_event"]


def test_the_activity_stream_gives_posts_and_no_messages(read):
    def event(kind, payload):
        includes = {"users": [{"id": "7", "username": "ana"}]}
        return {"data": {"event_uuid": "1", "event_type": kind, "payload": payload, "includes": includes}}

    message = {"id": "3", "text": "Secret", "event_type": "MessageCreate"}
    events = [event("post.create", V2), event("post.delete", {"id": "21"}), event("dm.received", message)]
    post, *others = read([*events, {"data": [message]}])
    assert (post.id, post.author, post.parent_id) == ("21", "ana", "11")
    assert [record.kind for record in others] == ["deletion", "other_event", "private"]


def test_the_sites_own_form_gives_long_posts_reposts_and_protected_accounts(read):
    legacy = {"full_text": "RT @ana: Rain…", "retweeted_status_result": {"result": {"tweet": WEB}}}
    protected = {**WEB, "core": {"user_results": {"result": {"privacy": {"protected": True}}}}}
    post, repost, private = read([{"data": item} for item in (WEB, {"rest_id": "30", "legacy": legacy}, protected)])
    assert (post.id, post.author, post.text, post.urls) == ("20", "ana", "Rain all day", [LINK["expanded_url"]])
    assert (repost.repost_of, repost.text, private.kind) == ("20", "RT @ana: Rain all day", "private")


def test_user_records_are_refused(read):
    with pytest.raises(UserError, match="not posts"):
        read([{"data": [{"id": "7", "username": "ana", "public_metrics": {}}], "includes": {}}])


def test_an_archive_gives_tweets_edits_and_deletions(read):
    tweet = {"id_str": "9", "full_text": "Hello", "edit_info": {"initial": {"editTweetIds": ["8", "9"]}}}
    items = [{"tweet": tweet}, {"tweet": {"id_str": "3", "full_text": "Oops", "deleted_at": ISO}}]
    post, deletion = read("window.YTD.tweets.part0 = " + json.dumps(items, indent=2))
    assert (post.text, post.author, post.replaces) == ("Hello", None, ["8"])
    assert (deletion.kind, deletion.id, deletion.text) == ("deletion", "3", None)


def test_jetstream_events_and_post_views_share_their_ids(read):
    uri = "at://did:a/app.bsky.feed.post/k"
    events = [jetstream("create", SKEET), jetstream("update", SKEET), jetstream("delete")]
    post, edit, deletion, like = read([*events, jetstream("delete", collection="app.bsky.feed.like")])
    assert read(json.dumps({"feed": [{"post": {"uri": uri, "record": SKEET}}], "cursor": "c"})) == [post]
    assert (post.id, deletion.id, deletion.kind, like.kind) == (uri, uri, "deletion", "other_event")
    assert (post.parent_id, post.language, edit.edited_at) == (
        SKEET["reply"]["parent"]["uri"],
        "fr",
        NOON + 5,
    )
    assert (post.urls, post.short_urls) == (["https://example.org/story"], ["example.org/st..."])
    assert post.cards == [("https://example.org/story", "Heat", "A hot week")]


def test_both_forms_of_jetstream_and_tap_read_alike(read):
    events = [jetstream("create", SKEET), jetstream("update", SKEET), jetstream("delete"), jetstream("create", {}, "x")]
    frames = [frame("commit", **event["commit"]) for event in events]
    assert read(frames) == read([each["payload"] for each in frames]) == read(events)
    assert read([tap(**event["commit"]) for event in events]) == read(events)


def test_jetstreams_notices_and_accounts(read):
    error = {"$type": "error", "error": "ConsumerTooSlow", "message": "Too slow"}
    gone = {"id": 2, "type": "identity", "identity": {"did": "did:b", "status": "deleted"}}
    found = read([frame("info", name="Old"), error, frame("sync"), frame("account", account={"status": "takendown"})])
    assert [record.kind for record in found] == ["other_event"] * 3 + ["erasure"]
    assert (found[-1].author, found[-1].created_at) == ("did:a", NOON + 5)
    assert [(record.kind, record.author) for record in read([gone])] == [("erasure", "did:b")]


def test_a_bluesky_thread_gives_every_post_in_it(read):
    def node(key, **more):
        return {"post": {"uri": f"at://did:a/app.bsky.feed.post/{key}", "record": SKEET}, **more}

    found = read([{"thread": node("b", parent=node("a"), replies=[node("c", replies=[node("d")])])}])
    assert sorted(post.id[-1] for post in found) == ["a", "b", "c", "d"]


def test_a_status_becomes_text_with_its_card_under_its_link(read):
    (post,) = read(json.dumps({"ancestors": [], "descendants": [STATUS]}))
    assert post.text == "Storm\n\nTrees & wires\ndown #wind\n\nhttps://example.org/s"
    assert (post.urls, post.cards) == (["https://example.org/s"], [("https://example.org/s", "Gale", None)])


@pytest.mark.parametrize(
    "content",
    [
        '<p class="quote-inline">RE: <a href="https://example.org/1"><span>example.org/1</span></a></p><p>So true</p>',
        '<p>So<span class="quote-inline"><br/>RE: <a href="https://example.org/1"><span>x</span>/1</a></span> true</p>',
    ],
)
def test_the_servers_link_to_a_quoted_post_is_left_out(read, content):
    (post,) = read([{**STATUS, "content": content, "spoiler_text": "", "card": None}])
    assert (post.text, post.urls) == ("So true", [])


def test_boosts_and_stream_events_are_read(read):
    boost = {**STATUS, "id": "6", "content": "", "spoiler_text": "", "reblog": STATUS}
    post, deletion = read([{"event": "update", "payload": json.dumps(boost)}, {"event": "delete", "payload": "5"}])
    assert (post.id, post.repost_of, post.text[:12]) == ("6", "5", "Storm\n\nTrees")
    assert (deletion.kind, deletion.id) == ("deletion", "5")


@pytest.mark.parametrize("visibility", ["private", "direct"])
def test_private_statuses_are_read_only_on_request(read, visibility):
    status = {**STATUS, "visibility": visibility}
    assert [(record.kind, record.text) for record in read([status])] == [("private", None)]
    assert [record.kind for record in read([status], include_private=True)] == ["post"]


def test_a_platforms_reject_keeps_no_text(read):
    *_, reject = read(json.dumps(STATUS) + "\n" + json.dumps({**STATUS, "visibility": "direct"})[:-9])
    assert (reject.kind, reject.record) == ("reject", "line 2")


def test_reddit_threads_whether_ids_are_names_or_numbers(read):
    replies = [{**COMMENT, "id": "d", "parent_id": "t1_e"}, {**COMMENT, "id": "f", "parent_id": int("d", 36)}]
    found = read([SUBMISSION, COMMENT, *replies, {**COMMENT, "id": "g", "parent_id": int("abc", 36)}])
    assert [(post.id, post.parent_id) for post in found] == [
        ("t3_abc", None),
        ("t1_abc", "t3_abc"),
        ("t1_d", "t1_e"),
        ("t1_f", "t1_d"),
        ("t1_g", "t3_abc"),
    ]
    assert {(post.conversation_id, post.created_at) for post in found} == {("t3_abc", NOON)}
    assert (found[0].text, found[0].urls) == ("Q&A", ["https://example.org/story"])


def test_a_withdrawn_comment_is_a_later_version_without_text(read):
    edited = {**COMMENT, "edited": 1704110500}
    before, after = read([edited, {**edited, "body": "[deleted]", "author": "[deleted]"}])
    assert (after.text, after.author) == ("", None)
    assert after.edited_at > before.edited_at
    assert read([{**COMMENT, "body": "[removed]"}])[0].edited_at > NOON


def test_a_reddit_listing_gives_its_nested_replies(read):
    def listing(*things):
        return {"kind": "Listing", "data": {"children": list(things)}}

    reply = {"kind": "t1", "data": {**COMMENT, "id": "e", "replies": ""}}
    comment = {"kind": "t1", "data": {**COMMENT, "replies": listing(reply, {"kind": "more", "data": {}})}}
    found = read(json.dumps([listing({"kind": "t3", "data": SUBMISSION}), listing(comment)]))
    assert [record.id for record in found] == ["t3_abc", "t1_abc", "t1_e", None]


def test_weibos_times_are_chinas_whatever_the_setting(read):
    (post,) = read("\ufeffid,正文,日期\n44,今天下雨,2024-01-01 20:00\n", timezone="America/Lima")
    assert (post.text, post.created_at, post.time_note) == ("今天下雨", NOON, None)


def test_any_header_that_names_weibo_has_chinas_time(read):
    assert read("微博发布时间,微博中文内容\n2024-01-01 20:00,今天下雨\n")[0].created_at == NOON


def test_blueskys_names_may_be_in_snake_case(read):
    record = {"text": "rain", "created_at": "2024-01-01T12:00:00Z"}
    assert read([{"uri": "at://did:plc:a/app.bsky.feed.post/1", "record": record}])[0].created_at == NOON


def test_joined_exports_are_read_line_by_line(read):
    assert [post.id for post in read([V1, V1, V2, STATUS, SUBMISSION])] == ["20", "20", "21", "5", "t3_abc"]


def test_the_plain_form_may_keep_a_platforms_fields(read):
    (post,) = read([{"id": "2", "text": "Hi", "parent_id": "1", "public_metrics": {}}])
    assert post.parent_id == "1"


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "url", "text"]), inner),
    max_leaves=4,
)


@st.composite
def spoilt(draw, value):
    """The value with junk in one place, at any depth."""
    if not value or not isinstance(value, dict | list) or draw(st.integers(0, 5)) == 5:
        return draw(JUNK)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed = value.copy()
    changed[key] = draw(spoilt(value[key]))
    return changed


@pytest.mark.parametrize(
    "sample", [V1, V2, WEB, frame("account", account={}), jetstream("update", SKEET), STATUS, SUBMISSION, COMMENT]
)
@given(data=st.data())
def test_a_spoilt_record_ends_as_a_post_or_with_a_reason(tmp_path_factory, records, sample, data):
    path = tmp_path_factory.getbasetemp() / "spoilt.jsonl"
    path.write_text(json.dumps(data.draw(spoilt(sample))))
    source = Source(str(path), "file", container="jsonl", format=exports.platform_of(sample))
    for record in records(source, InputSettings()):
        assert record.kind != "post" or (record.id and record.text is not None)
        assert record.kind != "refusal" or "rounded" in record.reason


@pytest.mark.parametrize(
    ("name", "posts", "rejects"),
    [
        ("x_v1/replies.jsonl.gz", 300, 0),
        ("x_v1/stream.jsonl.gz", 322, 0),
        ("x_v1/retweet.json", 1, 0),
        ("x_v2/pages.jsonl", 100, 0),
        ("x_v2/flattened.jsonl.gz", 100, 0),
        ("x_v2/stream_with_error.jsonl", 7, 1),
        ("x_archive/tweets.js", 40, 0),
        ("bluesky/jetstream.jsonl", 9, 0),
        ("bluesky/post_views.json", 119, 0),
        ("mastodon/timeline.json", 20, 0),
        ("mastodon/context.json", 59, 0),
        ("reddit/submissions.jsonl.gz", 424, 0),
        ("reddit/comments.jsonl.gz", 769, 0),
        ("weibo/crawler.csv", 173, 1),  # its last row is the header again
        ("table/pipes_multiline.csv", 200, 0),
        ("table/spaced_headers.csv", 1200, 0),
    ],
)
def test_real_exports_give_their_counts(shared_data, records, name, posts, rejects):
    (source,) = list_sources([str(shared_data / "formats" / name)], InputSettings())
    found = list(records(source, InputSettings()))
    assert len({record.id for record in found if record.kind == "post"}) == posts
    assert Counter(record.kind for record in found if record.kind != "post") == Counter(reject=rejects)
