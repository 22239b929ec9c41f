"""The archives that X, Mastodon and Telegram give their users, on made-up records."""

import json

import pytest

from microtopics.errors import UserError
from microtopics.ingest.inventory import list_sources
from microtopics.ingest.settings import InputSettings

NOON = 1_704_110_400_000_000  # 2024-01-01 12:00 UTC
ISO = "2024-01-01T12:00:00.000Z"
ANA = "https://social.example/users/ana"
EVERYONE = "https://www.w3.org/ns/activitystreams#Public"


@pytest.fixture
def read_folder(records, tmp_path):
    def read_folder(pattern=""):
        sources = list_sources([f"{tmp_path}/{pattern}"], InputSettings())
        return [record for source in sources for record in records(source, InputSettings())]

    return read_folder


@pytest.fixture
def script(save):
    def script(name, key, *entries):
        body = json.dumps([{key: entry} for entry in entries], indent=2)
        return save(f"window.YTD.{name.replace('-', '_')}.part0 = {body}", f"data/{name}.js")

    return script


def tweet(number, text):
    return {"id_str": str(number), "full_text": text, "created_at": "Mon Jan 01 12:00:00 +0000 2024"}


def note(text, time=ISO, urls=()):
    return {"noteTweetId": "99", "createdAt": time, "core": {"text": text, "urls": urls}}


def test_an_x_archive_has_its_author_and_its_long_texts(script, read_folder):
    texts = ["@bo Rain &amp; wind all… https://t.co/s", "Snow in the… https://t.co/s", "Snow", "Fog on the…"]
    script("tweets", "tweet", *(tweet(number, text) for number, text in enumerate(texts, 1)))
    script("account", "account", {"accountId": "7", "username": "ana"})
    link = {"shortUrl": "https://t.co/a", "expandedUrl": "https://example.org/story"}
    script("note-tweet", "noteTweet", note("Snow in the hills"), note("Fog on the river", "2023-01-01T12:00:00.000Z"))
    script("note-tweet-part1", "noteTweet", note("Rain & wind all day https://t.co/a", urls=[link]))
    posts = read_folder()
    assert [post.text for post in posts] == ["@bo Rain & wind all day https://t.co/a", "Snow in the hills", *texts[2:]]
    assert {(post.author, post.author_id) for post in posts} == {("ana", "7")}
    assert posts[0].urls == ["https://example.org/story"]
    assert read_folder("data/tweets.js") == posts
    assert [record.kind for record in read_folder("data/account.js")] == ["other_event"]


def test_a_protected_accounts_archive_and_a_circle_are_private(script, read_folder):
    script("tweets", "tweet", tweet(1, "Hello"))
    script("twitter-circle-tweet", "tweet", tweet(2, "Only for friends"))
    assert [record.kind for record in read_folder("data/twitter-circle-tweet.js")] == ["private"]
    for first, last, kind in [("Protect", "Unprotect", "post"), ("Unprotect", "Protect", "private")]:
        changes = {"protectedAt": ISO, "action": last}, {"protectedAt": "2023-12-01T00:00:00.000Z", "action": first}
        script("protected-history", "protectedHistory", *changes)
        assert [record.kind for record in read_folder()] == [kind]


def test_a_damaged_file_of_an_x_archive_is_named(script, save, read_folder):
    script("tweets", "tweet", tweet(1, "Hello"))
    save('window.YTD.account.part0 = [{"account', "data/account.js")
    with pytest.raises(UserError, match=r"account\.js"):
        read_folder()


def created(number, to=(EVERYONE,), **fields):
    post = {"id": f"{ANA}/{number}", "type": "Note", "attributedTo": ANA, "published": ISO, "content": "<p>Rain</p>"}
    return {"type": "Create", "actor": ANA, "to": to, "object": {**post, "to": to, **fields}}


def outbox(*activities):
    return json.dumps({"type": "OrderedCollection", "orderedItems": activities})


def test_an_outbox_gives_posts_edits_boosts_and_deletions(read):
    first = created(1, summary="Storm", contentMap={"en": "<p>Rain</p>"}, updated=ISO)
    boost = {"id": f"{ANA}/3", "type": "Announce", "actor": ANA, "to": EVERYONE, "object": first["object"]}
    deletion = {"type": "Delete", "actor": ANA, "object": {"id": f"{ANA}/1", "type": "Tombstone"}}
    poll = created(2, type="Question", inReplyTo=f"{ANA}/1")
    post, reply, repost, *others = read(outbox(first, poll, boost, {**boost, "object": f"{ANA}/1"}, deletion))
    assert (post.id, post.author, post.text, post.language) == (f"{ANA}/1", ANA, "Storm\n\nRain", "en")
    assert (post.created_at, post.edited_at, reply.parent_id, repost.repost_of) == (NOON, NOON, post.id, post.id)
    assert [(record.kind, record.id) for record in others] == [("other_event", None), ("deletion", post.id)]


