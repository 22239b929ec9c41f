"""X's API v2: pages and stream output, which keep users and originals apart, and twarc's flattened form."""

from typing import Any

from microtopics.ingest.platforms.x_text import add_links, earlier_versions, full_text
from microtopics.ingest.records import DELETION, ERASURE, OTHER_EVENT, POST, PRIVATE, Json, Record, at

_MARKS = (
    "edit_history_tweet_ids", "edit_history_post_ids", "referenced_tweets", "referenced_posts", "note_tweet",
    "note_post", "reply_settings", "public_metrics",
)  # fmt: skip
_PAGE_MARKS = ("includes", "matching_rules", "__twarc")
_EVENTS = (
    "withheld", "drop", "undrop", "tweet_edit", "scrub_geo", "user_delete", "user_undelete", "user_protect",
    "user_unprotect", "user_suspend", "user_unsuspend", "user_withheld", "user_profile_modification",
)  # fmt: skip
_ENTITY_TYPES = {"Person": "person", "Organization": "organization", "Place": "location"}


def recognises(item: Json) -> bool:
    if "text" in item:
        has_entities = "author_id" in item and isinstance(item.get("entities"), dict)
        is_marked = "__twarc" in item or any(mark in item for mark in _MARKS)
        return "id" in item and (has_entities or is_marked or _is_message(item))
    return _deleted_id(item) is not None or _is_event(item) or _is_activity(item)


def _field(item: Any, name: str) -> Any:
    """X writes each name that has "tweet" in it also with "post"."""
    return at(item, name) or at(item, name.replace("tweet", "post"))


def flatten(page: Json) -> list[Json] | None:
    """The items of a page, each with its author and its original inside it; None if it is no page."""
    data = page.get("data")
    is_page = any(mark in page for mark in _PAGE_MARKS) or at(page, "meta", "result_count") is not None
    if not data or not is_page:
        return None
    users = {user["id"]: user for user in at(page, "includes", "users") or ()}
    tweets = {tweet["id"]: tweet for tweet in _field(page.get("includes"), "tweets") or ()}

    def filled(item: Json) -> Json:
        if not isinstance(item, dict) or "text" not in item:
            return item
        references = _field(item, "referenced_tweets") or ()
        return {
            "author": users.get(item.get("author_id")),
            **item,
            "referenced_tweets": [{**tweets.get(at(other, "id"), {}), **other} for other in references],
        }

    return [filled(item) for item in (data if isinstance(data, list) else [data])]


def parse(item: Json) -> Record:
    if deleted := _deleted_id(item):
        return Record(DELETION, deleted, global_id=True)
    if "text" not in item and _is_event(item):
        return _event(item)
    if _is_activity(item):
        return _activity(item)
    references = {other["type"]: other for other in _field(item, "referenced_tweets") or ()}
    reposted = references.get("retweeted") or references.get("reposted")
    original = reposted if at(reposted, "text") else None
    shown = original or item
    entities = [shown.get("entities"), at(_field(shown, "note_tweet"), "entities")]
    post = Record(
        kind=PRIVATE if at(item, "author", "protected") or _is_message(item) else POST,
        id=item["id"],
        text=full_text(_text(item), _text(original) if original else None),
        author=at(item, "author", "username") or item.get("username") or item.get("author_id"),
        created_at=item.get("created_at"),
        language=item.get("lang"),
        parent_id=at(references, "replied_to", "id"),
        thread_id=item.get("conversation_id"),
        repost_of=at(reposted, "id"),
        author_id=item.get("author_id") or at(item, "author", "id"),
        repost_author=at(reposted, "author_id"),
        entities=[
            (_ENTITY_TYPES[annotation["type"]], annotation.get("normalized_text"))
            for found in (*entities, item.get("entities"))
            for annotation in at(found, "annotations") or ()
            if annotation.get("type") in _ENTITY_TYPES
        ],
        replaces=earlier_versions(item["id"], _field(item, "edit_history_tweet_ids")),
        global_id=True,
    )
    return add_links(post, entities)


def _event(item: Json) -> Record:
    """The compliance stream of v1.1 has the same events, with the account's id and the time one level up."""
    name, event = next(iter(item.items()))
    if name not in ("user_delete", "user_suspend", "user_protect"):
        return Record(OTHER_EVENT)
    account = at(event, "user", "id") or event.get("id_str") or event.get("id")
    until = None if name == "user_delete" else event.get("event_at") or event.get("timestamp_ms")
    return Record(ERASURE, author=account, created_at=until)


def _is_activity(item: Json) -> bool:
    return "event_type" in item and "payload" in item and ("event_uuid" in item or "filter" in item)


def _activity(event: Json) -> Record:
    """An event of the activity stream, which also tells of profiles and of direct messages."""
    if event["event_type"] == "post.delete":
        return Record(DELETION, event["payload"]["id"], global_id=True)
    if event["event_type"] != "post.create":
        return Record(OTHER_EVENT)
    posts = flatten({"data": event["payload"], "includes": event.get("includes")}) or []
    return parse(posts[0])


def _is_message(item: Json) -> bool:
    return "dm_conversation_id" in item or item.get("event_type") == "MessageCreate"


def _text(tweet: Json) -> str:
    return at(_field(tweet, "note_tweet"), "text") or tweet["text"]


def _deleted_id(item: Json) -> object:
    """From the compliance stream, or from the result of a batch compliance job on tweets."""
    if item.get("action") == "delete" and "reason" in item and not _keeps_post(item):
        return item.get("id")
    return at(_field(item.get("delete"), "tweet"), "id")


def _keeps_post(result: Json) -> bool:
    """A batch job says "delete" also where only the post's place is to go, which no table holds."""
    return "id" in result and any(result.get(key) in ("scrub_geo", "tweet_edit") for key in ("action", "reason"))


def _is_event(item: Json) -> bool:
    is_empty_page = "data" not in item and ("errors" in item or at(item, "meta", "result_count") == 0)
    return is_empty_page or _keeps_post(item) or (len(item) == 1 and next(iter(item)) in _EVENTS)