def test_only_what_is_addressed_to_everyone_is_public(read):
    followers = [f"{ANA}/followers"]
    text = outbox(created(1, followers, cc="as:Public"), created(2, followers), created(3, [ANA]), created(4, []))
    assert [(record.kind, record.text) for record in read(text)] == [("post", "Rain"), *[("private", None)] * 3]
    assert {record.kind for record in read(text, include_private=True)} == {"post"}


def message(number, text="Rain", **fields):
    times = {"date": "2024-01-01T15:00:00", "date_unixtime": "1704110400"}
    return {"id": number, "type": "message", **times, "from": "Ana", "from_id": "user7", "text": text, **fields}


def chat(number, kind, *messages):
    return {"name": "Town", "type": kind, "id": number, "messages": messages}


def test_a_telegram_chat_gives_text_links_and_replies(read):
    links = [{"type": "text_link", "text": "here", "href": "https://a.example"}, {"type": "link", "text": "b.example"}]
    blocks = [{"type": "paragraph", "text": {"type": "plain", "text": text}} for text in ("One", "Two")]
    messages = [
        message(1, "", type="service", action="topic_created"),
        message(2, ["See ", links[0], " or ", links[1]], reply_to_message_id=1, author="The editor"),
        message(3, reply_to_message_id=2, edited_unixtime="1704110401"),
        message(4, "", reply_to_message_id=2, reply_to_peer_id="channel9", poll={"question": "Rain?"}),
        message(5, None, rich_message={"rtl": False, "blocks": blocks}),
        {"id": 6, "type": "unsupported"},
    ]
    notice, post, reply, poll, rich, unknown = read(json.dumps(chat(8, "public_supergroup", *messages), indent=1))
    assert (post.id, post.text, post.parent_id) == ("2", "See here or b.example", None)
    assert (post.author, post.author_id, post.created_at) == ("Ana", "user7", NOON)
    assert (post.urls, post.short_urls) == (["https://a.example", "https://b.example"], ["b.example"])
    assert (reply.parent_id, reply.edited_at) == ("2", NOON + 1_000_000)
    assert (poll.parent_id, poll.text, rich.text) == ("9/2", "Rain?", "One\nTwo")
    assert notice.kind == unknown.kind == "other_event"


@pytest.mark.parametrize("kind", ["personal_chat", "private_channel", "saved_messages", "a_new_kind", None])
def test_a_private_chat_stays_out_and_names_no_post_of_another_chat(read, kind):
    text = json.dumps(chat(8, kind, message(1)))
    assert [(record.kind, record.id, record.text) for record in read(text)] == [("private", "8/1", None)]
    assert [record.text for record in read(text, include_private=True)] == ["Rain"]


def test_the_chats_of_an_account_are_kept_apart(read):
    town = chat(7, "public_supergroup", message(-999_999_999), message(1), message(2, reply_to_message_id=1))
    export = {
        "about": "Your data",
        "chats": {"list": [town, chat(8, "personal_chat", message(1))]},
        "left_chats": {"list": [chat(9, "public_channel", message(1))]},
    }
    posts = [(post.id, post.parent_id) for post in read(json.dumps(export, indent=1)) if post.kind != "private"]
    assert posts == [("7/1", None), ("7/2", "7/1"), ("9/1", None)]


def test_an_archives_folder_gives_only_its_posts(save, read_folder):
    save(outbox(created(1)), "mastodon/outbox.json")
    save(json.dumps(chat(8, "public_channel", message(1)), indent=1), "telegram/result.json")
    save([{"id": "2", "text": "Rain"}], "other/result.json")
    for name in ("mastodon/actor.json", "mastodon/likes.json", "telegram/files/sent.csv", "other/files/more.csv"):
        save("id,text\n3,Wind\n", name)
    assert sorted(post.id for post in read_folder()) == ["1", "2", "3", f"{ANA}/1"]
    assert read_folder("**/*") == read_folder()
